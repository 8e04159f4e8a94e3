"""The column forms of Python's operations. `table.py` says which operation each belongs to.

A form's annotations say what it takes: a `Value` class for a column, a Python type for a constant.
Its optional parameters are CPython's keywords, unless they stand before a `/`.
It returns a value, a `Guarded` one, or None to leave the rows to another form or to CPython.
"""
