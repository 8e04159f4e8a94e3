import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raymr
from raymr.tables.frames import empty_frame, explained, schema_of, to_batch, to_frame
from tests.frames import random_frame


def test_a_frame_of_several_chunks_comes_back_with_its_values_and_types():
    frame = pl.concat([random_frame(0, 30)[3:], random_frame(1, 30)], rechunk=False)
    assert_frame_equal(to_frame(to_batch(frame)), frame)
    assert_frame_equal(
        empty_frame(schema_of(frame.schema), ["l", "d"]), frame.select("l", "d").clear()
    )


@pytest.mark.parametrize("kind", [pl.Int128, pl.Object])
def test_a_type_that_arrow_lacks_is_refused(kind):
    with pytest.raises(raymr.InputError, match=r"'a' would be .* Cast it"):
        schema_of(pl.Schema({"a": kind}))


def test_a_failure_of_polars_is_cut_to_its_first_paragraph():
    with pytest.raises(raymr.InputError) as caught, explained("the step"):
        raise pl.exceptions.ComputeError("the cause\n\nthe whole plan")
    assert str(caught.value) == "Cannot compute the step: the cause"


def test_raymrs_own_errors_pass_unchanged():
    error = raymr.InputError("as it was")
    with pytest.raises(raymr.InputError) as caught, explained("the step"):
        raise error
    assert caught.value is error
