"""``python -m pygsa``."""

from pygsa.cli import main

main()
