"""Compiling loops with numba, once on each machine."""
