"""kiln annotate, against the source and against objdump."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import build, kiln, kiln_json, need, run
from perf_file import Event
from perf_of_binary import perf_of_binary

SOURCE = """#include "work.h"
struct stats { long pad, calls; } stats;
NOINLINE void callee(void) { WORK(60); }
INLINE void inner(void) {
\tWORK(120); /* hot */
}
NOINLINE void outer(void) {
\tstats.calls++;
\tinner();
\tcallee();
\tBARRIER();
}
int main(void) { outer(); }
"""


@pytest.fixture
def recorded():
    kiln("record", "--", build(SOURCE))


def test_lines_instructions_and_names(recorded):
    found = kiln_json("annotate", "--json", "outer")
    lines = {row["line"]: row for row in found["lines"]}
    assert lines[9]["samples"] > 0.9 * found["samples"] > 20
    assert 0.2 < lines[10]["call_weight"] / lines[9]["weight"] < 1
    [body] = found["bodies"]
    assert sum(row["samples"] for row in body["instructions"]) == found["samples"]
    hottest = max(body["instructions"], key=lambda row: row["samples"])
    assert [(f["function"], f["line"]) for f in hottest["frames"]] == [("inner", 5), ("outer", 9)]

    text = kiln("annotate", "outer", env={**os.environ, "LC_ALL": "C"}).stdout
    assert re.search(r"\d%  +9 +inner\(\);", text)
    assert re.search(r"inner prog.c:5 +WORK\(120\)", text)
    assert re.search(r",> .*\n(.*\| .*\n)+.*`- ", text)
    assert re.search(r"stats\.calls <stats>", text) and "<callee>" in text
    assert "newer" not in text

    inlined = kiln_json("annotate", "--json", "inner")
    assert [(b["symbol"], b["inlined"]) for b in inlined["bodies"]] == [("outer", True)]
    assert len(inlined["bodies"][0]["instructions"]) < len(body["instructions"])
    assert kiln_json("annotate", "--json") == inlined
    assert "outer" in kiln("annotate", "outre", status=1).stderr
    assert "WORK" not in kiln("annotate", "--no-source", "outer").stdout
    assert "Address" not in kiln("annotate", "--no-asm", "outer").stdout


def test_sources_that_moved_or_changed(recorded):
    Path("moved").mkdir()
    shutil.move("prog.c", "moved")
    assert "Cannot read it: No such file" in kiln("annotate", "inner").stdout
    mapping = ["--source-map", f"{Path.cwd()}x=/", "--source-map", f"{Path.cwd()}/=moved"]
    plain = kiln("annotate", "inner", *mapping).stdout
    assert "/* hot */" in plain

    source, made = Path("moved/prog.c"), Path("prog").stat().st_mtime
    for line_end in ("\r\n", "\r"):
        source.write_bytes(("\ufeff" + SOURCE.replace("\n", line_end)).encode())
        os.utime(source, (made, made))
        assert kiln("annotate", "inner", *mapping).stdout == plain
    os.utime(source, (made + 5, made + 5))
    assert "newer than the binary" in kiln("annotate", "inner", *mapping).stdout

    source.write_text(SOURCE, encoding="utf-16")
    assert "UTF-16" in kiln("annotate", "inner", *mapping).stdout
    os.truncate(source, 65 << 20)
    assert "larger than" in kiln("annotate", "inner", *mapping).stdout
    os.mkfifo("prog.c")
    assert "not a regular file" in kiln("annotate", "inner").stdout
    assert "FROM=TO" in kiln("annotate", "--source-map", "moved", status=2).stderr


def test_a_rebuilt_binary_is_refused(recorded):
    build(SOURCE.replace("120", "121"))
    assert "no longer has the build ID" in kiln("annotate", "outer", status=1).stderr


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_instructions_and_jumps_are_objdumps(compiler):
    need("llvm-objdump-19")
    program = build(SOURCE, "-no-pie", compiler=compiler)
    listing = run("llvm-objdump-19", "--disassemble-symbols=outer", program).stdout
    rows = [(int(a, 16), rest) for a, rest in re.findall(r"^ +(\w+):(.*)", listing, re.M)]
    made = perf_of_binary(program, Event(type=1))
    made.sample(rows[2][0])
    [body] = kiln_json("annotate", "--json", "outer", made.save())["bodies"]
    found = body["instructions"]
    assert [row["address"] for row in found] == [address for address, _ in rows[: len(found)]]
    assert found[-1]["text"] == "ret" and found[2]["samples"] == 1
    jumps = {a: int(m[1], 16) for a, rest in rows if (m := re.search(r"0x(\w+) <outer\+", rest))}
    assert {row["address"]: row["jump"] for row in found if "jump" in row} == jumps != {}
    assert {row["symbol"] for row in found if "symbol" in row} == {"stats", "callee"}
    assert {row["field"] for row in found if "field" in row} == {"stats.calls"}
