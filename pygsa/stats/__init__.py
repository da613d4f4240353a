"""Arrays in, arrays out. Nothing here knows pandas or AnnData."""
