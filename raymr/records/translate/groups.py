"""Reducers and combiners, as columns. A row is a key, and its variable `values` an iterator."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from raymr.columns.batch import Batch
from raymr.engine.chunks import memory_loads
from raymr.engine.context import timed
from raymr.kernels.compiled import Array
from raymr.records.chunk import Records, batch_records
from raymr.records.grouping import Sorted, pieces_by_key, pieces_of, sort_by_key
from raymr.records.loop import Step, Verb
from raymr.records.objects import Objects
from raymr.records.pairs import Collect, Yields
from raymr.records.reducing import Adapt, Calls, as_fold, reduce_groups
from raymr.records.sorting import sort_keys
from raymr.records.translate.chunks import value_of_objects
from raymr.records.translate.evaluating import Call, unpack
from raymr.records.translate.folding import fold
from raymr.records.translate.frames import Frame
from raymr.records.translate.operating import kinds_of, perform, truth
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.pieces import Runner, Stretch
from raymr.records.translate.steps import PIECE_BYTES, Translated, each_yielded, in_pieces
from raymr.records.translate.translation import compiled
from raymr.records.translate.values import Iterators, Lists, Piece, Tuples, Value
from raymr.records.user_code import Shipped, show

T = TypeVar("T")
