"""What holds for a column of any type."""

from raymr.records.translate.values import Bools, Constant, Nullable, Value


def is_none(value: Value, other: Constant) -> Value | None:
    if other.value is not None:
        return None
    if isinstance(value, Nullable):
        return Bools(value.missing)
    return Constant(value.kind is type(None), len(value)) if value.kind else None


def is_instance(value: Value, classes: type | tuple) -> Constant | None:
    are_types = isinstance(classes, type) or set(map(type, classes)) == {type}
    if not (value.kind and are_types):
        return None
    return Constant(issubclass(value.kind, classes), len(value))
