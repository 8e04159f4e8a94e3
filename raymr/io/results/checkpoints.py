"""A checkpoint's folder. Each fingerprint has a folder inside it, whose index is written last."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from raymr.engine.errors import InputError
from raymr.engine.task import Labelled
from raymr.io.results.parts import Staged
from raymr.io.results.target import writing
from raymr.io.storage.files import File, modified_time
from raymr.io.storage.manifest import schema_as_text, schema_from_text
from raymr.io.storage.place import Place
from raymr.io.storage.staging import CHECKPOINT, LITTER, MARKER

INDEX = "index.json"
NOTICE = b"raymr keeps a checkpoint here. If it is deleted, it is computed again.\n"


class Whole(NamedTuple):
    files: list[File]
    schema: pa.Schema | None


@dataclass(frozen=True)
class CheckpointFolder:
    root: Place
    digest: str

    @property
    def own(self) -> Place:
        return self.root / self.digest

    def check(self) -> None:
        root = self.root
        with writing(root):
            if root.info().is_file or (
                (names := root.children().keys() - LITTER) and CHECKPOINT not in names
            ):
                raise InputError(f"{root.name} exists, and is no checkpoint. Choose another path.")

    def whole(self) -> Whole | None:
        """None unless it was finished, and every part is still there."""
        if not (index := self._read(INDEX)):
            return None
        found, parts = self.own.children(), [Staged(*part) for part in index["parts"]]
        if not all(_is_there(part, found) for part in parts):
            return None
        places = ((self.own / part.name, found[part.name]) for part in parts if part.rows)
        files = [File(place, info.size, modified_time(info, place)) for place, info in places]
        return Whole(files, index["schema"] and schema_from_text(index["schema"]))

    def begin(self) -> None:
        with writing(self.root):
            for folder, name, content in ((self.root, CHECKPOINT, NOTICE), (self.own, MARKER, b"")):
                if folder.is_local:
                    os.makedirs(folder.path, exist_ok=True)
                (folder / name).write_bytes(content)

    def finished(self, keys: list[str]) -> dict[str, Staged]:
        """The parts that an earlier run has written, of those with these keys."""
        found = self.own.children()
        notes = {key: self._read(f"{key}.json") for key in keys if f"{key}.json" in found}
        parts = {key: Staged(*note) for key, note in notes.items() if note}
        return {key: part for key, part in parts.items() if _is_there(part, found)}

    def noting(self, key: str, items: Iterable[Any]) -> Iterator[Any]:
        """After a `PartWriter`. A task notes its own part, whatever then becomes of the driver."""
        for item in items:
            if isinstance(item, Labelled) and isinstance(item.label, Staged):
                self.note(key, item.label)
            yield item

    def note(self, key: str, part: Staged) -> None:
        self._write(f"{key}.json", part)

    def commit(self, parts: list[Staged], schema: pa.Schema | None) -> None:
        encoded = None if schema is None else schema_as_text(schema)
        self._write(INDEX, {"parts": parts, "schema": encoded})
        filesystem = self.root.filesystem
        with suppress(OSError):  # what stays behind is never read
            for name in self.own.children().keys() - {INDEX, *(part.name for part in parts)}:
                filesystem.delete_file((self.own / name).path)
            for name in self.root.children().keys() - {self.digest}:
                if re.fullmatch(r"[0-9a-f]{32}", name):
                    filesystem.delete_dir((self.root / name).path)

    def _write(self, name: str, value: Any) -> None:
        with writing(self.root):
            (self.own / name).write_bytes(json.dumps(value).encode())

    def _read(self, name: str) -> Any:
        """None for a file that is missing, or that a kill has cut short."""
        try:
            return json.loads((self.own / name).read_bytes())
        except (OSError, ValueError):
            return None


def _is_there(part: Staged, found: dict[str, Any]) -> bool:
    return part.name in found and found[part.name].size == part.size
