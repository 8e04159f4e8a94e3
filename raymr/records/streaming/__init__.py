"""Programs as mappers and reducers, by the rules of Hadoop Streaming."""
