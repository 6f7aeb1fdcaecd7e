"""Reports and exports beside the best peer for each, and how often `kiln diff` is right."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import workloads
from measure import CACHE, KILN, Argv, Row, measure, need, output, ratio
from suites import imports

PAIRS = 20
PHASES = ["multiply", "divide", "chase", "shuffle", "roots", "checksum"]


def usual_recording() -> Path:
    """Five seconds of the C++ workload at 999 Hz: a tenth of the large one."""
    need("perf")
    path = CACHE / "reports-dwarf.data"
    if not imports.is_usable(path):
        flags = ["-F", "999", "--call-graph", "dwarf", "-o", "new.data"]
        output(*imports.RECORD, *flags, *workloads.cxx(5))
        shutil.move("new.data", path)
    return path


def recordings() -> Iterator[tuple[str, Path]]:
    for path in (usual_recording(), imports.dwarf_recording()):
        yield f"{imports.samples_in(path):,} samples", path


def compare(work: str, ours: Argv, peer: Argv, at_most: float = 1 / 2) -> Row:
    kiln, other = measure([KILN, *ours], runs=5), measure(peer)
    return ratio(work, kiln.wall, other.wall, "s", at_most)


def bench_beside_perf() -> Iterator[Row]:
    """Both read one perf.data. Kiln finds the inline frames too."""
    need("samply")
    for size, path in recordings():
        perf = [*imports.REPORT, path]
        pairs: list[tuple[list[str], str, Argv]] = [
            (["report", "--tree"], "perf report", [*perf, "-g", "caller"]),
            (
                ["export", "--format", "folded"],
                "perf report -g folded",
                [*perf, "--no-children", "-g", "folded,0"],
            ),
            (
                ["export", "--format", "firefox"],
                "samply import",
                ["samply", "import", "--save-only", "-o", "out.json", path],
            ),
        ]
        for ours, name, peer in pairs:
            yield compare(f"{size}: `{' '.join(ours)}`, against `{name}`", [*ours, path], peer)


def bench_script() -> Iterator[Row]:
    """The imports suite has the large recording's row."""
    path = usual_recording()
    work = f"{imports.samples_in(path):,} samples: `export --format script`, against `perf script`"
    yield compare(
        work, ["export", "--format", "script", path], ["perf", "script", "-i", path], 1 / 20
    )


def bench_beside_pprof() -> Iterator[Row]:
    """Each reads its own format, with the same samples and names."""
    need("go")
    pprof = output("go", "tool", "-n", "pprof").strip()
    for size, path in recordings():
        output(KILN, "export", "-o", "a.kiln", path)
        output(KILN, "export", "-o", "a.pb.gz", path)
        pairs = [
            (["report", "a.kiln"], ["-top"]),
            (["report", "--callers", "malloc", "a.kiln"], ["-peek", "^malloc$"]),
            (["export", "--format", "callgrind", "a.kiln"], ["-callgrind"]),
            (["merge", "a.kiln", "a.kiln"], ["-proto", "a.pb.gz"]),
            (["diff", "a.kiln", "a.kiln"], ["-top", "-diff_base", "a.pb.gz"]),
        ]
        for ours, theirs in pairs:
            words = " ".join(word for word in ours if word != "a.kiln")
            peer = [pprof, "-symbolize=none", "-output=out", *theirs, "a.pb.gz"]
            yield compare(f"{size}: `{words}`, against `pprof {theirs[0]}`", ours, peer)


def flagged(before: str, after: str) -> list[str]:
    functions = json.loads(output(KILN, "diff", "--json", before, after))["functions"]
    return [function["name"] for function in functions if function["significant"]]


def record(path: str, command: Argv) -> str:
    output(KILN, "record", "-o", path, "--", *command)
    return path


def false_alarms(work: str, count: int) -> Row:
    title = f"`diff`: pairs of equal runs of {work} in which a function is flagged"
    return Row(title, f"{count} of {PAIRS}", "", count, at_most=1)


def bench_diff() -> Iterator[Row]:
    """Each function takes 200 samples or more. Each run is compared with the next."""
    command: Argv = [workloads.compiled("phases.c", "gcc", "-fno-math-errno"), "20"]
    alarms, wrong = 0, []
    before = record("0.kiln", command)
    for pair in range(PAIRS):
        slower = pair % len(PHASES)
        found = flagged(before, record("slower.kiln", [*command, str(slower)]))
        if found != [PHASES[slower]]:
            wrong.append(f"{' and '.join(found) or 'nothing'} for {PHASES[slower]}")
        same = record(f"{pair + 1}.kiln", command)
        alarms += bool(flagged(before, same))
        before = same
    yield false_alarms("six C functions", alarms)
    title = "`diff`: pairs in which the function made 50% slower is flagged, and no other"
    right = PAIRS - len(wrong)
    yield Row(title, "; ".join([f"{right} of {PAIRS}", *wrong]), "", right, at_least=PAIRS)


def bench_diff_python() -> Iterator[Row]:
    """Hundreds of light functions. Each run is compared with the next."""
    runs = [record(f"{run}.kiln", workloads.python(1)) for run in range(PAIRS + 1)]
    yield false_alarms("CPython", sum(bool(flagged(*runs[i : i + 2])) for i in range(PAIRS)))
