"""What to measure: studies, their points, and every fact about a program."""
