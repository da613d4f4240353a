"""A module per family of cases, each with a list called ``CASES``."""
