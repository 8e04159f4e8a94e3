"""A checkpoint's folder. Each fingerprint has a folder inside it, whose index is written last."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from pyarrow import fs

from raymr.base.errors import InputError, RunError, UserCodeError
from raymr.engine.task import Labelled
from raymr.io.results.parts import Staged
from raymr.io.results.target import writing
from raymr.io.storage.files import File, modified_time
from raymr.io.storage.manifest import schema_as_text, schema_from_text
from raymr.io.storage.place import Place
from raymr.io.storage.staging import CHECKPOINT, LITTER, MARKER, lock_if_possible, sync

T = TypeVar("T")

INDEX = "index.json"
DIGEST = re.compile(r"[0-9a-f]{32}")
NOTICE = b"raymr keeps a checkpoint here. If it is deleted, it is computed again.\n"


class Whole(NamedTuple):
    files: list[File]
    schema: pa.Schema | None


@dataclass(frozen=True)
class CheckpointFolder:
    root: Place
    digest: str

    @property
    def place(self) -> Place:
        return self.root / self.digest

    def check(self) -> None:
        root = self.root
        with writing(root):
            if root.info().is_file or _holds_other_files(root):
                raise InputError(f"{root.name} exists, and is no checkpoint. Choose another path.")

    def whole(self) -> Whole | None:
        """None unless it was finished, and every part is still there."""
        index = self._read_json(INDEX)
        if not index:
            return None
        found = self._list_files()
        parts = [Staged(*part) for part in index["parts"]]
        if not all(_is_there(part, found) for part in parts):
            return None
        places = ((self.place / part.name, found[part.name]) for part in parts if part.rows)
        files = [File(place, info.size, modified_time(info, place)) for place, info in places]
        return Whole(files, index["schema"] and schema_from_text(index["schema"]))

    def begin(self) -> None:
        with writing(self.root):
            _create(self.root / CHECKPOINT, NOTICE)
            _create(self.place / MARKER, b"")

    def finished(self, keys: list[str]) -> dict[str, Staged]:
        """The parts that an earlier run has written, of those with these keys."""
        found = self._list_files()
        notes = {key: self._read_json(f"{key}.json") for key in keys if f"{key}.json" in found}
        parts = {key: Staged(*note) for key, note in notes.items() if note}
        return {key: part for key, part in parts.items() if _is_there(part, found)}

    def noting(self, key: str, items: Iterable[T]) -> Iterator[T]:
        """The step after a `PartWriter`. The task notes its part, in case the driver dies."""
        for item in items:
            if isinstance(item, Labelled) and isinstance(item.label, Staged):
                self.note(key, item.label)
            yield item

    def note(self, key: str, part: Staged) -> None:
        self._write_json(f"{key}.json", part)

    @contextmanager
    def blaming_other_runs(self) -> Iterator[None]:
        """A run with another fingerprint deletes this one's folder when it commits."""
        try:
            yield
        except RunError as error:
            if isinstance(error, UserCodeError) or self._list_files():
                raise
            raise self._disturbed_error() from None

    def commit(self, parts: list[Staged], schema: pa.Schema | None) -> Whole:
        """If another run has finished the same checkpoint first, its parts stay and these go."""
        with writing(self.root), self._locked():
            if not self.whole():
                found = self._list_files()
                if not all(_is_there(part, found) for part in parts):
                    raise self._disturbed_error()
                encoded = None if schema is None else schema_as_text(schema)
                self._write_json(INDEX, {"parts": parts, "schema": encoded})
            index = self._read_json(INDEX)
            if not index:
                raise self._disturbed_error()
            self._keep_only({INDEX, *(Staged(*part).name for part in index["parts"])})
            whole = self.whole()
            if not whole:
                raise self._disturbed_error()
            return whole

    def _keep_only(self, names: set[str]) -> None:
        """A failure to delete does no harm, since what the index leaves out is never read."""
        root = self.root
        earlier = set(filter(DIGEST.fullmatch, root.children())) - {self.digest}
        if earlier and root.is_local:
            sync([*(self.place / name for name in names), self.place, root / CHECKPOINT, root])
        for name in self._list_files().keys() - names:
            with suppress(OSError):
                root.filesystem.delete_file((self.place / name).path)
        for digest in earlier:
            with suppress(OSError):
                root.filesystem.delete_dir((root / digest).path)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Commits take turns where there are locks. Elsewhere, two at once may both fail."""
        if not self.root.is_local:
            yield
            return
        with open((self.root / CHECKPOINT).path, "ab") as lock:
            lock_if_possible(lock)
            yield

    def _disturbed_error(self) -> RunError:
        return RunError(
            f"Another run has changed the checkpoint {self.root.name} while this one wrote it. "
            "Run again, or give each run its own path."
        )

    def _list_files(self) -> dict[str, fs.FileInfo]:
        with writing(self.root):
            try:
                return self.place.children()
            except FileNotFoundError:  # another run has just deleted it
                return {}

    def _write_json(self, name: str, value: object) -> None:
        with writing(self.root):
            (self.place / name).write_bytes(json.dumps(value).encode())

    def _read_json(self, name: str) -> Any:  # noqa: ANN401
        """Parsed JSON, or None for a file that is missing or that a kill has cut short."""
        try:
            return json.loads((self.place / name).read_bytes())
        except (OSError, ValueError):
            return None


def _holds_other_files(root: Place) -> bool:
    names = root.children().keys() - LITTER
    return bool(names) and CHECKPOINT not in names


def _create(file: Place, content: bytes) -> None:
    if file.is_local:
        os.makedirs(file.parent.path, exist_ok=True)
    file.write_bytes(content)


def _is_there(part: Staged, found: dict[str, fs.FileInfo]) -> bool:
    return part.name in found and found[part.name].size == part.size
