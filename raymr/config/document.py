"""A YAML file whose values know their line, and are read as the type that is asked of them.

YAML's own guesses are not used, so `missing: NULL` and `column: 007` stay text.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn, cast, get_args, get_origin

import pydantic
import yaml

from raymr.base.errors import InputError
from raymr.base.messages import Part
from raymr.options import Option, whole_number

# An alias can make a list hold itself.
MAX_DEPTH = 6
# For these options, `null` spelled out is a value. For the others it means that none is given.
TAKE_NULL = "missing", "quote"


@dataclass(frozen=True)
class Value:
    path: str
    node: yaml.Node

    @classmethod
    def load(cls, path: str) -> "Value":
        try:
            node = yaml.compose(Path(path).read_bytes(), yaml.SafeLoader)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(
                f"{path} line {line} is not YAML: {error.problem}. Indent with spaces, and put "
                "values that hold : { } * or \\ in single quotes."
            ) from None
        except yaml.YAMLError:
            raise InputError(f"{path} is not UTF-8 text. Save it as that.") from None
        if node is None:
            raise InputError(f"{path} is empty.")
        return cls(path, node)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_null(self) -> bool:
        return self.node.tag.endswith(":null")

    def fail(self, *problem: Part) -> NoReturn:
        raise InputError(f"{self.path} line {self.node.start_mark.line + 1}: ", *problem) from None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this value's line before the message of any `InputError`."""
        try:
            yield
        except InputError as error:
            self.fail(error.message)

    def items(self) -> list["Value"]:
        if not self.is_list or not self.node.value:
            self.fail("a list is expected here, with an entry after each `- `.")
        return [Value(self.path, node) for node in self.node.value]

    def one_or_more(self) -> list["Value"]:
        return self.items() if self.is_list else [self]

    def fields(
        self, known: Iterable[str] | None, required: Iterable[str] = ()
    ) -> dict[str, "Value"]:
        """A mapping's values by key. Keys may be spelled with dashes, as flags are."""
        if not isinstance(self.node, yaml.MappingNode):
            self.fail("`key: value` pairs are expected here.")
        written = [_option_name(key) for key, _ in self.node.value]
        names = None if known is None else list(known)
        fields: dict[str, Value | None] = {}
        for key, node in self._entries():
            name = _option_name(key)
            place = Value(self.path, key)
            if names is not None and name not in names:
                near = get_close_matches(name.lower(), names, 1, 0.5)
                hint = f"Did you mean {near[0]!r}?" if near else f"Known: {', '.join(names)}."
                place.fail(f"unknown key {key.value!r:.60}. {hint}")
            if written.count(name) > 1:
                place.fail(f"{key.value!r} is given twice.")
            value = Value(self.path, node)
            is_given = not value.is_null or (name in TAKE_NULL and node.value)
            fields[name] = value if is_given else None
        for name in required:
            if not fields.get(name):
                self.fail(f"{name!r} is missing.")
        return {name: value for name, value in fields.items() if value}

    def text(self) -> str:
        """With `${NAME}` read from the environment. `$${` stands for a plain `${`."""

        def look_up(match: re.Match[str]) -> str:
            escape, name = match.groups()
            if escape:
                return match[0][1:]
            if name not in os.environ:
                self.fail(f"the environment has no {name}.")
            return os.environ[name]

        return re.sub(r"(\$?)\$\{(\w+)\}", look_up, self._as_written())

    def option(self, option: Option) -> object:
        if option.name == "quote" and self.is_null:
            return None
        adapter = pydantic.TypeAdapter(option.type)
        problem = ""
        may_be_dict = any(get_origin(kind) is Mapping for kind in get_args(option.type))
        for reading in self._readings(may_be_dict):
            try:
                return adapter.validate_python(reading)
            except pydantic.ValidationError as error:
                problem = problem or error.errors()[0]["msg"].replace("Input should", "should")
        self.fail(f"{option.name}: {problem.partition(', unable')[0]}.")

    def _as_written(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            self.fail("a single value is expected here.")
        return self.node.value

    def _entries(self) -> list[tuple[yaml.Node, yaml.Node]]:
        """A mapping's keys and values, after those that it takes from others by `<<`."""
        merged = deepcopy(self.node)  # flattening would also change the others
        with suppress(yaml.YAMLError):  # a bad `<<` is reported as an unknown key
            yaml.SafeLoader("").flatten_mapping(cast(yaml.MappingNode, merged))
        return merged.value

    def _readings(self, may_be_dict: bool) -> Iterator[object]:
        """What the value may mean, in the order in which that is tried."""
        if isinstance(self.node, yaml.MappingNode):
            pairs = [(key.value, Value(self.path, node).text()) for key, node in self._entries()]
            yield dict(pairs) if may_be_dict else [f"{key}={text}" for key, text in pairs]
            return
        texts = [item.text() for item in self.one_or_more()]
        for reading in (texts, [_number_or_text(text) for text in texts]):
            yield reading if self.is_list else reading[0]
        yield texts

    def plain(self, depth: int = 0) -> object:
        """For a user's function, which declares no types."""
        if depth > MAX_DEPTH:
            self.fail("this is nested too deeply.")
        if isinstance(self.node, yaml.MappingNode):
            return {
                Value(self.path, key)._as_written(): Value(self.path, node).plain(depth + 1)
                for key, node in self._entries()
            }
        if self.is_list:
            return [Value(self.path, node).plain(depth + 1) for node in self.node.value]
        text = self.text()
        if getattr(self.node, "style", None):  # it is in quotes, or a block
            return text
        if self.is_null:
            return None
        return {"true": True, "false": False}.get(text.lower(), _number_or_text(text))


def _option_name(key: yaml.Node) -> str:
    return str(key.value).replace("-", "_")


def _number_or_text(text: str) -> float | str:
    if not re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", text):
        return text
    try:
        return float(text) if "." in text and "e" not in text.lower() else whole_number(text)
    except ValueError:
        return float(text)
