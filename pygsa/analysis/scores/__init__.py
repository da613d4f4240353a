"""What stands behind a score for every row and gene set: ``expression`` → ``scorers`` → ``stored``."""
