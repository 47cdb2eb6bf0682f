"""Examples, whether they are held in memory or streamed."""
