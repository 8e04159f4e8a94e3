"""Graphs: dense numbers for their names, their adjacency, and rounds over vertex values."""
