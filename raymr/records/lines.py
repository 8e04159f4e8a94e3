"""Batches of lines, as bytes without their line ends."""

from raymr.columns.batch import Batch
from raymr.io.text.blocks import Block
from raymr.io.text.fields import split_lines


def lines_of(block: Block) -> Batch:
    return Batch(value=split_lines(block))
