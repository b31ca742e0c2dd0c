"""The brain as a person looks at it: nodes, their neighbourhoods, trials of a task, and what is used."""
