"""The hash-partition shuffle: mappers, the coordinator and reducers, and sorting by ranges."""
