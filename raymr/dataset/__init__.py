"""Lazy datasets: recipes for tasks, and the results that run them."""
