"""Writing results: formats, parts and commits."""
