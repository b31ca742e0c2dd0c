"""Subjects: the people, projects, systems and places that statements are about. Each is a page."""
