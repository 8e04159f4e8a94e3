import pyarrow as pa
import pytest

import raymr
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.place import Place


def test_a_manifest_reads_back_with_every_type():
    schema = pa.schema({"é": pa.list_(pa.timestamp("ms", "Europe/Oslo")), "d": pa.decimal128(9, 2)})
    parts = [Part("part-00000", 1, 20, 4), Part("part-00001", 0, 0, staged="s/x")]
    manifest = Manifest("csv", schema.names, parts, shape=(0, 2), index_base=0).with_schema(schema)
    manifest.write(Place.of("."))
    back = Manifest.read(Place.of("."))
    assert back == manifest
    assert back.schema == schema


@pytest.mark.parametrize("text", ["", '{"committer": "magic"}'])
def test_the_marker_of_another_tool_is_no_manifest(save, text):
    save(text, "_SUCCESS")
    assert Manifest.read(Place.of(".")) is None


@pytest.mark.parametrize(
    ("rest", "message"),
    [("2, ", "damaged"), ("2}", "damaged"), ('"2"}', "damaged"), ("99}", "Upgrade")],
)
def test_a_manifest_that_cannot_be_understood(save, rest, message):
    save('{\n "raymr": ' + rest, "_SUCCESS")
    with pytest.raises(raymr.InputError, match=message):
        Manifest.read(Place.of("."))
