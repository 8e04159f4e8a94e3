"""Benchmark sweeps: measuring points, and checking their answers."""
