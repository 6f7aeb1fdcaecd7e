"""Writes perf.data files that this machine's perf cannot: other versions, machines and tools."""

import struct
from dataclasses import dataclass
from pathlib import Path

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK = (
    1 << bit for bit in range(12)
)
REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER = (1 << bit for bit in range(12, 17))
USUAL = IP | TID | TIME | PERIOD | CALLCHAIN
KERNEL_MODE, USER_MODE = 1, 2
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
EXCLUDE_KERNEL, PRECISE_2, SAMPLE_ID_ALL = 1 << 5, 2 << 15, 1 << 18
TEXT = 0xFFFFFFFF81000000


@dataclass
class Event:
    type: int = 0
    config: int = 0
    sample_type: int = USUAL
    read_format: int = 0
    flags: int = SAMPLE_ID_ALL
    branch_type: int = 0
    id: int = 1


def padded(text, to=8):
    data = text.encode() if isinstance(text, str) else text
    return data + bytes(to - len(data) % to)


class PerfFile:
    """Collects records. Those other than samples are laid out for the first event."""

    def __init__(self, *events, order="<", attr_size=112):
        self.events = events or (Event(),)
        self.order, self.attr_size = order, attr_size
        self.records, self.features = [], {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, len(body) + 8) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.framed(kind, body, misc))

    def add_with_trailer(self, kind, body, misc=0, pid=7, tid=None, time=0):
        event = self.events[0]
        fields = {
            TID: self.pack("ii", pid, tid or pid),
            TIME: self.words(time),
            ID: self.words(event.id),
            CPU: self.words(0),
            IDENTIFIER: self.words(event.id),
        }
        if event.flags & SAMPLE_ID_ALL:
            body += b"".join(data for bit, data in fields.items() if event.sample_type & bit)
        self.add(kind, body, misc)

    def comm(self, name, pid=7, tid=None, time=0, is_exec=False):
        body = self.pack("ii", pid, tid or pid) + padded(name)
        self.add_with_trailer(3, body, is_exec << 13, pid, tid, time)

    def mmap(self, path, start, size=0x1000, offset=0, pid=7, time=0):
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + padded(path)
        self.add_with_trailer(1, body, KERNEL_MODE if pid == -1 else USER_MODE, pid, time=time)

    def mmap2(self, path, start, size=0x1000, offset=0, protection=5):
        body = self.pack("iiQQQ24xII", 7, 7, start, size, offset, protection, 2) + padded(path)
        self.add_with_trailer(10, body, USER_MODE)

    def sample(self, *chain, time=1, period=1, event=0, pid=7, tid=None, read=b"", tail=b""):
        """`chain` is innermost first. `tail` is the fields that follow it."""
        event = self.events[event]
        in_kernel = chain[0] == IN_KERNEL
        fields = {
            IDENTIFIER: self.words(event.id),
            IP: self.words(chain[chain[0] >= IN_USER]),
            TID: self.pack("ii", pid, tid or pid),
            TIME: self.words(time),
            ID: self.words(event.id),
            CPU: self.pack("II", 3, 0),
            PERIOD: self.words(period),
            READ: read,
            CALLCHAIN: self.words(len(chain), *chain),
        }
        body = b"".join(data for bit, data in fields.items() if event.sample_type & bit)
        self.add(9, body + tail, KERNEL_MODE if in_kernel else USER_MODE)

    def attr(self, event):
        flags = event.flags.to_bytes(8, "little")
        if self.order == ">":
            # Bit-fields are allocated from the top, the two bits of precise_ip among them.
            bits = f"{event.flags:064b}"[::-1]
            flags = int(bits[:15] + bits[16] + bits[15] + bits[17:], 2).to_bytes(8, "big")
        head = self.pack("IIQQ", event.type, self.attr_size, event.config, 1000)
        head += self.words(event.sample_type, event.read_format) + flags
        return (head + bytes(24) + self.words(event.branch_type) + bytes(200))[: self.attr_size]

    def as_pipe(self):
        head = [self.framed(64, self.attr(e) + self.words(e.id)) for e in self.events]
        head += [self.framed(80, self.words(n) + data) for n, data in self.features.items()]
        return self.words(0x32454C4946524550, 16) + b"".join(head + self.records)

    def as_file(self):
        ids = self.words(*(event.id for event in self.events))
        table = b"".join(
            self.attr(event) + self.words(104 + 8 * n, 8) for n, event in enumerate(self.events)
        )
        data, start = b"".join(self.records), 104 + len(ids) + len(table)
        at, sections = start + len(data) + 16 * len(self.features), b""
        features = dict(sorted(self.features.items()))
        for feature in features.values():
            sections += self.words(at, len(feature))
            at += len(feature)
        bits = sum(1 << number for number in features)
        header = self.words(0x32454C4946524550, 104, self.attr_size + 16, 104 + len(ids))
        header += self.words(len(table), start, len(data), 0, 0)
        header += self.words(*(bits >> shift & 2**64 - 1 for shift in range(0, 256, 64)))
        return header + ids + table + data + sections + b"".join(features.values())

    def save(self, pipe=False, name="perf.data"):
        Path(name).write_bytes(self.as_pipe() if pipe else self.as_file())
        return name
