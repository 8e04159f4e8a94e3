"""Messages that name options, which read differently in Python and on the command line."""

from dataclasses import dataclass
from typing import NamedTuple

from raymr.base.secrets import without_secrets

# Where the flag for a value is not made from the option's name.
SPECIAL_FLAGS = {("quote", None): "--no-quotes"}


class Placeholder(NamedTuple):
    """Stands for a value that the user chooses, such as the N of `--max-bad-lines N`."""

    on_command_line: str
    in_python: str = ""


@dataclass(frozen=True)
class Flag:
    """An option by its Python name, with a value unless that is left at `...`."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        if self.value is ...:
            return f"{self.name}="
        if isinstance(self.value, Placeholder):
            return f"{self.name}={self.value.in_python or self.value.on_command_line}"
        return f"{self.name}={self.value!r}"

    def for_command_line(self) -> str:
        words = self.name.replace("_", "-")
        flag = f"-{words}" if len(words) == 1 else f"--{words}"
        if self.value is ... or self.value is True:
            return flag
        if self.value is False or self.value is None:
            return SPECIAL_FLAGS.get((self.name, None), f"--no-{words}")
        if isinstance(self.value, Placeholder):
            return f"{flag} {self.value.on_command_line}"
        return f"{flag} {self.value}"


class Message:
    """Text and flags in a row, as in `Message("Pass ", Flag("index_base", 0), ".")`."""

    def __init__(self, *parts: "Part") -> None:
        self.parts: list[str | Flag] = []
        for part in parts:
            if isinstance(part, Message):
                self.parts += part.parts
            else:
                self.parts.append(part if isinstance(part, Flag) else without_secrets(str(part)))

    @property
    def flags(self) -> list[Flag]:
        return [part for part in self.parts if isinstance(part, Flag)]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def for_command_line(self) -> str:
        texts = (part if isinstance(part, str) else part.for_command_line() for part in self.parts)
        return "".join(texts)


Part = str | Flag | Message
