"""The Python values that stand for null: None, pandas' NA and NaT, and numpy's NaT."""

import numpy as np

NUMPY_TIMES = np.datetime64, np.timedelta64
# Known by name, since importing pandas takes longer than a small job.
PANDAS_NULLS = "NAType", "NaTType"


def is_missing(value: object) -> bool:
    if isinstance(value, NUMPY_TIMES):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in PANDAS_NULLS


def may_be_missing(kind: type) -> bool:
    """Whether a value of this type can be null, though it is not None."""
    return issubclass(kind, NUMPY_TIMES) or kind.__name__ in PANDAS_NULLS
