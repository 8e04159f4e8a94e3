"""Reading each file as one record. Small files share a task, and a batch."""

import codecs
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.base.units import KB, MB
from raymr.columns.batch import Batch
from raymr.engine.chunks import runs
from raymr.engine.context import current, memory
from raymr.engine.shuffle.sizes import Sizes
from raymr.engine.task import Feed, Task
from raymr.io.source import THREADS, and_more
from raymr.io.storage.files import File

# Opening a file takes about as long as reading so much of it.
OPENING_BYTES = 16 * KB
BATCH_BYTES = 4 * MB


def whole_file_tasks(sizes: Sizes, files: Sequence[File], schema: pa.Schema) -> list[Task]:
    tasks = []
    for group in runs(files, sizes.task_bytes(sum(map(_cost, files))), _cost):
        name = and_more(group[0].name, len(group) - 1)
        feed = Feed(partial(_batches, schema, group))
        tasks.append(Task(name, iter, [feed], sum(file.size + len(file.name) for file in group)))
    return tasks


def _cost(file: File) -> int:
    return file.size + OPENING_BYTES


def _batches(schema: pa.Schema, files: Sequence[File]) -> Iterator[Batch]:
    """It reads no content unless the schema has that column."""
    context = current()
    with ThreadPoolExecutor(THREADS) as threads:
        for group in runs(files, min(BATCH_BYTES, memory() // 16), _cost):
            context.place = and_more(group[0].name, len(group) - 1)
            context.tally.records_read += len(group)
            columns: dict[str, Sequence[str | bytes]] = {"path": [file.name for file in group]}
            if "content" in schema.names:
                context.tally.bytes_read += sum(file.size for file in group)
                read = _stored_bytes if schema.field("content").type == pa.large_binary() else _text
                each = map if group[0].place.is_local else threads.map
                columns["content"] = list(each(read, group))
            yield Batch(
                **{field.name: pa.array(columns[field.name], field.type) for field in schema}
            )


def _stored_bytes(file: File) -> bytes:
    with file.open(file.size) as raw:
        return raw.read()


def _text(file: File) -> str:
    with file.open(file.size) as raw:
        data = file.decompressed(raw).read()
    try:
        return codecs.decode(data, file.encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(
            f"{file.name} is not {file.encoding} text: {error}. Name its ",
            Flag("encoding"),
            ", or read its bytes with binary=True.",
        ) from None
