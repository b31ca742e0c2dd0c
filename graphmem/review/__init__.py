"""What keeps a person in charge: proposals, the feed of Changes, undo, forgetting and purging."""
