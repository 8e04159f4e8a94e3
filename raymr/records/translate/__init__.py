"""Running users' functions as columns, with exactly CPython's results.

`source.py` finds a function's syntax tree, and `compiler.py` turns that into closures, which carry
out each statement for many records at once. A variable holds a `Value`: a column of what it would
hold for each record. An `if` divides the rows, and a `for` spreads them over their items.

`table.py` lists the operations. None of them changes anything, so any can be repeated. Where a
column form is unsure of a row, CPython's own operation gets that row. Where that raises, the record
is *in doubt*: all that came of it is dropped, and `steps.py` gives it to the function itself.
"""
