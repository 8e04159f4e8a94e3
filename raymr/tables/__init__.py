"""What column steps do inside a partition. Only the modules that need Polars import it."""
