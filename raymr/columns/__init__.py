"""The columns that built-in jobs compute on, laid out for compiled loops."""
