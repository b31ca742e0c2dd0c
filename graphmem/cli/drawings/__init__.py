"""A neighbourhood in the forms that other programs draw. In each, stored text stays text."""
