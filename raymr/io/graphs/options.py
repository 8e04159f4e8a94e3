"""The options that settle how a graph is read."""

from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Literal

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.io.options import CommentedOptions

EITHER_LAYOUT = Message(Flag("layout", "edges"), " or ", Flag("layout", "lists"))


@dataclass(frozen=True, kw_only=True)
class EdgeOptions(CommentedOptions):
    layout: Annotated[
        Literal["edges", "lists"] | None,
        "two names a row, or an owner and a list (default: detected)",
    ] = None
    missing: Annotated[str | None, "text that marks a missing name, such as NULL"] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layout not in (None, "edges", "lists"):
            raise InputError(Flag("layout"), f" is edges or lists, not {self.layout!r}.")
        if self.wanted_columns and (len(self.wanted_columns) < 2 or self.layout == "lists"):
            raise InputError(
                Flag("columns"),
                " names the two ends of an edge, such as ",
                Flag("columns", "2,3"),
                ".",
            )

    @property
    def weight_column(self) -> str | None:
        return None


@dataclass(frozen=True, kw_only=True)
class WeightedEdgeOptions(EdgeOptions):
    weight: Annotated[str | int | None, "the column of the edges' weights, by name or number"] = (
        None
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.weight, bool) or not isinstance(self.weight, str | Integral | None):
            raise InputError(Flag("weight"), f" is a column's name or number, not {self.weight!r}.")
        if self.weight is not None and self.layout == "lists":
            raise InputError("Lists have no weights. Pass ", Flag("weight"), " only for edges.")

    @property
    def weight_column(self) -> str | None:
        return None if self.weight is None else str(self.weight)
