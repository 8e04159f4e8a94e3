"""Where chunks wait between stages: in memory, or spilled to disk."""
