"""Shows the brain to a person: nodes, their neighbourhoods, trials of a task, and what is used."""
