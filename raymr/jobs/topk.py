"""The most frequent keys."""

from typing import Annotated, Any

from raymr.base.arguments import require_at_least
from raymr.columns.sort_key import in_key_order
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import read_keys
from raymr.io.tables.keys import KeyOptions


def topk(
    input: Annotated[object, "files with one key a line"],
    k: Annotated[int, "how many keys; 0 gives all"] = 10,
    **options: Annotated[Any, KeyOptions],  # noqa: ANN401
) -> Dataset:
    """The k most frequent keys and their counts, exactly.

    Equal keys meet in one partition, so the k best overall are among the partitions' k best.

    Example: raymr topk access.log -k 20 --regex '"GET (\\S+)'
    """
    require_at_least(0, k=k)
    counts = read_keys(input, **options).count_by("key")
    ranked = counts.sort(["count", in_key_order("key")], reverse=[True, False])
    return ranked.limit(k) if k else ranked
