"""The path that every test takes, which ``run`` lays out in order, and what else several tools need."""
