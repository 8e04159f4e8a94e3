"""Inputs of the graph jobs."""

import math
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.generate.draws import Ints, Seed, permute, vocabulary
from raymr.generate.files import join_runs, new_file, row_runs, write_lines

# Graph500's chances of the first three quadrants of the adjacency matrix.
A, B, C = 0.57, 0.19, 0.19
FIRST_NAMES = 10_000


def graph(
    output: str,
    *,
    rows: Annotated[int, "number of edges"] = 1_000_000,
    degree: Annotated[int, "edges a node; the nodes are rounded to a power of two"] = 16,
    seed: Seed = 0,
) -> None:
    """Tab-separated edges of an R-MAT graph, with its hubs, loops and repeats.

    Example: raymr generate graph --rows 1e6 -o edges.tsv
    """
    require_at_least(0, rows=rows, seed=seed)
    require_at_least(1, degree=degree)
    levels = round(math.log2(max(2, rows / degree)))
    rng = np.random.default_rng(seed)
    with new_file(output) as file:
        for piece in row_runs(rows):
            ends = np.zeros((2, len(piece)), np.int64)
            for _ in range(levels):
                draw = rng.random(len(piece), np.float32)
                ends <<= 1
                ends[0] |= draw >= A + B
                ends[1] |= (draw >= A) ^ (draw >= A + B) ^ (draw >= A + B + C)
            sources, targets = (permute(end, 1 << levels, seed) for end in ends)
            write_lines(file, sources, "\t", targets)


def friends(
    output: str,
    *,
    rows: Annotated[int, "number of people"] = 10_000,
    degree: Annotated[int, "friends a person, about"] = 20,
    reach: Annotated[int, "largest difference between two friends' ids"] = 200,
    seed: Seed = 0,
) -> None:
    """Mutual friend lists: a person, a tab, and their friends with commas between.

    Example: raymr generate friends --rows 1e4 -o friends.txt
    """
    require_at_least(0, rows=rows, seed=seed)
    require_at_least(1, reach=reach)
    require_at_least(2, degree=degree)
    picks = degree // 2
    reach = min(reach, rows)
    with new_file(output) as file:
        for people in row_runs(rows, picks):
            # A pick depends on its number alone, so neighbouring pieces agree about it.
            pick = np.arange(max(0, people[0] - reach) * picks, (people[-1] + 1) * picks)
            low = pick // picks
            high = low + 1 + permute(pick, 1 << 62, seed) % reach
            owner, friend = np.append(low, high), np.append(high, low)
            wanted = (people[0] <= owner) & (owner <= people[-1]) & (friend < rows)
            entries = np.sort((owner[wanted] - people[0]) * rows + friend[wanted])
            entries = entries[np.diff(entries, prepend=-1) > 0]
            starts = np.searchsorted(entries, (people - people[0]) * rows)
            write_lines(file, people, "\t", join_runs(entries % rows, starts, ","))


def family(
    output: str,
    *,
    rows: Annotated[int, "number of child-parent rows"] = 1_000_000,
    hub: Annotated[int, "give one person this many children and this many parents"] = 0,
    seed: Seed = 0,
) -> None:
    """A shuffled child-parent table of named people, with two parents a child.

    Example: raymr generate family --rows 1e6 -o family.tsv
    """
    require_at_least(0, rows=rows, hub=hub, seed=seed)
    if 2 * hub > rows:
        raise InputError(
            Flag("hub", hub), f" takes {2 * hub} rows. Lower it, or raise ", Flag("rows"), "."
        )
    ordinary = rows - 2 * hub
    couples = max(1, ordinary // 36)  # the founders are a tenth of the people
    centre = 2 * couples + (ordinary + 1) // 2
    people = centre + 1 + 2 * hub
    first = pc.ascii_capitalize(vocabulary(FIRST_NAMES, shortest=4, longest=7))
    last = pc.ascii_capitalize(vocabulary(people // FIRST_NAMES + 1, shortest=5, longest=8))

    def name(person: Ints) -> tuple[pa.Array, str, pa.Array]:
        surname, given = np.divmod(permute(person, people, seed + 1), FIRST_NAMES)
        return first.take(given), " ", last.take(surname)

    rng = np.random.default_rng(seed)
    with new_file(output) as file:
        file.write(b"child\tparent\n")
        for piece in row_runs(rows):
            row = permute(piece, rows, seed)
            child = 2 * couples + row // 2
            # One parent is an odd number of births older and one an even number, so they differ.
            parent = child - 1 - row % 2 - 2 * rng.integers(couples, size=len(row))
            relative = centre + 1 + row - ordinary
            sides = [row < ordinary, row < ordinary + hub]
            child = np.select(sides, [child, relative], centre)
            parent = np.select(sides, [parent, centre], relative)
            write_lines(file, *name(child), "\t", *name(parent))
