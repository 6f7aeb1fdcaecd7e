"""The agent on a cgroup of its own, and the library beside the command."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import inputs
import workloads
from measure import BUILD, KILN, ROOT, Row, Unavailable, measure, need, output, ratio
from suites.symbolize import MANY, write_addresses

sys.path += [str(ROOT / "tests"), str(ROOT / "tests/fleet")]
from cgroups import inside, own_cgroup  # noqa: E402

# How much slower than the command still counts as equal.
NOISE = 1.1


@contextlib.contextmanager
def agent(*flags: str) -> Iterator[tuple[Path, Path, dict]]:
    """Yields the cgroup, the agent's folder in /proc, and the uploads so far."""
    need("protoc")
    from stand_in import StandIn

    with own_cgroup() as cgroup, StandIn().up() as server:
        if not cgroup:
            raise Unavailable("needs root and cgroup v2")
        where = ["--cgroup", cgroup, "--server", server.url, "--spool-dir", "spool"]
        with subprocess.Popen([KILN, "agent", *where, *flags]) as process:
            try:
                yield cgroup, Path(f"/proc/{process.pid}"), server.uploads
            finally:
                process.terminate()


def megabytes(process: Path, field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", (process / "status").read_text())[0]) / 1024


def cpu_seconds(process: Path) -> float:
    """From the process's CPU clock, which is exact and counts threads that have ended."""
    return time.clock_gettime(~int(process.name) << 3 | 2)


def bench_steady() -> Iterator[Row]:
    programs = [workloads.python(47), workloads.cxx(47)]
    with agent() as (cgroup, process, uploads):
        busy = [subprocess.Popen(inside(cgroup, *p), stdout=subprocess.DEVNULL) for p in programs]
        time.sleep(16.5)
        before = cpu_seconds(process)
        time.sleep(30)
        percent = (cpu_seconds(process) - before) / 30 * 100
        peak = megabytes(process, "VmHWM")
        for program in busy:
            program.wait()
        assert len(uploads) >= 3
    work = "agent at 19 Hz, two busy CPUs"
    yield Row(f"{work}: % of one CPU", f"{percent:.2f}%", "1% allowed", percent, at_most=0.25)
    yield Row(f"{work}: memory", f"{peak:.0f} MB", "250 MB allowed", peak, at_most=100)


def bench_flat() -> Iterator[Row]:
    with agent("--interval", "0.05", "-F", "99") as (cgroup, process, uploads):
        readings = []
        for _ in range(5):
            output(*inside(cgroup, *workloads.short_processes(4000)))
            time.sleep(1)
            readings.append((megabytes(process, "RssAnon"), len(os.listdir(process / "fd"))))
    work = f"agent from 4,000 to 20,000 processes, {len(uploads)} uploads"
    (memory, files), (last_memory, last_files) = readings[0], readings[-1]
    grown = last_memory - memory
    yield Row(f"{work}: MB gained", f"{memory:.1f} to {last_memory:.1f} MB", "", grown, at_most=2)
    yield Row(
        f"{work}: files gained", f"{files} to {last_files}", "", last_files - files, at_most=2
    )


def example(name: str) -> str:
    library = BUILD / "packaging"
    link = [f"-L{library}", f"-Wl,-rpath,{library}", "-lkiln"]
    output("gcc", "-O2", f"-I{ROOT}/include", ROOT / f"examples/{name}.c", *link, "-o", name)
    return f"./{name}"


def bench_library() -> Iterator[Row]:
    binary = inputs.build_id_debug_file("/usr/bin/python3.11", "python3.11-dbg")
    write_addresses(binary, MANY)
    ours = measure([example("symbolize"), binary], "addresses", runs=5)
    command = measure([KILN, "symbolize", "-e", binary], "addresses", runs=5)
    yield ratio("library over command: 100,000 addresses", ours.wall, command.wall, "s", NOISE)
    output(KILN, "record", "-F", "9999", "--", *workloads.clang())
    ours = measure([example("call_tree"), "profile.kiln"], runs=9)
    command = measure([KILN, "report", "--tree"], runs=9)
    yield ratio("library over command: call tree of clang", ours.wall, command.wall, "s", NOISE)
