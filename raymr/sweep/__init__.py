"""Benchmark sweeps: test data, reference answers, the runner and its reports."""
