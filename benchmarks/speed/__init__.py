"""How long graphmem takes, beside the floor that its model sets. docs/speed.md has the method."""
