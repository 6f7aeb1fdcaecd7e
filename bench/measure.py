"""What benchmark suites share: timing commands and judging them against a peer."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KILN_BUILD", ROOT / "build")).resolve()
KILN = BUILD / "kiln"
# Inputs that are slow to make or fetch are kept here between runs.
CACHE = Path(os.environ.get("KILN_BENCH_CACHE", BUILD / "bench-cache"))

Argv = Sequence[str | Path]


class Unavailable(Exception):
    """A benchmark cannot run on this machine; the message says why."""


@dataclass
class Cost:
    """Seconds and megabytes, children included."""

    wall: float
    cpu: float
    memory: float
    timed_out: bool = False


@dataclass
class Row:
    """A result. It is met if `value` is within `at_most` or `at_least`, whichever is given."""

    work: str
    kiln: str
    peer: str
    value: float
    at_most: float | None = None
    at_least: float | None = None


def ratio(work: str, kiln: float, peer: float, unit: str, at_most: float) -> Row:
    """A row whose target is Kiln's figure over the peer's."""
    return Row(work, f"{kiln:.4g} {unit}", f"{peer:.4g} {unit}", kiln / peer, at_most=at_most)


def need(*tools: str) -> None:
    for tool in tools:
        if not shutil.which(tool):
            raise Unavailable(f"{tool} is not installed")


def output(*argv: str | Path) -> str:
    """Runs a command that is not being timed."""
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"{argv} exited {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


def measure(
    argv: Argv,
    stdin: str | Path = os.devnull,
    stdout: str | Path = os.devnull,
    runs: int = 1,
    limit: int = 120,
) -> Cost:
    """The run of median wall time. One that passes `limit` seconds is cut off there."""
    costs = []
    for _ in range(runs):
        with (
            open(stdin, "rb") as source,
            open(stdout, "wb") as sink,
            tempfile.NamedTemporaryFile("r") as peak,
            tempfile.TemporaryFile("w+", errors="replace") as errors,
        ):
            # A child of this process would start with this process's peak memory as its own.
            timed = ["/usr/bin/time", "-qf", "%M", "-o", peak.name, "timeout", str(limit), *argv]
            start = time.perf_counter()
            child = subprocess.Popen(timed, stdin=source, stdout=sink, stderr=errors)
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode not in (0, 124):
                errors.seek(0)
                raise RuntimeError(f"{argv} exited {child.returncode}: {errors.read()[-500:]}")
            cpu = usage.ru_utime + usage.ru_stime
            costs.append(Cost(wall, cpu, int(peak.read()) / 1024, child.returncode == 124))
    return sorted(costs, key=lambda cost: cost.wall)[runs // 2]
