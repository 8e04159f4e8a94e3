"""What a commit is about to add to a result folder or take out of it.

It is written before any part is touched, and deleted last. The manifest then decides: a part that
the journal claims and the manifest does not list belongs to no table, wherever the commit stopped.
"""

import json
from typing import NamedTuple

from raymr.io.storage.manifest import PART_NAME
from raymr.io.storage.place import Place
from raymr.io.storage.staging import STAGING

NAME = ".raymr-commit"


class Journal(NamedTuple):
    claimed: frozenset[str]
    staging: str | None = None  # its name, if it is inside the result's folder

    def write(self, folder: Place) -> None:
        fields = {"claimed": sorted(self.claimed), "staging": self.staging}
        (folder / NAME).write_bytes(json.dumps(fields).encode())

    @staticmethod
    def read(folder: Place) -> "Journal | None":
        try:
            fields = json.loads((folder / NAME).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError:  # it was cut short, so its commit has touched no part
            return Journal(frozenset())
        staging = fields["staging"] or ""
        is_staging = staging.startswith(STAGING) and "/" not in staging
        claimed = frozenset(filter(PART_NAME.fullmatch, fields["claimed"]))
        return Journal(claimed, staging if is_staging else None)


def claimed_parts(folder: Place) -> frozenset[str]:
    journal = Journal.read(folder)
    return journal.claimed if journal else frozenset()
