"""Tokens for the classes that other processes cannot import.

A token stands for its class in a record's pickle, and the definition travels once with each chunk
that has it. A token lasts while a run that has met it does, or a cache or dataset made with it.
"""

import re
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import pyarrow as pa

from raymr.engine.context import keep_for_run
from raymr.engine.shipping import pickling


@dataclass(eq=False)
class Token:
    name: str
    cls: type
    definition: bytes | None = None


class TokenRegistry:
    """Finds the tokens that are alive in this process, and keeps none of them alive.

    It belongs to the process, since pickle gives `class_of` nothing but a name, and since a cache
    carries records from one run to the next.
    """

    def __init__(self) -> None:
        self.by_name: WeakValueDictionary[str, Token] = WeakValueDictionary()
        self._made_here: WeakValueDictionary[int, Token] = WeakValueDictionary()  # by id of class
        self._lock = threading.Lock()

    def find_or_make(self, cls: type) -> Token:
        with self._lock:
            token = self._made_here.get(id(cls))
            # A checkpoint may have given the token another class.
            if token is None or token.cls is not cls:
                token = Token(uuid.uuid4().hex, cls)
                self._made_here[id(cls)] = self.by_name[token.name] = token
            return token

    def add(self, token: Token) -> Token:
        """Returns the token that has this name from now on, which may be an earlier one."""
        with self._lock:
            return self.by_name.setdefault(token.name, token)

    def alive(self) -> list[Token]:
        with self._lock:
            return list(self.by_name.values())


_registry = TokenRegistry()


def token_for(cls: type) -> Token:
    token = _registry.find_or_make(cls)
    keep_for_run(token)
    return token


def class_of(name: str) -> type:
    return _registry.by_name[name].cls


def definitions_for(pickles: Sequence[bytes | pa.Buffer]) -> dict[str, bytes]:
    """The pickled class of each token that these buffers name."""
    definitions = {}
    for token in _registry.alive():
        if any(re.search(token.name.encode(), buffer) for buffer in pickles):
            token.definition = token.definition or pickling.dumps(token.cls)
            definitions[token.name] = token.definition
    return definitions


def define(definitions: Mapping[str, bytes]) -> None:
    for name, definition in definitions.items():
        token = _registry.by_name.get(name)
        if token is None:
            token = _registry.add(Token(name, pickling.loads(definition), definition))
        keep_for_run(token)


def adopt(classes: Mapping[str, type]) -> None:
    """Let another process's tokens stand for classes of this one."""
    for name, cls in classes.items():
        token = _registry.add(Token(name, cls))
        if token.cls is not cls:
            token.cls = cls
            token.definition = None
        keep_for_run(token)


def name_of(cls: type) -> tuple[str, str]:
    return cls.__module__, cls.__qualname__


def class_names() -> dict[str, tuple[str, str]]:
    """The name of each token's class, by the token's name."""
    return {token.name: name_of(token.cls) for token in _registry.alive()}
