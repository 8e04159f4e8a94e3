"""Grouping pairs such as `(word, 1)`: text keys that all have one and the same value.

Those need only be counted, which a compiled table does far sooner than a dict can list them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from raymr.columns.key_table import KeyTable
from raymr.columns.keys import Keys, hash_texts
from raymr.columns.texts import SLACK, Texts


class TextGroups:
    def __init__(self) -> None:
        self._table = KeyTable()
        self._value: Any = None

    def __len__(self) -> int:
        return len(self._table)

    def add(self, pairs: Sequence[Any]) -> bool:
        """False, with nothing added, unless all the pairs are of that kind."""
        if not len(self) and isinstance(pairs[0], tuple) and pairs[0]:
            self._value = pairs[0][-1]
        value = self._value
        try:
            keys = [key for key, own in pairs if own is value and type(key) is str]
            data = np.frombuffer(("\n".join(keys) + "\n").encode() + bytes(SLACK), np.uint8)
        except (TypeError, ValueError):
            return False
        ends = np.flatnonzero(data == ord("\n"))
        # With a text value, a string of two letters could pass for a pair.
        if not len(pairs) == len(keys) == len(ends) or isinstance(value, str):
            return False
        texts, words = Texts(data, np.append(0, ends[:-1] + 1), ends), np.zeros(len(keys), np.int64)
        hash_texts(data, texts.starts, ends, words)
        self._table.add(Keys(words, texts))
        return True

    def to_dict(self) -> dict[Any, list[Any]]:
        keys, counts = self._table.counted()
        lists = map([self._value].__mul__, counts.tolist())
        return dict(zip(keys.every_text().tolist(), lists, strict=True))
