"""What each agent learns from its own work. It is private to that agent."""
