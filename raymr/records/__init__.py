"""Users' functions, Python keys and values, and streaming programs."""
