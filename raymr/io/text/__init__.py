"""Text as blocks, lines and fields."""
