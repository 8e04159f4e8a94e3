import pytest

import raymr
from raymr.columns.texts import Texts
from raymr.records.streaming.conf import REDUCERS, Conf
from raymr.records.streaming.keys import Spec

LIBRARY = "org.apache.hadoop.mapred.lib"


def test_the_last_setting_wins_under_either_name():
    conf = Conf.of(["mapreduce.job.reduces=2", "mapred.reduce.tasks=3", "my.odd-name=a=b"])
    assert conf.variables == {
        "mapreduce_job_reduces": "3",
        "mapred_reduce_tasks": "3",
        "my_odd_name": "a=b",
    }
    assert (conf | {REDUCERS: None}).number(REDUCERS, 1, 0) == 3
    assert (conf | {REDUCERS: 0}).number(REDUCERS, 1, 0) == 0


def test_a_classs_options_count_only_if_the_class_is_named():
    options = ["mapred.text.key.comparator.options=-k2n", "num.key.fields.for.partition=2"]
    classes = [
        f"mapred.output.key.comparator.class={LIBRARY}.KeyFieldBasedComparator",
        f"mapred.partitioner.class={LIBRARY}.KeyFieldBasedPartitioner",
    ]
    without, named = Conf.of(options), Conf.of(options + classes)
    assert without.comparator().specs == ()
    assert named.comparator().specs == (Spec(2, flags="n"),)
    keys = Texts.from_bytes([b"a\tb\t1", b"a\tb\t2"])
    assert len(set(without.key_hash()(keys))) == 2
    assert len(set(named.key_hash()(keys))) == 1


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("name", "NAME=VALUE"),
        ("=value", "NAME=VALUE"),
        ("mapred.partitioner.class=my.Own", "runs no Java"),
        ("stream.map.output=typedbytes", "only as 'text'"),
        ("stream.num.map.output.key.fields=0", "a whole number from 1"),
        ("stream.num.map.output.key.fields=²", "a whole number from 1"),
        ("mapred.linerecordreader.maxlength=9", "no setting"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(setting, message):
    with pytest.raises(raymr.InputError, match=message):
        Conf.of([setting]).output_of("map")
