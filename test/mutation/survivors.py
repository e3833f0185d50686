"""Why some mutants outlive the models: (start of the file's path, words of the mutant, reason)."""

REASONS = [
]
