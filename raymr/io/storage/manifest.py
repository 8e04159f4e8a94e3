"""`_SUCCESS`: what a result folder holds."""

import json
from dataclasses import asdict, dataclass, field

from raymr.engine.errors import InputError
from raymr.io.storage.place import Place

NAME = "_SUCCESS"
VERSION = 1


@dataclass(frozen=True)
class Part:
    name: str
    rows: int
    bytes: int


@dataclass(frozen=True)
class Manifest:
    format: str
    columns: list[str]
    parts: list[Part] = field(default_factory=list)
    quoted: bool = False  # whether any field is in CSV quotes; if not, a quote is just text
    types: list[str] | None = None  # of a text result's columns
    shape: tuple[int, int] | None = None
    dtype: str | None = None
    index_base: int | None = None

    def write(self, folder: Place) -> None:
        fields = {"raymr": VERSION} | {k: v for k, v in asdict(self).items() if v is not None}
        (folder / NAME).write_bytes(json.dumps(fields, indent=1).encode() + b"\n")

    @staticmethod
    def read(folder: Place) -> "Manifest | None":
        """None if raymr did not write the folder. Hadoop and Spark leave a `_SUCCESS` too."""
        place = folder / NAME
        if not place.info().is_file or not (text := place.read_bytes()).startswith(b'{\n "raymr"'):
            return None
        try:
            fields = json.loads(text)
            if (version := fields.pop("raymr")) <= VERSION:
                parts = [Part(**part) for part in fields["parts"]]
                shape = fields.get("shape") and tuple(fields["shape"])
                return Manifest(**fields | {"parts": parts, "shape": shape})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{place.name} is damaged ({error}). Write the result again."
            ) from None
        raise InputError(f"{folder.name} has format version {version}. Upgrade raymr to read it.")
