"""What `write` is asked for, and what it takes over from a table that is there already."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.io.results.delta import DeltaTarget
from raymr.io.results.fitting import fitted_schema
from raymr.io.results.kept import KeptFolder
from raymr.io.results.layout import ENDINGS, FORMATS, Layout, Mode
from raymr.io.results.merging import require_same_layout
from raymr.io.results.spec import OutputSpec, When
from raymr.io.results.target import Target, writing
from raymr.io.storage import delta, manifest
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.place import Place
from raymr.io.storage.staging import recover
from raymr.io.tables.parquet import stored_schema


@dataclass(frozen=True)
class Destination:
    layout: Layout
    target: Target
    table: Manifest | None = None  # whose columns the new rows have to fit

    @classmethod
    def of(
        cls, place: Place, layout: Layout, has_format: bool, mode: Mode | None, overwrite: bool
    ) -> "Destination":
        with writing(place):
            if not (has_format or layout.is_file or mode) and delta.is_table(place):
                layout = replace(layout, format=FORMATS["parquet"], is_delta=True)
        if mode is None and not layout.is_delta:
            return cls(layout, Target(place, layout.is_file, overwrite))
        target = kept_table(place, mode, overwrite, layout.is_delta)
        table = target.base
        if table is None or not (mode or overwrite):
            return cls(layout, target)
        layout = _following(table, layout, has_format)
        format = delta.FORMAT if layout.is_delta else layout.format.name
        require_same_layout(place.name, table, format, layout.partition_by)
        is_replaced_whole = overwrite or (
            mode is Mode.REPLACE_PARTITIONS and not table.partition_by
        )
        if is_replaced_whole or table.is_blank:
            return cls(layout, target)
        return cls(layout, target, _with_types(place, table))

    @property
    def stored_schema(self) -> Callable[[pa.Schema], pa.Schema] | None:
        """From the rows' schema to the one that they are written in, unless they go as they are."""
        if isinstance(self.target, DeltaTarget):
            return partial(self.target.stored_schema, self.table)
        if self.table and self.table.columns:
            return partial(fitted_schema, self.target.place.name, self.table)
        return None

    def adapted(self, spec: OutputSpec) -> OutputSpec:
        exact = When.ALWAYS if self.table and self.table.exact else spec.exact
        return replace(spec, standalone=self.layout.is_file, exact=exact)


def kept_table(
    place: Place, mode: Mode | None, overwrite: bool = False, is_delta: bool = False
) -> KeptFolder | DeltaTarget:
    """A result folder or a Delta table, as it is now. There need not be either yet."""
    with writing(place):
        recover(place)
        modified = (place / manifest.NAME).info().mtime_ns
        result = Manifest.read(place)
        if result and is_delta:
            raise InputError(
                f"{place.name} holds {result.format}, not delta. Leave out ",
                Flag("format"),
                ", or choose another output.",
            )
        if not result and (is_delta or delta.is_table(place)):
            return DeltaTarget.at(place, mode, overwrite)
    assert mode
    return KeptFolder(
        place, is_file=False, overwrite=True, mode=mode, base=result, base_modified=modified
    )


def _following(table: Manifest, layout: Layout, has_format: bool) -> Layout:
    """What the user has left out is as in the table."""
    if not has_format:
        is_delta = table.format == delta.FORMAT
        layout = replace(
            layout, format=FORMATS["parquet" if is_delta else table.format], is_delta=is_delta
        )
    if not table.is_blank and table.format in ("csv", "tsv") and layout.header is None:
        layout = replace(layout, header=table.has_headers)
    if table.parts and layout.compression is None:
        name = table.parts[-1].name
        codec = next((codec for ending, codec in ENDINGS.items() if name.endswith(ending)), None)
        layout = replace(layout, compression=codec)
    return replace(layout, partition_by=layout.partition_by or tuple(table.partition_by))


def _with_types(place: Place, table: Manifest) -> Manifest:
    """Version 1 did not state the types of Parquet."""
    if table.format != "parquet" or table.arrow_schema or not table.parts:
        return table
    return table.with_schema(stored_schema(place / table.parts[0].path))
