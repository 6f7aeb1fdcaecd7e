"""Reading perf's files, beside perf itself and samply."""

import json
import os
import struct
from collections.abc import Iterator
from pathlib import Path

import workloads
from measure import CACHE, KILN, Row, measure, need, output, ratio

DWARF_SAMPLES = 50_000
FRAME_POINTER_SAMPLES = 5_000_000
EXIT, UNTHROTTLE, SAMPLE, FINISHED_ROUND = 4, 6, 9, 68
RECORD = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u"]
REPORT = ["perf", "report", "--stdio", "--no-inline", "-i"]


def samples_in(path: Path) -> int:
    return int(json.loads(output(KILN, "info", "--json", path))["samples"])


def is_usable(path: Path) -> bool:
    """A recording is stale once the program that it is of has changed."""
    if not path.exists():
        return False
    return bool(json.loads(output(KILN, "info", "--json", path))["modules"][0]["symbol_source"])


def dwarf_recording() -> Path:
    """The C++ workload with perf's default stack copies of 8 KB."""
    need("perf")
    path, command = CACHE / "imports-dwarf.data", workloads.cxx(DWARF_SAMPLES / 4999)
    if not is_usable(path):
        flags = ["-F", "4999", "-m", "32M", "--call-graph", "dwarf"]
        output(*RECORD, *flags, "-o", f"{path}.new", *command)
        os.rename(f"{path}.new", path)
    return path


def repeat(source: Path, target: Path, wanted: int) -> None:
    """Copies a recording with its samples played again, later each time, until it has enough."""
    data = source.read_bytes()
    start, size = struct.unpack_from("<QQ", data, 40)
    played, times, at = bytearray(), [], start
    while at < start + size:
        kind, _, length = struct.unpack_from("<IHH", data, at)
        if kind == SAMPLE:
            times.append((len(played) + 24) // 8)
        if kind in (SAMPLE, FINISHED_ROUND):
            played += data[at : at + length]
        at += length
    words = memoryview(played).cast("Q")
    span = max(words[at] for at in times) - min(words[at] for at in times) + 1
    repeats = -(-wanted // len(times)) - 1
    added = repeats * len(played)
    # The table of features follows the records and holds offsets in the file.
    features = bytearray(data[start + size :])
    for entry in range(int.from_bytes(data[72:104], "little").bit_count()):
        offset = struct.unpack_from("<Q", features, 16 * entry)[0]
        struct.pack_into("<Q", features, 16 * entry, offset + added)
    head = bytearray(data[: start + size])
    struct.pack_into("<Q", head, 48, size + added)
    # A thread that has exited has no maps any more, so its exit becomes a record without meaning.
    at = start
    while at < len(head):
        kind, _, length = struct.unpack_from("<IHH", head, at)
        if kind == EXIT:
            struct.pack_into("<I", head, at, UNTHROTTLE)
        at += length
    with open(target, "wb") as file:
        file.write(head)
        for _ in range(repeats):
            for at in times:
                words[at] += span
            file.write(played)
        file.write(features)


def frame_pointer_recording() -> Path:
    """200,000 real samples of the C++ workload, repeated: recording them all takes ten minutes."""
    need("perf")
    path = CACHE / "imports-frame-pointers.data"
    program = workloads.compiled("templates.cpp", "g++", "-std=c++20", "-fno-omit-frame-pointer")
    if not is_usable(path):
        output(*RECORD, "-F", "20000", "-g", "-o", "short.data", program, "10")
        repeat(Path("short.data"), Path(f"{path}.new"), FRAME_POINTER_SAMPLES)
        os.rename(f"{path}.new", path)
    return path


def bench_dwarf() -> Iterator[Row]:
    need("samply")
    path = dwarf_recording()
    work = f"DWARF perf.data of {samples_in(path):,} samples"
    kiln = measure([KILN, "report", path], runs=5)
    samply = measure(["samply", "import", "--save-only", "-o", "profile.json", path], runs=3)
    yield ratio(f"{work}: `report`, against `samply import`", kiln.wall, samply.wall, "s", 1 / 2)
    perf = measure([*REPORT, path])
    yield ratio(
        f"{work}: memory, against `perf report --no-inline`", kiln.memory, perf.memory, "MB", 1 / 4
    )


def bench_script() -> Iterator[Row]:
    path = dwarf_recording()
    kiln = measure([KILN, "export", "--format", "script", path], runs=3)
    perf = measure(["perf", "script", "-i", path])
    work = f"DWARF perf.data of {samples_in(path):,} samples: `export --format script`"
    cut = ", which was cut off" * perf.timed_out
    yield ratio(f"{work}, against `perf script`{cut}", kiln.wall, perf.wall, "s", 1 / 20)


def bench_frame_pointers() -> Iterator[Row]:
    path = frame_pointer_recording()
    kiln = measure([KILN, "report", path], runs=3)
    perf = measure([*REPORT, path])
    work = f"Frame-pointer perf.data of {samples_in(path):,} samples: `report`"
    yield ratio(f"{work}, against `perf report --no-inline`", kiln.wall, perf.wall, "s", 1 / 10)


def bench_pprof() -> Iterator[Row]:
    need("go")
    output(KILN, "export", "--format", "pprof", "-o", "cpu.pb.gz", frame_pointer_recording())
    pprof = Path(output("go", "env", "GOTOOLDIR").strip()) / "pprof"
    command: list[str | Path] = [pprof] if pprof.exists() else ["go", "tool", "pprof"]
    kiln = measure([KILN, "report", "cpu.pb.gz"], runs=5)
    peer = measure([*command, "-symbolize=none", "-top", "cpu.pb.gz"], runs=5)
    work = f"pprof profile of {samples_in(Path('cpu.pb.gz')):,} stacks: `report`"
    yield ratio(f"{work}, against `pprof -top`", kiln.wall, peer.wall, "s", 1 / 2)
