"""Matrix files: deciding their layout, and reading and writing their cells."""
