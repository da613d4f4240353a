"""Error rates and power of the default test, on real studies with so many replicates that the truth is known."""
