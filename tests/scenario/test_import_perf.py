"""Recordings that the real perf makes, as files and as `perf script` text."""

import gzip
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import KILN, PROGRAMS, assert_share, build, folded, kiln, kiln_json, need, run

HOT = r"main;outer;leaf(;inlined)?$"
RECORD = ["perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "999"]
DWARF = ["--call-graph", "dwarf,4096"]


def build_target(*flags, leaf="leaf"):
    return build(PROGRAMS / "import_target.c", f"-DLEAF={leaf}", *flags)


@pytest.fixture
def program():
    need("perf")
    if run(*RECORD, "-N", "-B", "-o", os.devnull, "true", status=None).returncode:
        pytest.skip("perf cannot record here")
    return build_target()


def record(program, *flags, cache=False):
    run(*RECORD, *([] if cache else ["-N"]), *flags, "-o", "perf.data", program)


def samples(path="perf.data"):
    return kiln_json("info", "--json", path)["samples"]


def perf_samples(path="perf.data"):
    return len(run("perf", "script", "-i", path, "-G", "-F", "tid").stdout.splitlines())


@pytest.mark.parametrize("flags", [[], ["-z"], ["--threads"], ["--threads", "-z"], ["-B"]], ids=str)
def test_stack_copies_are_unwound(program, flags):
    record(program, *DWARF, *flags)
    stacks = folded("perf.data")
    assert_share(stacks, r"^prog;_start;.*main;outer;leaf;inlined$", 0.8)
    assert stacks.total() == samples() == perf_samples()


def test_pipe_straight_from_perf(program):
    with subprocess.Popen([*RECORD, *DWARF, "-o", "-", program], stdout=subprocess.PIPE) as perf:
        done = run(KILN, "export", "--format", "folded", "-", stdin=perf.stdout)
    assert re.search(r"^prog;_start;.*main;outer;leaf;inlined \d+$", done.stdout, re.M)


def test_compressed_and_piped_copies_read_alike(program):
    need("zstd")
    record(program, *DWARF)
    expected, data = folded("perf.data"), Path("perf.data").read_bytes()
    Path("perf.gz").write_bytes(gzip.compress(data[:999], 1) + gzip.compress(data[999:], 1))
    run("zstd", "-q", "perf.data")
    assert folded("perf.gz") == folded("perf.data.zst") == expected
    piped = kiln("export", "--format", "folded", "-", input=data, text=False).stdout.decode()
    assert piped == kiln("export", "--format", "folded", "perf.data").stdout


def test_call_chains_of_two_events(program):
    build_target("-O0", "-fno-omit-frame-pointer")
    record(program, "-g", "-e", "page-faults/period=1/u")
    assert samples() == perf_samples()
    assert_share(folded("perf.data"), HOT, 0.8)
    faults = folded("-e", "page-faults/period=1/u", "perf.data")
    assert faults.total() == run("perf", "script", "-G").stdout.count("page-faults") > 10


def test_a_group_read_with_its_leader_counts_each_record_once(program):
    run(
        *RECORD[:4],
        "-N",
        "-e",
        "{cpu-clock,task-clock}:Su",
        "-F",
        "999",
        "-o",
        "perf.data",
        program,
    )
    stats = run("perf", "report", "--stats").stdout
    assert samples() == int(re.search(r"SAMPLE events:\s*(\d+)", stats)[1])
    assert_share(folded("-e", "task-clock", "perf.data"), "leaf", 0.8)


def test_a_killed_perf_leaves_a_file_that_opens(program):
    argv = [*RECORD, "-N", "-m", "16", *DWARF, "-o", "perf.data", program, "2000000"]
    with subprocess.Popen(argv, start_new_session=True) as perf:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and (
            not os.path.exists("perf.data") or os.path.getsize("perf.data") < 400_000
        ):
            time.sleep(0.02)
        os.killpg(perf.pid, 9)
    assert_share(folded("perf.data"), HOT, 0.7)
    assert kiln_json("info", "--json", "perf.data")["cut_short"]


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["build IDs", "no build IDs"])
@pytest.mark.parametrize("in_place", [False, True], ids=["replaced", "overwritten"])
def test_a_rebuilt_program_lends_no_names(program, flags, in_place):
    record(program, *flags)
    other = build(PROGRAMS / "import_target.c", "-DLEAF=impostor", output="other")
    if not in_place:
        program.unlink()
    program.write_bytes(other.read_bytes())
    assert_share(folded("perf.data"), r"^prog;\[prog\]$", 0.8)


@pytest.mark.parametrize("flags", [[], ["-k", "mono"], ["-D", "1"]], ids=str)
def test_a_later_copy_of_the_recording_does_not_vouch_for_the_program(program, flags):
    record(program, "-B", *flags)
    assert_share(folded("perf.data"), "leaf", 0.8)
    later = time.time() + 60 + time.monotonic() / 500
    os.utime(program, (later, later))
    os.utime("perf.data", (later + 1, later + 1))
    assert_share(folded("perf.data"), r"^prog;\[prog\]$", 0.8)


def test_a_deleted_program_is_found_in_the_cache(program):
    record(program, *DWARF, cache=True)
    program.unlink()
    assert_share(folded("perf.data"), HOT, 0.8)


def leaves(path):
    counts = Counter()
    for stack, weight in folded(path).items():
        counts[re.sub(";inlined$", "", stack).rsplit(";", 1)[-1]] += weight
    return counts


FIELDS = [
    "comm,tid,time,period,event,ip,sym,dso",
    "comm,pid,tid,cpu,misc,time,event,ip,sym,symoff,dso,srcline",
    "comm,period,event,ip,sym",
    "comm,tid,ip,sym,dso",
    "comm,tid,time,addr,ip,sym,dso",
    "ip,sym",
]


@pytest.mark.parametrize("flags", [[], DWARF], ids=["flat", "stacks"])
def test_script_text_with_any_fields(program, flags):
    named = program.rename("cc1 42")
    run(*RECORD, "-N", "--sample-cpu", "-d", *flags, "-o", "perf.data", f"./{named}", "3000")
    for fields in FIELDS:
        extras = ["--header", "--show-mmap-events", "--show-task-events"] * ("time" in fields)
        Path("text").write_text(run("perf", "script", "-F", fields, *extras).stdout)
        stacks = folded("text")
        assert stacks.total() == perf_samples(), fields
        assert leaves("text")["leaf"] == leaves("perf.data")["leaf"] > 0, fields
        if flags:
            assert_share(stacks, "main;outer;leaf;inlined$", 0.6)
        if "tid" in fields:
            assert_share(stacks, "^cc1 42;", 0.9)
