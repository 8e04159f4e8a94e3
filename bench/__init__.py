"""Races against other tools (`python -m bench`) and checks of limits (`bench.limits`)."""
