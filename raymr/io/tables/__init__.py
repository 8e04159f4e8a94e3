"""Reading tables: CSV, TSV, JSON Lines and Parquet."""
