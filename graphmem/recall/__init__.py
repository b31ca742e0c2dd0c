"""What an agent asks before a turn."""
