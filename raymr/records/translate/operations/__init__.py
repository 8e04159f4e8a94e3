"""The column forms of Python's operations. `table.py` says which operation each belongs to.

A form's annotations say what it takes: a `Value` class for a column, a Python type for a constant.
It returns a value, a `Guarded` one, or None to leave the rows to another form or to CPython.
"""
