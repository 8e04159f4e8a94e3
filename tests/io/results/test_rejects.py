from pathlib import Path

import pytest

import raymr


def test_bad_lines_are_listed(engine, save):
    files = [save(b"a,b\r\n1,2\r\n3\r\n4,\xff\r\n", "t.csv"), save('{"a": 1}\n{oops', "t.jsonl.gz")]
    for _ in range(2):
        with raymr.connect(split_size=5):
            assert raymr.read_table(files, bad_lines="bad.tsv").count() == 2
        listed = b"file\tline\ttext\nt.csv\t3\t3\nt.csv\t4\t4,\xff\nt.jsonl.gz\t2\t{oops\n"
        assert Path("bad.tsv").read_bytes() == listed
    with pytest.raises(raymr.InputError, match="no list of bad lines"):
        raymr.read_table(files, bad_lines=save("mine", "notes")).count()
