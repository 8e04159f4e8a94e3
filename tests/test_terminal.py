import os
import pty
import subprocess
import unicodedata

import pytest

from raymr.base.errors import RunError
from raymr.terminal import Stdout, printable, show
from tests.support import RAYMR, files_limited_to


def test_keys_cannot_steer_a_terminal(save):
    screen, terminal = pty.openpty()
    subprocess.run([*RAYMR, "topk", save("\x1b[2Jboo")], stdout=terminal, check=True)
    assert os.read(screen, 100) == b"\\x1b[2Jboo\t1\r\n"


def test_every_control_character_is_escaped_but_tab_and_newline():
    for character in map(chr, range(0x300)):
        steers = unicodedata.category(character) == "Cc" and character not in "\t\n"
        assert printable(character) == (f"\\x{ord(character):02x}" if steers else character)


def test_a_file_gets_the_exact_bytes(capfdbinary):
    Stdout().write(memoryview(b"\x1b[2J\xff\r\n"))
    show(b"\xff.txt".decode(errors="surrogateescape"))
    assert capfdbinary.readouterr().out == b"\x1b[2J\xff\r\n\xff.txt\n"


def test_a_failed_write_is_an_error_of_the_run(capfd):
    with pytest.raises(RunError, match="Cannot print the result"), files_limited_to(1):
        Stdout().write(b"too long\n")
