"""What the graph and matrix jobs share: dense numbers for names, panels, and their products."""
