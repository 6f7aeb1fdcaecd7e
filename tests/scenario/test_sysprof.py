"""Sysprof captures, made and read back by Sysprof's own library."""

import gzip
import re
import struct
from collections import Counter
from pathlib import Path

import pytest
from harness import PROGRAMS, build, folded, kiln, kiln_json, need, run
from protobuf import pprof_totals

STACKS = {"app;main;hot;script.js:tick;do_read_[k]": 1, "app;main;hot": 1}


@pytest.fixture
def tool():
    need("pkg-config")
    flags = run("pkg-config", "--cflags", "--libs", "sysprof-4", status=None)
    if flags.returncode:
        pytest.skip("libsysprof-4-dev is not installed")
    return build(PROGRAMS / "sysprof_capture.c", "-O0", *flags.stdout.split())


def test_samples_forks_and_allocations(tool):
    run(tool, "write", "capture")
    assert folded("capture") == STACKS | {"app;main": 1}
    assert folded("--pid", "200", "capture") == {"app;main": 1}
    assert folded("-e", "alloc_space", "capture") == {"app;main": 48}
    assert pprof_totals("capture")["alloc_space"] == 48

    data = Path("capture").read_bytes()
    Path("cut").write_bytes(data[:-150])
    assert kiln_json("info", "--json", "cut")["cut_short"]
    Path("damaged").write_bytes(data[:256] + b"\3\0" + data[258:])
    assert "offset 256" in kiln("info", "damaged", status=1).stderr


def test_bundled_symbols_outlive_the_program(tool):
    run(tool, "write", "capture", "with symbols")
    tool.unlink()
    assert folded("capture") == STACKS


def test_a_new_capture_from_a_big_endian_machine():
    def frame(kind, body):
        body += bytes(-len(body) % 8)
        return struct.pack(">HhiqB7x", 24 + len(body), 0, 5, 1, kind) + body

    symbols = struct.pack(">QQIIII32x", 0x1000, 0x1100, 5, 64, 0, 0) + b"bundled\0"
    packed = gzip.compress(symbols)
    data = b"\x5e\x97\xca\xfd\1".ljust(256, b"\0") + frame(4, b"app\0")
    data += frame(3, struct.pack(">4Q", 0x1000, 0x2000, 0, 0) + b"/lib/x.so\0@abcdef12\0")
    data += frame(2, struct.pack(">HHi2Q", 2, 0, 5, 0x1010, 0x1800))
    data += frame(13, struct.pack(">HH256s", 0x8000, len(packed), b"__symbols__.gz") + packed)
    Path("capture").write_bytes(data)
    assert folded("capture") == {"app;[x.so];bundled": 1}


def test_sysprof_reads_an_export(tool):
    stacks = {f"t{n % 3};main;{'long' * 20}{n};leaf": 1 + n % 4 for n in range(2000)}
    stacks["t0;main;read_[k]"] = 7
    Path("input").write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    kiln("export", "--format", "sysprof", "-o", "out.syscap", "input")
    expected = {re.sub(r"^t\d|_\[k\]", "", stack): 2 * count for stack, count in stacks.items()}
    assert Counter(run(tool, "read", "out.syscap").stdout.splitlines()) == expected
    assert folded("out.syscap") == stacks
