"""Reading pprof's formats, and writing what the real pprof reads."""

import gzip
import random
import re
import struct
from pathlib import Path

import pytest
from harness import PROGRAMS, assert_share, build, folded, kiln, kiln_json, need, record, run
from protobuf import message, pprof_totals

STRINGS = ["", "samples", "count", "cpu", "nanoseconds", "/bin/app", "main", "_Z4worki", "tiny"]
STRINGS += ["app.c", "tenant", "blue", "thread", "worker", "/lib/other.so"]
S = STRINGS.index


def made_profile(*samples, types=(("samples", "count"), ("cpu", "nanoseconds"))):
    """Location 5 is main, 90 is tiny inlined into work, and 3 has no name."""
    lines = [(4, message((1, function), (2, 10))) for function in (3, 2, 1)]
    return message(
        *((1, message((1, S(name)), (2, S(unit)))) for name, unit in types),
        *((2, sample) for sample in samples),
        (3, message((1, 1), (2, 0x1000), (3, 0x2000), (5, S("/bin/app")))),
        (3, message((1, 2), (2, 0x3000), (3, 0x4000), (5, S("/lib/other.so")))),
        (4, message((1, 5), (2, 1), (3, 0x1010), lines[2])),
        (4, message((1, 90), (2, 1), (3, 0x1020), *lines[:2])),
        (4, message((1, 3), (2, 2), (3, 0x3010))),
        *((5, message((1, n), (2, S("main") + n - 1), (4, S("app.c")))) for n in (1, 2, 3)),
        *((6, text) for text in STRINGS),
    )


def label(key, value):
    return 3, message((1, S(key)), (2, S(value)))


SAMPLES = [
    message((1, [90, 5]), (2, [3, 3000]), label("tenant", "blue")),
    message((1, 3), (1, 5), (2, 2), (2, 2500), label("thread", "worker")),
]


def save(data):
    Path("input").write_bytes(data.encode() if isinstance(data, str) else data)
    return "input"


def pprof(*arguments):
    need("go")
    return run("go", "tool", "pprof", "-symbolize=none", *arguments).stdout


def real_totals(path):
    head, rows = pprof("-raw", path).split("Samples:\n")[1].split("Locations")[0].split("\n", 1)
    rows = [map(int, row.split()) for row in re.findall(r"^ *(\d[\d ]*):", rows, re.M)]
    names = [kind.rsplit("/", 1)[0] for kind in head.split()]
    return dict(zip(names, map(sum, zip(*rows, strict=True)), strict=True))


def test_protobuf_with_inline_frames_and_labels():
    path = save(gzip.compress(made_profile(*SAMPLES)))
    assert folded(path) == {"app;main;work;tiny": 3, "worker;main;[other.so]": 2}
    assert folded("--label", "tenant=blue", path).total() == 3
    assert pprof_totals(path) == {"samples": 5, "cpu": 5500}
    assert kiln_json("info", "--json", path)["samples"] == 2


@pytest.mark.parametrize(
    "data, cause",
    [
        (made_profile(*SAMPLES)[:-3], r"offset \d+: a pprof field"),
        (made_profile(message((1, [77]), (2, [1, 1]))), r"offset 12: .* a location"),
        (made_profile(message((1, [5]), (2, [1]))), r"offset 12: .* 2 values"),
        (made_profile(message((1, [5]), (2, [-1, -1]))), "negative values.*kiln diff"),
    ],
    ids=["cut", "dangling", "short", "negative"],
)
def test_damaged_protobuf(data, cause):
    assert re.search(cause, kiln("info", save(data), status=1).stderr)


def test_random_damage_never_crashes():
    generator = random.Random(3)
    for _ in range(60):
        damaged = bytearray(made_profile(*SAMPLES))
        damaged[generator.randrange(12, len(damaged))] = generator.randrange(256)
        assert kiln("report", save(damaged), status=None).returncode in (0, 1)


@pytest.mark.parametrize("word", ["<Q", ">Q", "<I", ">I"])
def test_legacy_cpu_profile_is_symbolized_from_the_same_file(word):
    program = build(PROGRAMS / "import_target.c", "-DLEAF=leaf", "-no-pie", "-O0")
    at = {n: int(a, 16) for a, n in re.findall(r"(\w+) [tT] (\w+)", run("nm", program).stdout)}
    words = [0, 3, 0, 10000, 0, 4, 3, at["leaf"], at["outer"] + 8, at["main"] + 8, 0, 1, 0]
    data = struct.pack(f"{word[0]}{len(words)}{word[1]}", *words)
    for inode, stack in [(program.stat().st_ino, "main;outer;leaf"), (1, "[prog];[prog];[prog]")]:
        maps = f"00401000-00402000 r-xp 00001000 00:00 {inode}    {program}\n"
        assert folded(save(data + maps.encode())) == {f"prog;{stack}": 4}
    assert pprof_totals("input") == {"samples": 4, "cpu": 40_000_000}


MAPS = "\nMAPPED_LIBRARIES:\n00001000-00002000 r-xp 00000000 00:00 0 /bin/app\n"
LEGACY = {
    "sampled heap": "heap profile: 3: 5120 [9: 99000] @ heap_v2/524288\n"
    f"1: 1024 [4: 4096] @ 0x1010 0x1020\n2: 4096 [5: 94904] @ 0x1030\n{MAPS}",
    "gperftools heap": "heap profile:  2:  64 [  7:  900] @ heapprofile\n"
    f"     2:  64 [  7:  900] @ 0x1010 0x1020\n{MAPS}",
    "growth": f"heap profile: 1: 64 [1: 64] @ growthz\n 1: 64 [1: 64] @ 0x1010\n{MAPS}",
    "locks": "--- contention:\ncycles/second=2000000000\nsampling period=5\n900 3 @ 0x1010\n",
    "goroutines": "goroutine profile: total 5\n4 @ 0x1010 0x1020\n\n1 @ 0x1030\n",
    "threads": "--- threadz 1 ---\n\n--- Thread 7f01 (name: main/10) stack: ---\n  0x1010 0x1020\n"
    "--- Thread 7f02 (name: io/11) stack: ---\n  [same as previous thread]\n--- Memory map: ---\n",
    "Java heap": "--- heapz 1 ---\nformat = java\nresolution = bytes\n  7048 2 @ 0x3 0x4\n\n"
    " 0x3 a.B.make (B.java:3)\n 0x4 a.B.run (B.java:9)\n",
}


@pytest.mark.parametrize("kind", LEGACY)
def test_legacy_text_has_the_totals_that_pprof_finds(kind):
    totals = pprof_totals(save(LEGACY[kind]))
    del totals["samples"]
    assert totals == real_totals("input")


def test_legacy_java_and_jemalloc_stacks():
    assert list(folded(save(LEGACY["Java heap"]))) == ["program;a.B.run;a.B.make"]
    save(f"heap_v2/1\n  t*: 2: 96 [0: 0]\n@ 0x1010\n  t*: 2: 96 [0: 0]\n  t0: 2: 96 [0: 0]\n{MAPS}")
    assert pprof_totals("input") == {"samples": 2, "inuse_objects": 2, "inuse_space": 96}


GO = """package main

import ("os"; "runtime"; "runtime/pprof")

var kept [][]byte

//go:noinline
func hoard() { kept = append(kept, make([]byte, 1<<20)) }

func main() {
	runtime.MemProfileRate = 1
	for i := 0; i < 20; i++ { hoard() }
	runtime.GC()
	for debug, name := range []string{"heap.pb.gz", "heap.txt"} {
		file, _ := os.Create(name)
		pprof.Lookup("heap").WriteTo(file, debug)
	}
}
"""


@pytest.mark.once
def test_heap_profiles_of_a_go_program():
    need("go")
    Path("heap.go").write_text(GO)
    run("go", "run", "heap.go")
    for path in "heap.pb.gz", "heap.txt":
        totals = pprof_totals(path)
        del totals["samples"]
        assert totals == real_totals(path)
        hoarded = folded("-e", "inuse_objects", "--focus", "main.hoard", path)
        assert hoarded.total() >= 20 and all("main.main;main.hoard" in stack for stack in hoarded)


def test_real_pprof_reads_an_export():
    program = build(PROGRAMS / "import_target.c", "-DLEAF=leaf")
    stacks = record(program, flags=["-e", "cpu-clock:u"])
    kiln("export", "--format", "pprof", "-o", "out.pb.gz")
    totals = real_totals("out.pb.gz")
    assert totals == pprof_totals("profile.kiln") and totals["samples"] == stacks.total()
    raw = pprof("-raw", "out.pb.gz")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    assert f" {program} {build_id} [FN][FL][LN][IN]" in raw.split("Mappings\n")[1].split("\n")[0]
    assert re.search(r"inlined \S*import_target.c:[89]\b.*\n +leaf \S*import_target.c:16", raw)
    assert "thread:[prog]" in raw and "nanoseconds" in raw
    assert folded("out.pb.gz") == stacks
    assert_share(stacks, "main;outer;leaf;inlined$", 0.8)


def test_names_that_are_not_utf8_are_made_valid():
    save(b"thread\xff;caf\xe9 2\n")
    kiln("export", "--format", "pprof", "-o", "out.pb.gz", "input")
    assert folded("out.pb.gz") == {r"thread\xff;caf\xe9": 2}
