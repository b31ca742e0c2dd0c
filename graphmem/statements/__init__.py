"""Single facts, rules and lessons: hearing them, judging them and filing them."""
