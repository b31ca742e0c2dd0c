"""graphmem: the brain that a team of agents shares."""
