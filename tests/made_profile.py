"""Writes a .kiln file with chosen contents, going by docs/file-format.md alone."""

import ctypes
import struct
from pathlib import Path
from typing import NamedTuple

RUNNING, RUNNABLE, BLOCKED = range(3)
START = 5_000_000_000
KERNEL = "[kernel.kallsyms]"


class Frame(NamedTuple):
    name: str
    line: int = 0
    file: str = ""
    module: str = "/bin/app"
    inlined: bool = False


def numbers(values):
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return out


def encode_column(mark, values, first):
    if mark == "d":
        steps = (b - a for a, b in zip([0, *values], values, strict=False))
        return numbers(2 * step if step >= 0 else -2 * step - 1 for step in steps)
    if mark == "<":
        return numbers(row - value if value else 0 for row, value in enumerate(values, first))
    return numbers(value + 1 for value in values) if mark == ">" else numbers(values)


def section(tag, first, marks, rows):
    """`marks` has a letter for each column: n as it is, d difference, > id, < earlier row."""
    columns = zip(marks, zip(*rows, strict=True), strict=True) if rows else []
    body = b"".join(encode_column(mark, values, first) for mark, values in columns)
    return numbers([tag, first, len(rows), len(marks)]) + body if rows else b""


def chunk(payload):
    zstd, xxhash = ctypes.CDLL("libzstd.so.1"), ctypes.CDLL("libxxhash.so.0")
    size = ctypes.c_size_t
    zstd.ZSTD_compress.restype, xxhash.XXH3_64bits.restype = size, ctypes.c_uint64
    room = ctypes.create_string_buffer(2 * len(payload) + 1024)
    length = zstd.ZSTD_compress(room, size(len(room)), bytes(payload), size(len(payload)), 3)
    packed = room.raw[:length]
    head = struct.pack("<IIQ", length, len(payload), xxhash.XXH3_64bits(packed, size(length)))
    return head + struct.pack("<I", xxhash.XXH3_64bits(head, size(16)) & 0xFFFFFFFF) + packed


class Table(dict):
    """Numbers its rows in order of first use."""

    def __init__(self, first):
        self.first = first

    def __missing__(self, row):
        self[row] = self.first + len(self)
        return self[row]


class MadeProfile:
    def __init__(self, command="app --fast", lost=0):
        self.command, self.lost = command, lost
        self.strings, self.functions, self.frames = Table(3), Table(3), Table(3)
        self.modules, self.stacks, self.threads = Table(1), Table(1), Table(1)
        self.locations, self.events = Table(2), Table(0)
        self.samples = []

    def string(self, text):
        return self.strings[text] if text else 0

    def stack(self, frames, parent=0):
        """The id of a stack, given from its root. A frame may be just a name."""
        frames = [Frame(frame) if isinstance(frame, str) else frame for frame in frames]
        caller = 0
        for frame, below in zip(frames, [*frames[1:], Frame("")], strict=False):
            module, file = self.modules[frame.module], self.string(frame.file)
            flags = 2 if frame.module == KERNEL else 0
            function = self.functions[module, self.string(frame.name), 0, 0, file, 0, flags]
            caller = self.frames[caller, function, file, frame.line]
            if not below.inlined:
                parent = self.stacks[parent, self.locations[module, caller]]
                caller = 0
        return parent

    def add(self, stack, time, weight=1_000_000, thread=("app", 10), event="cpu-clock", state=0):
        """`time` counts from the start. The events "cpu-clock" and "wall" weigh nanoseconds."""
        stack = stack if isinstance(stack, int) else self.stack(stack)
        row = (START + time, weight, self.threads[thread], stack, self.events[event], 0, state)
        self.samples.append(row)

    def write(self, path="profile.kiln"):
        text = self.string
        events = [
            (text(name), text("nanoseconds" if name in ("cpu-clock", "wall") else "count"))
            + (8 if name == "wall" else 0, 0, 0)
            for name in self.events
        ]
        modules = [
            (text(path), text(Path(path).name), 0, 4 if path == KERNEL else 1, *[0] * 7, 6, 0, 0)
            for path in self.modules
        ]
        threads = [(1, tid, text(name), 0, 0) for name, tid in self.threads]
        end = max((row[0] + 1 for row in self.samples), default=START)
        info = (text(self.command), 0, 0, 0, 0, 0, 2, 0, START, end, 0, self.lost, 0, 0, 0)
        sections = [
            section(3, 0, ">>nnn", events),
            section(4, 1, ">>" + "n" * 10 + ">>", modules),
            section(5, 3, ">>>>>nn", self.functions),
            section(6, 3, "<>>d", self.frames),
            section(7, 2, "d>d", [(frame, module, 0) for module, frame in self.locations]),
            section(8, 2, ">n", [(frame, 0) for _, frame in self.locations]),
            section(9, 1, "<>", self.stacks),
            section(10, 1, "d><>d", [(10, text("app"), 0, 0, START)]),
            section(11, 1, ">d>>>", threads),
            section(14, 0, ">" * 6 + "n" * 9, [info]),
            section(15, 0, "dd>>ndn", self.samples),
        ]
        strings = b"".join(s.encode(errors="surrogateescape") + b"\0" for s in self.strings)
        payload = numbers([1, 3, len(self.strings)]) + strings + b"".join(sections) + b"\0\0\0"
        Path(path).write_bytes(b"KILNPROF" + struct.pack("<I", 1) + chunk(payload))
        return Path(path)
