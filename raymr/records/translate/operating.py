"""Carrying out one operation for a frame's rows: by a column form, and else by CPython."""

import inspect
import operator
from collections.abc import Collection, Hashable, Mapping
from functools import cache, partial
from itertools import islice, repeat, starmap
from types import NoneType, UnionType
from typing import Any, get_args

import numpy as np

from raymr.kernels.compiled import Array
from raymr.records.translate.frames import Frame
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import UnknownError, effort, take_room_for
from raymr.records.translate.merging import lists_of, merge, typed
from raymr.records.translate.table import (
    ITERATED_AT,
    ONLY_AS_COLUMNS,
    OPERATIONS,
    Form,
    Operation,
)
from raymr.records.translate.values import (
    Bools,
    Boxed,
    Constant,
    Guarded,
    Lists,
    Nullable,
    Piece,
    Value,
)

# Up to this share of the rows are left to Python, rather than make all others Python objects too.
FEW = 1 / 8
CALLS_AT_ONCE = 512  # before the size of their results is looked at
NO_KEYWORDS: Mapping[str, Value] = {}
MISFIT = object()


def perform(
    frame: Frame, operation: Operation, *given: Value, keywords: Mapping[str, Value] = NO_KEYWORDS
) -> Value:
    """The keywords have to be constants."""
    arguments = _with_iterables_listed(frame, operation, list(given))
    if not all(isinstance(value, Constant) for value in keywords.values()):
        raise UnknownError(f"it gives {operation.__name__} a keyword that is no constant")
    are_constant = all(isinstance(value, Constant) for value in arguments)
    if are_constant and operation not in ONLY_AS_COLUMNS:
        (result,) = _by_python(frame, operation, arguments, keywords, np.arange(1)).value.tolist()
        if operation in (operator.getitem, dict.get) or _can_be_shared(result):
            return Constant(result, len(frame))
    for form in OPERATIONS[operation]:
        if answer := _try_form(form, arguments, keywords):
            value, unsure = answer
            effort().spared += len(value.items if isinstance(value, Lists) else value)
            if not unsure.any():
                return value
            if not unsure.all():
                return _mend(frame, operation, arguments, keywords, answer)
            break
    return merge(len(frame), [_by_python(frame, operation, arguments, keywords, None)])


def _can_be_shared(value: object) -> bool:
    """Whether nothing shows that all rows have the same object. A NaN equals only itself."""
    if isinstance(value, tuple | frozenset):
        return all(map(_can_be_shared, value))
    return isinstance(value, Hashable) and value == value


def truth(frame: Frame, value: Value) -> Array:
    verdicts = value if isinstance(value, Bools) else typed(perform(frame, bool, value))
    assert isinstance(verdicts, Bools)
    return verdicts.array


def as_lists(frame: Frame, value: Value) -> Lists:
    """What iterating gives."""
    if isinstance(value, Iterators):
        return value.drain()
    if isinstance(value, Constant) and isinstance(value.value, Collection):
        lists = lists_of([value.value])
        return Lists.from_sizes(typed(lists.items), lists.sizes)[np.zeros(len(value), np.int64)]
    listed = value if value.kind is list else perform(frame, list, value)
    return listed if isinstance(listed, Lists) else lists_of(listed.tolist())


def _with_iterables_listed(frame: Frame, operation: Operation, given: list[Value]) -> list[Value]:
    if operation is zip or operation is enumerate:
        count = len(given) if operation is zip else 1
        return [*(as_lists(frame, value) for value in given[:count]), *given[count:]]
    at = ITERATED_AT.get(operation, len(given))
    compares_arguments = operation in (min, max) and len(given) > 1
    if at < len(given) and isinstance(iterators := given[at], Iterators) and not compares_arguments:
        given[at] = iterators.drain()
    return given


def _try_form(form: Form, given: list[Value], keywords: Mapping[str, Value]) -> Guarded | None:
    wanted = _annotations(form, len(given), tuple(keywords))
    if wanted is None:
        return None
    unsure = np.zeros(len(given[0]), bool)
    fitted = []
    for value, classes in zip([*given, *keywords.values()], wanted, strict=True):
        if isinstance(value, Nullable) and Value not in classes:
            unsure |= value.missing
            value = value.value
        fitted.append(_fit(value, classes))
        if fitted[-1] is MISFIT:
            return None
    result = form(*fitted[: len(given)], **dict(zip(keywords, fitted[len(given) :], strict=True)))
    if isinstance(result, Guarded):
        return Guarded(result.value, unsure | result.unsure)
    return None if result is None else Guarded(result, unsure)


@cache
def _annotations(form: Form, count: int, names: tuple[str, ...]) -> list[tuple[type, ...]] | None:
    """The classes that each argument of such a call may have, or None if the form takes no such."""
    signature = inspect.signature(form)
    optional = {
        name for name, given in signature.parameters.items() if given.default is not given.empty
    }
    if not optional.issuperset(names):
        return None
    try:
        bound = signature.bind(*range(count), **{name: count + n for n, name in enumerate(names)})
    except TypeError:
        return None
    wanted: dict[int, tuple[type, ...]] = {}
    for name, places in bound.arguments.items():
        annotation = signature.parameters[name].annotation or NoneType
        classes = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
        wanted |= dict.fromkeys(places if isinstance(places, tuple) else [places], classes)
    return [wanted[place] for place in sorted(wanted)] if count else None


def _fit(value: Value, classes: tuple[type, ...]) -> object:
    if isinstance(value, classes):
        return value
    if not isinstance(value, Constant):
        return MISFIT
    if value.kind in classes:
        return value.value
    one = typed(value[:1]) if value.kind in (bool, int, float, str) else value
    return one[np.zeros(len(value), np.int64)] if isinstance(one, classes) else MISFIT


def _mend(
    frame: Frame,
    operation: Operation,
    arguments: list[Value],
    keywords: Mapping[str, Value],
    answer: Guarded,
) -> Value:
    """The form's value where it is sure, and CPython's in the other rows."""
    sure, unsure = np.flatnonzero(~answer.unsure), np.flatnonzero(answer.unsure)
    pieces = [Piece(sure, answer.value[sure])]
    try:
        rows, mended = _by_python(frame, operation, arguments, keywords, unsure)
        mended = typed(mended)
        if len(rows) <= FEW * len(frame) and not _are_alike(pieces[0].value, mended):
            raise UnknownError(f"{operation.__name__} met an unusual value")
        pieces.append(Piece(rows, mended))
    except UnknownError as reason:
        frame.doubt(reason, unsure)
    return merge(len(frame), pieces)


def _are_alike(*values: Value) -> bool:
    first, second = (value.value if isinstance(value, Nullable) else value for value in values)
    return NoneType in (first.kind, second.kind) or first.is_like(second)


def _by_python(
    frame: Frame,
    operation: Operation,
    arguments: list[Value],
    keywords: Mapping[str, Value],
    places: Array | None,
) -> Piece:
    """Those of the rows for which it does not raise. The others are in doubt."""
    if operation in ONLY_AS_COLUMNS:
        raise UnknownError(f"it calls {operation.__name__} in an unusual way")
    if places is not None:
        arguments = [value[places] for value in arguments]
    _refuse_huge_results(operation, arguments)
    function = partial(operation, **_constants(keywords)) if keywords else operation
    count = len(frame if places is None else places)
    columns = [value.tolist() for value in arguments]
    calls = map(function, *columns) if columns else starmap(function, repeat((), count))
    results: list[object] = []
    failures = []
    while (done := len(results)) < count:
        try:
            results.extend(islice(calls, CALLS_AT_ONCE))
        except Exception as error:
            reason = f"{operation.__name__} raised {type(error).__name__}"
            failures.append(len(results))
            results.append(None)
        if len(results) > done + 1:
            take_room_for(results[done:])
    places = np.arange(count) if places is None else places
    value = Boxed.of(results, count)
    if not failures:
        return Piece(places, value)
    if len(failures) == count:
        raise UnknownError(reason)
    frame.doubt(reason, places[failures])
    return Piece(np.delete(places, failures), Boxed(np.delete(value.array, failures)))


def _constants(keywords: Mapping[str, Any]) -> dict[str, object]:
    return {name: constant.value for name, constant in keywords.items()}


def _refuse_huge_results(operation: Operation, arguments: list[Value]) -> None:
    """A short record can ask for a huge value, as in `"-" * n`, before that can be measured."""
    if operation is operator.mul:
        repeats = any(kinds_of(value) & {str, bytes, list, tuple} for value in arguments)
        is_bounded = not repeats or any(
            isinstance(v, Constant) and v.kind is int for v in arguments
        )
    elif operation is operator.mod:
        is_bounded = isinstance(arguments[0], Constant) or str not in kinds_of(arguments[0])
    elif operation in (operator.pow, operator.lshift, str.zfill, format, round):
        is_float_power = operation is operator.pow and float in (v.kind for v in arguments)
        is_bounded = is_float_power or all(isinstance(value, Constant) for value in arguments[1:])
    else:
        return
    if not is_bounded:
        raise UnknownError(f"the size of what {operation.__name__} gives depends on the data")


def kinds_of(value: Value) -> set[type]:
    if isinstance(value, Nullable):
        return {NoneType, *kinds_of(value.value)}
    if isinstance(value, Boxed):
        return value.kinds
    return {value.kind} if value.kind else set(map(type, value.tolist()))
