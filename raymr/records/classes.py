"""Tokens for the classes that other processes cannot import.

A token stands for its class in a record's pickle, and the definition travels once with each chunk
that has it. A token lasts while a run that has met it does, or a cache or dataset made with it.
"""

import re
import threading
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from raymr.engine.context import keep_for_run
from raymr.engine.shipping import pickling


@dataclass(eq=False)
class Token:
    name: str
    cls: type
    definition: bytes | None = None


_by_name: WeakValueDictionary[str, Token] = WeakValueDictionary()
_by_class_id: WeakValueDictionary[int, Token] = WeakValueDictionary()  # those made here
_lock = threading.Lock()


def token_for(cls: type) -> Token:
    with _lock:
        token = _by_class_id.get(id(cls))
        if token is None or token.cls is not cls:  # a checkpoint may have given it another class
            token = Token(uuid.uuid4().hex, cls)
            _by_class_id[id(cls)] = _by_name[token.name] = token
    keep_for_run(token)
    return token


def class_of(name: str) -> type:
    return _by_name[name].cls


def definitions_for(pickles: list[Any]) -> dict[str, bytes]:
    """Of the classes whose tokens are in these buffers."""
    definitions = {}
    for token in _tokens():
        if any(re.search(token.name.encode(), buffer) for buffer in pickles):
            token.definition = token.definition or pickling.dumps(token.cls)
            definitions[token.name] = token.definition
    return definitions


def define(definitions: Mapping[str, bytes]) -> None:
    for name, definition in definitions.items():
        token = _by_name.get(name) or _added(Token(name, pickling.loads(definition), definition))
        keep_for_run(token)


def adopt(classes: Mapping[str, type]) -> None:
    """Let another process's tokens stand for classes of this one."""
    for name, cls in classes.items():
        token = _added(Token(name, cls))
        if token.cls is not cls:
            token.cls, token.definition = cls, None
        keep_for_run(token)


def name_of(cls: type) -> tuple[str, str]:
    return cls.__module__, cls.__qualname__


def class_names() -> dict[str, tuple[str, str]]:
    """By token."""
    return {token.name: name_of(token.cls) for token in _tokens()}


def _added(token: Token) -> Token:
    """Or the token that has its name already."""
    with _lock:
        return _by_name.setdefault(token.name, token)


def _tokens() -> list[Token]:
    with _lock:
        return list(_by_name.values())
