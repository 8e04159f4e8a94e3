"""A temporary folder that does not outlive its process, even if that is killed."""

import subprocess
import tempfile
import weakref

# Waits for a line, or for the end of the process and of any forked from it. An actor may just be
# adding a last file then.
JANITOR = 'read _; rm -rf "$0" 2>/dev/null || { sleep 1; rm -rf "$0"; }'


class Janitored:
    """The folder also goes when this object is closed or dropped."""

    def __init__(self, parent: str, prefix: str) -> None:
        self.path = tempfile.mkdtemp(prefix=prefix, dir=parent)
        janitor = subprocess.Popen(
            ["sh", "-c", JANITOR, self.path], stdin=subprocess.PIPE, start_new_session=True
        )
        self.close = weakref.finalize(self, janitor.communicate, b"\n")
