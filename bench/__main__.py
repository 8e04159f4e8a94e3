"""Race raymr against its peers. Exits with 1 if an answer differs."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import report
from bench.contenders import LOOP, TOOLS
from bench.files import scratch
from bench.race import Race, race_suite
from bench.workloads import SUITES, WORKLOADS

SINGLES = [name for name, workload in WORKLOADS.items() if not workload.query]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help=f"{', '.join(SINGLES)}; the suites {' and '.join(SUITES)}, which run warm; "
        "or one query, such as tpch-3, db-group-1 or db-join-5 (default: all)",
    )
    add(
        "--all-peers",
        action="store_true",
        help="race every peer, not only the fastest and the plain loop",
    )
    add("--peers", type=lambda text: text.split(","), default=[], help=", ".join([*TOOLS][1:]))
    add("--also", nargs="+", default=[], metavar="WORKLOAD:PEER", help="race these peers too")
    add("--scale", type=float, default=1, help="input size, as a share of the full one")
    add("--repeats", type=int, default=3, help="timed runs of each contender")
    add("--no-cold", action="store_true", help="leave out the runs of whole commands")
    add("--no-one-worker", action="store_true", help="leave out raymr with one worker")
    add("--data", type=Path, help="keep inputs in this folder, and reuse those already there")
    add("--keep", action="store_true", help="keep the temporary folder of inputs")
    add("--json", type=Path, help="merge the results into this file")
    options = parser.parse_args()
    pairs = {f"{name}:{peer}" for name, workload in WORKLOADS.items() for peer in workload.peers}
    unknown = ({*options.workloads} - {*WORKLOADS, *SUITES}) | ({*options.peers} - {*TOOLS})
    if unknown := unknown | ({*options.also} - pairs):
        parser.error(f"unknown name: {', '.join(sorted(unknown))}. --help lists the names.")
    if options.scale <= 0 or options.repeats < 1:
        parser.error("--scale and --repeats must be above 0.")
    return options


def races(options: argparse.Namespace, data: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each workload's name and result."""
    for name in options.workloads or [*SINGLES, *SUITES]:
        workload = SUITES[name].first if name in SUITES else WORKLOADS[name]
        usual = workload.peers if options.all_peers else (workload.peers[0], LOOP)
        if name in SUITES:
            usual += ("duckdb",)  # its answers come from the specification's SQL
        peers = [peer for peer in workload.peers if peer in (options.peers or usual)]
        peers += [p for p in workload.peers if f"{name}:{p}" in options.also and p not in peers]
        if not peers and not options.workloads:
            continue
        if name in SUITES:
            yield from race_suite(SUITES[name], peers, data, options.scale, options.repeats)
        else:
            print(f"{name}, with inputs in {data}", file=sys.stderr)
            race = Race(workload, data, options.scale, options.repeats)
            yield name, race.run(peers, not options.no_cold, not options.no_one_worker)


def main() -> int:
    options = parse()
    results: report.Results = {}
    with scratch(None, options.keep and not options.data) as temporary:
        data = (options.data or temporary).resolve()
        data.mkdir(parents=True, exist_ok=True)
        for name, result in races(options, data):
            results[name] = result
            if options.json:
                report.save(options.json, name, result)
    print(report.table(results), *report.summaries(results), sep="\n\n")
    entries = [entry for result in results.values() for entry in result["contenders"].values()]
    return 0 if all(entry["equal"] for entry in entries) else 1


if __name__ == "__main__":
    sys.exit(main())
