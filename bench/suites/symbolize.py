"""`kiln symbolize` beside llvm-symbolizer: speed, memory and agreement, at random addresses."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import KILN, Row, measure, need, output, ratio

PEER = "llvm-symbolizer-19"
MANY = 100_000
# Addresses, runs, and how many times the peer's speed is wanted.
SIZES = [(1, 3, 2), (1000, 3, 3), (MANY, 1, 4)]

Places = list[tuple[str, int]]


def write_addresses(binary: Path, count: int) -> None:
    """Uniform over .text, padding included."""
    text = re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", output("readelf", "-SW", binary))
    assert text
    start, size = int(text[1], 16), int(text[2], 16)
    chance = random.Random(count)
    lines = (f"{start + chance.randrange(size):#x}\n" for _ in range(count))
    Path("addresses").write_text("".join(lines))


def kiln_places(line: str) -> Places:
    frames = json.loads(line)["frames"]
    return [(frame["file"] or "??", frame["line"]) for frame in frames] or [("??", 0)]


def peer_places(answer: str) -> Places:
    places = (line.rsplit(":", 2) for line in answer.split("\n")[1::2])
    return [(file, int(line)) for file, line, _ in places]


def agree(ours: Places, theirs: Places) -> bool:
    """Where DWARF has no line, the peer takes a file's name from the symbol table."""
    return ours == theirs or (ours == [("??", 0)] and [line for _, line in theirs] == [0])


def compare(name: str, binary: Path) -> Iterator[Row]:
    need(PEER, "readelf")
    for count, runs, speed in SIZES:
        write_addresses(binary, count)
        ours = measure([KILN, "symbolize", "--json", "-e", binary], "addresses", "ours", runs)
        # The peer is faster in its plain format than in JSON.
        theirs = measure([PEER, "-e", binary], "addresses", "theirs", runs)
        work = f"symbolize {name}, {count:,} address{'es' if count > 1 else ''}"
        yield ratio(f"{work}: time", ours.wall, theirs.wall, "s", 1 / speed)
    yield ratio(f"{work}: memory", ours.memory, theirs.memory, "MB", 1 / 3)
    our_answers = map(kiln_places, Path("ours").read_text().splitlines())
    their_answers = map(peer_places, Path("theirs").read_text().strip().split("\n\n"))
    same = sum(agree(*pair) for pair in zip(our_answers, their_answers, strict=True))
    yield Row(
        f"{work}: same files, lines and depth",
        f"{same:,}",
        f"{MANY:,}",
        same / MANY,
        at_least=0.999,
    )


def bench_python() -> Iterator[Row]:
    yield from compare(
        "python3.11", inputs.build_id_debug_file("/usr/bin/python3.11", "python3.11-dbg")
    )


def bench_libc() -> Iterator[Row]:
    need("gcc")
    libc = output("gcc", "-print-file-name=libc.so.6").strip()
    yield from compare("libc", inputs.build_id_debug_file(libc, "libc6-dbg"))


def bench_cxx() -> Iterator[Row]:
    yield from compare("ceph-mgr (C++)", inputs.large_cxx_debug_file())


def bench_rust() -> Iterator[Row]:
    yield from compare("a Rust program", inputs.rust_program())


def bench_vmlinux() -> Iterator[Row]:
    yield from compare("vmlinux", inputs.vmlinux())
