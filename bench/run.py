"""Runs benchmarks beside their peers and prints a Markdown table.

usage: run.py [SUITE[.NAME]...]

A suite is a file in suites/. Each of its bench_NAME functions yields rows, in a fresh folder.
The exit status is 1 if a target is missed.
"""

import contextlib
import importlib
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import CACHE, Row, Unavailable


def benchmarks(wanted: list[str]) -> Iterator[tuple[str, Callable[[], Iterator[Row]]]]:
    for path in sorted((Path(__file__).parent / "suites").glob("*.py")):
        for name, function in vars(importlib.import_module(f"suites.{path.stem}")).items():
            title = f"{path.stem}.{name.removeprefix('bench_')}"
            if name.startswith("bench_") and (not wanted or {title, path.stem} & set(wanted)):
                yield title, function


def judge(row: Row) -> tuple[str, str]:
    if row.at_most is not None:
        return f"at most {row.at_most:.4g}", "met" if row.value <= row.at_most else "MISSED"
    if row.at_least is not None:
        return f"at least {row.at_least:.4g}", "met" if row.value >= row.at_least else "MISSED"
    return "", ""


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    tally: Counter[str] = Counter()
    print("| work | Kiln | peer | result | target | |\n|---|---|---|---|---|---|")
    for title, benchmark in benchmarks(sys.argv[1:]):
        with tempfile.TemporaryDirectory(prefix="kiln-bench-") as folder, contextlib.chdir(folder):
            os.chmod(folder, 0o777)
            # perf keeps copies of the binaries that it profiles.
            os.environ.update(DEBUGINFOD_URLS="", PERF_BUILDID_DIR=f"{folder}/perf-cache")
            try:
                for row in benchmark():
                    target, verdict = judge(row)
                    tally[verdict] += 1
                    cells = [row.work, row.kiln, row.peer, f"{row.value:.4g}", target, verdict]
                    print(f"| {' | '.join(cells)} |", flush=True)
            except Unavailable as reason:
                tally["skipped"] += 1
                print(f"| {title}: {reason} | | | | | skipped |", flush=True)
    print(f"\n{tally['met']} met, {tally['MISSED']} missed, {tally['skipped']} skipped")
    return 1 if tally["MISSED"] or not tally else 0


if __name__ == "__main__":
    sys.exit(main())
