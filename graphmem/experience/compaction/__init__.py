"""Does the daily upkeep of what is remembered. It reads every scope, and tells its caller only of their own."""
