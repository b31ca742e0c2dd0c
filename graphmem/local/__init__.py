"""Keep this machine's projects, pauses and connected hosts, and write files safely. The kit carries this package."""
