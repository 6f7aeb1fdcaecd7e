"""Data-type profiling and annotation: coverage, correctness, and speed beside perf."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import inputs
import workloads
from measure import CACHE, KILN, ROOT, Row, Unavailable, measure, need, output, ratio

sys.path.append(str(ROOT / "tests"))
import perf_file  # noqa: E402
from perf_of_binary import perf_of_binary  # noqa: E402

PERF_SOURCE = Path("/usr/src/linux-source-6.12.tar.xz")
# What data-type profiling and annotation do not use.
PERF_WITHOUT = (
    "LIBPYTHON LIBPERL SLANG LIBBPF JEVENTS LIBTRACEEVENT JVMTI LIBUNWIND LIBNUMA LIBAUDIT "
    "LIBCRYPTO LIBBABELTRACE LIBPFM4 LIBLLVM AUXTRACE SDT LIBCAP SHELLCHECK LIBDEBUGINFOD"
)


def perf_with_types() -> Path:
    """perf 6.12, built once from Debian's source."""
    program = CACHE / "perf-6.12"
    if program.exists():
        return program
    need("flex", "bison", "make")
    if not PERF_SOURCE.exists():
        raise Unavailable("linux-source-6.12 is not installed")
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        parts = ["tools", "scripts", "include", "lib", "arch/x86", "arch/arm64", "Makefile"]
        members = [f"linux-source-6.12/{part}" for part in parts]
        output("nice", "tar", "-C", folder, "--strip-components=1", "-xf", PERF_SOURCE, *members)
        # Debian's 6.12.122 frees maps that are in use when it sorts by type, and crashes on all but
        # the smallest profiles. This build never frees a map.
        maps = Path(folder, "tools/perf/util/map.c")
        maps.write_text(re.sub(r"\bmap__delete\(map\);", "(void)map;", maps.read_text()))
        flags = [f"NO_{feature}=1" for feature in PERF_WITHOUT.split()]
        output("nice", "make", "-C", f"{folder}/tools/perf", "JOBS=1", "WERROR=0", *flags, "perf")
        shutil.move(f"{folder}/tools/perf/perf", program)
    return program


def coverage(name: str, binary: Path, published: str, target: float) -> Row:
    counts = json.loads(output(KILN, "types", "--json", "--binary", binary))
    total = counts["typed"] + counts["untyped"]
    kiln = f"{counts['typed']:,} of {total:,}"
    work = f"types: non-stack memory instructions with a type, {name}"
    return Row(work, kiln, published, counts["typed"] / total, at_least=target)


def bench_coverage() -> Iterator[Row]:
    workloads.python()
    yield coverage("python3.11", workloads.PYTHON, "77% on binutils (published)", 0.85)
    yield coverage("vmlinux", inputs.vmlinux(), "90% (published)", 0.92)


def traced_accesses(low: int, high: int) -> list[tuple[int, int]]:
    """Each distinct (instruction, data address) in that range, by Valgrind, as CPython starts."""
    need("valgrind")
    saved = CACHE / f"python-accesses-{workloads.PYTHON.stat().st_mtime_ns}.json"
    if not saved.exists():
        lackey = ["valgrind", "--tool=lackey", "--basic-counts=no", "--trace-mem=yes", "--log-fd=1"]
        # An instruction's line comes before those of its accesses; only the first is kept.
        pairs = "/^I/ { at = $2; next } at && !seen[at, $2]++ { print at, $2 } { at = 0 }"
        with subprocess.Popen(
            [*lackey, workloads.PYTHON, "-ISc", "pass"], stdout=subprocess.PIPE
        ) as trace:
            lines = subprocess.check_output(["awk", pairs], stdin=trace.stdout, text=True)
        rows = (
            [int(part.split(",")[0], 16) for part in line.split()]
            for line in lines.splitlines()
            if line.count(",") == 2
        )
        saved.write_text(json.dumps([row for row in rows if low <= min(row) and max(row) < high]))
    return json.loads(saved.read_text())


def confirmed(work: str, accesses: list[tuple[int, int]]) -> Row:
    fields = perf_file.IP | perf_file.TID | perf_file.ADDR
    event = perf_file.Event(sample_type=fields, flags=perf_file.PRECISE_2)
    made = perf_of_binary(workloads.PYTHON, event)
    for instruction, data in accesses:
        made.add(9, made.words(instruction, 7 << 32 | 7, data), perf_file.USER_MODE)
    check = json.loads(output(KILN, "types", "--json", made.save()))["cross_check"]
    kiln = f"{check['agreed']:,} of {check['samples']:,}"
    return Row(work, kiln, "", check["agreed"] / check["samples"], at_least=0.99)


def bench_correctness() -> Iterator[Row]:
    """Debian's CPython is not position-independent, so traced addresses are those of its file."""
    workloads.python()
    need("readelf")
    headers = output("readelf", "-lW", workloads.PYTHON).splitlines()
    loads = [line.split() for line in headers if line.lstrip().startswith("LOAD")]
    accesses = traced_accesses(int(loads[0][2], 16), int(loads[-1][2], 16) + int(loads[-1][5], 16))
    work = "types: fields that the data address confirms, in python3.11's static objects"
    yield confirmed(work, accesses)
    # An instruction that names its variable is right by construction, and one that runs often
    # hides those that do not.
    listed = json.loads(output(KILN, "types", "--json", "--list", "--binary", workloads.PYTHON))
    direct = {access["address"] for access in listed["accesses"] if access["global"]}
    once = {instruction: data for instruction, data in accesses if instruction not in direct}
    yield confirmed("types: the same through pointers only, once an instruction", [*once.items()])


def perf_recording(command: list[str], *flags: str) -> str:
    need("perf")
    plain = ["--no-bpf-event", "-e", "cpu-clock", "-F", "999", "-o", "perf.data"]
    output("perf", "record", *plain, *flags, "--", *command)
    return "perf.data"


def bench_report() -> Iterator[Row]:
    perf = perf_with_types()
    file = perf_recording(workloads.python(3))
    kiln = measure([KILN, "types", file], runs=3)
    peer = measure([perf, "report", "--stdio", "-s", "type,typeoff", "-i", file], limit=40)
    work = "types: CPython's perf.data, against perf 6.12" + ", stopped" * peer.timed_out
    yield ratio(work, kiln.wall, peer.wall, "s", 0.5)


def bench_annotate() -> Iterator[Row]:
    """Each reads its own recording with whole stacks; then Kiln reads perf's."""
    need("objdump")
    cases = [(workloads.python(3), "_PyEval_EvalFrameDefault"), (workloads.cxx(3), "main")]
    for command, function in cases:
        file = perf_recording(command, "--call-graph", "dwarf")
        output(KILN, "record", "--", *command)
        peer = measure(["perf", "annotate", "--stdio", "-i", file, function], runs=3, limit=40)
        work = f"annotate: {function} of {Path(command[0]).name}"
        for source in ("profile.kiln", file):
            kiln = measure([KILN, "annotate", function, source], runs=3)
            yield ratio(f"{work}, from {source}", kiln.wall, peer.wall, "s", 0.1)


def bench_reordering() -> Iterator[Row]:
    """The example of docs/types.md."""
    before, after = (
        measure([workloads.compiled("orders.c", "gcc", *flags)], runs=3).cpu
        for flags in ([], ["-DREORDERED"])
    )
    work = "types: the example after reordering its struct, against before"
    yield Row(work, f"{after:.3g} s", f"{before:.3g} s", after / before)
