"""The way in: secrets, judgment, comparison, consent."""
