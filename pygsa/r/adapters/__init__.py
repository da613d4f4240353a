"""A module per method, named after it, that puts the method's question to R. ``validation/README.md`` has the form."""
