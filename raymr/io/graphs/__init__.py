"""Graph files: deciding their layout, and reading their edges."""
