"""This machine's projects, pauses and connected hosts, and safe writing of files. The kit carries it."""
