"""An AnnData's matrix, wherever it is kept: reading it, pooling its rows and putting it on a log scale."""
