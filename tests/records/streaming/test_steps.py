import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.columns.texts import Texts
from raymr.records.streaming.conf import Conf
from raymr.records.streaming.steps import as_records, run_combiner, run_reducer

PARTS = st.sampled_from([b"", b"a", b"a\tb", b"\xff", "é".encode(), b"\r"])


class Echo:
    """Stands for `cat`, and keeps what it was sent."""

    command, sent = "cat", b""

    def run(self, blocks, _):
        self.sent = b"".join(blocks)
        yield self.sent


def batch(pairs):
    key, value = (Texts.from_bytes(pair[n] for pair in pairs) for n in (0, 1))
    return Batch(key=key, value=value)


@given(st.lists(st.tuples(PARTS, PARTS)), st.sampled_from(["\t", "::", "", " is the key of "]))
def test_a_record_is_its_output_lines_fields(pairs, separator):
    conf = Conf.of([f"mapred.textoutputformat.separator={separator}"])
    lines = [key + separator.encode() + value if value else key for key, value in pairs]
    records = [record for chunk in as_records(conf, [batch(pairs)]) for record in chunk.records()]
    assert records == [tuple(line.decode(errors="surrogateescape").split("\t")) for line in lines]


@pytest.mark.parametrize("step", [run_combiner, run_reducer])
def test_a_program_gets_lines_sorted_by_key_with_values_in_input_order(task_context, step):
    conf, program = Conf.of(["stream.reduce.input.field.separator=,"]), Echo()
    chunks = [batch([(b"b", b"2"), (b"10", b"")]), batch([(b"9", b"x"), (b"b", b"1")])]
    results = step(program, conf, conf.comparator(), chunks)
    keys = [row.key for pairs in results for row in pairs.records()]
    assert program.sent == b"10,\n9,x\nb,2\nb,1\n"
    assert keys == program.sent.decode().splitlines()
