"""Folded stacks and `perf script` text as people save them, and input that is no profile."""

import gzip
import random
from collections import Counter
from pathlib import Path

import pytest
from harness import folded, kiln, kiln_json, need, run
from protobuf import pprof_totals

FOLDED = "поток 1;main;计算(int, char) 30\nпоток 1;main;read_[k] 12\nidle;poll 5\n"
FOLDED_STACKS = {"поток 1;main;计算(int, char)": 30, "поток 1;main;read_[k]": 12, "idle;poll": 5}
SCRIPT = """\
поток 1  70/71 [002] 100.000100:     250000 cpu-clock:ppp:
\tffffffff81000010 do_read.isra.0+0x10 ([kernel.kallsyms])
\t            11a0 计算+0x5 (inlined)
\t            11a0 _ZN2ns4workEi+0x20 (/opt/my app (deleted))
\t           27249 [unknown] (/lib/libc.so.6)

cc1    72 100.000200:     250000 cpu-clock:ppp:
\t             abc std::function<void (int)>::operator()+0x1 (/bin/cc1)
\t             def [unknown] ([unknown])
"""
SCRIPT_STACKS = {
    "поток 1;[libc.so.6];ns::work;计算;do_read_[k]": 1,
    "cc1;[unknown];std::function<void (int)>::operator()": 1,
}
SAVED_AS = {
    "clean": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "comments": lambda text: f"# run 3\n#\n{text}# the end; 1\n".encode(),
    "title": lambda text: f"Profile of Tuesday's run:\n\n{text}".encode(),
    "title with a number": lambda text: f"Load test 3\n\n{text}".encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "spaces for tabs": lambda text: text.expandtabs(4).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def stacks_of(data):
    Path("input").write_bytes(data.encode() if isinstance(data, str) else data)
    return folded("input")


def refusal(data):
    Path("input").write_bytes(data)
    message = kiln("info", "input", status=1).stderr
    assert "input: " in message
    return message


@pytest.mark.parametrize("way", SAVED_AS)
def test_text_as_people_save_it(way):
    assert stacks_of(SAVED_AS[way](FOLDED)) == FOLDED_STACKS
    assert stacks_of(SAVED_AS[way](SCRIPT)) == SCRIPT_STACKS


def test_script_without_times_and_with_jit_names():
    text = "V8 Worker 31912 cpu-clock: \n"
    text += "            13a80b608e0a RegExp: ?a(?:b|[ c]*) (/tmp/perf-31912.map)\n"
    text += "                   dd777 v8::Call(int, bool) (/bin/node)\n"
    assert stacks_of(text) == {"V8 Worker;v8::Call;RegExp: ?a(?:b|[ c]*)": 1}


def test_script_weights_are_periods():
    stacks_of(SCRIPT)
    assert pprof_totals("input") == {"samples": 2, "cpu-clock:ppp": 500000}
    assert folded("--pid", "70", "--cpu", "2", "input").total() == 1


def test_script_lines_that_are_no_samples_are_counted():
    text = "Warning:\nProcessed 9 events and lost 1 chunks!\n\n" + SCRIPT
    text += "\n  app  7 100.3: PERF_RECORD_LOST lost 41\n"
    text += "  app  7 [000] 100.4: sched:sched_switch: prev_comm=app prev_pid=7 ==> next_pid=0\n"
    assert stacks_of(text) == SCRIPT_STACKS
    info = kiln_json("info", "--json", "input")
    assert (info["samples"], info["lost"]) == (3, 41)
    assert "left out: 2, from line 1" in kiln("info", "input").stdout


def test_random_folded_stacks_round_trip_through_a_pipe():
    generator = random.Random(2)
    names = ["a", "b c", "x_[k]", "J.run_[j]", "[unknown]", "f<1>", "7", "é"]
    stacks = Counter()
    for _ in range(20000):
        frames = generator.choices(names, k=generator.randrange(1, 9))
        stacks[";".join([f"t{generator.randrange(3)}", *frames])] += generator.randrange(1, 2**40)
    text = "".join(f"{stack} {weight}\n" for stack, weight in stacks.items())
    exported = kiln("export", "--format", "folded", "-", input=text).stdout
    assert sorted(exported.splitlines()) == sorted(text.splitlines())


@pytest.mark.parametrize("root", ["main", "_start", "<module> (app.py:1)"])
def test_folded_stacks_without_threads_keep_their_root(root):
    assert stacks_of(f"{root};work 3\n{root};io 1\n") == {f"{root};work": 3, f"{root};io": 1}
    assert folded("--focus", "^(main|_start|<module>.*)$", "input").total() == 4


def test_a_line_of_one_field_is_a_function():
    assert stacks_of("a;b 3\na 1\n") == {"a;b": 3, "a": 1}


def test_folded_weights_with_fractions_keep_their_proportions():
    assert stacks_of("t;a 1.5\nt;b 2\nt;c 0\n") == {"t;a": 1500, "t;b": 2000}


def test_a_stack_longer_than_the_window():
    stack = "t;" + ";".join(f"function_{depth}" for depth in range(50000))
    assert stacks_of(gzip.compress(f"{stack} 2\n".encode())) == {stack: 2}


def test_cut_off_compressed_text_keeps_its_whole_lines():
    packed = gzip.compress("".join(f"t;f{n} 1000\n" for n in range(5000)).encode())
    stacks = stacks_of(packed[: len(packed) // 2])
    assert 1000 < len(stacks) < 5000 and set(stacks.values()) == {1000}
    assert kiln_json("info", "--json", "input")["cut_short"]


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "empty"),
        (gzip.compress(b""), "empty"),
        (b"Dear diary,\nnothing today.\n", 'offset 0 it has "Dear diary'),
        (b"\x7fELF\2\1\1" + bytes(99), "a program"),
        (b"t;a 1\nt;b 1,000\n", "line 2 (offset 6)"),
        (b"t;a 1\nt;b 99999999999999999999\n", "line 2"),
        (gzip.compress(b"t;a 1\n")[:-8] + b"wrongsum", "gzip data is damaged"),
        (gzip.compress(gzip.compress(gzip.compress(b"t;a 1\n"))), "more than 2 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_cause(data, cause):
    assert cause in refusal(data)


def test_a_directory_that_is_not_perfs():
    assert 'no file "data"' in kiln("info", ".", status=1).stderr


@pytest.mark.once
def test_decompression_has_a_limit():
    need("zstd")
    start = run("zstd", "-c", input=b"\x0a\x04\x08\x01\x10\x02" * 4, text=False).stdout
    zeros = run("zstd", "-c", input=bytes(1 << 24), text=False).stdout
    assert "more than the limit of 256 MB" in refusal(start + zeros * 1000)


def test_a_number_in_a_threads_name_is_no_tid():
    text = "Worker 12 \n\t 10 a\n\nWorker    12 \n\t 20 b\n\nWorker 12 26504 \n\t 30 c\n"
    assert stacks_of(text) == {"Worker 12;a": 1, "Worker;b": 1, "Worker 12;c": 1}


@pytest.mark.parametrize("fields", ["        1f2e3000", " ABI:2    AX:0x1 ", " ilen: 1 insn: c3"])
def test_fields_after_a_stack_are_neither_frames_nor_samples(fields):
    text = f"app  7 1.5: 1 cycles: \n\t 10 leaf (/a)\n\t 20 main (/a)\n{fields}\n" * 2
    assert stacks_of(text + "PERF_RECORD_FINISHED_ROUND\n") == {"app;main;leaf": 2}
    assert "left out" not in kiln("info", "input").stdout


def test_the_default_event_of_script_text_is_the_clock():
    text = "app 7 1.1: 1 page-faults:\n\t 10 a (/a)\n\napp 7 1.2: 9 cpu-clock:\n\t 20 b (/a)\n"
    assert stacks_of(text) == {"app;b": 1}


def test_samples_without_frames_in_folded_stacks():
    assert stacks_of(" 3\nt;a 5\n") == {"t;a": 5, "[unknown];[unknown]": 3}


def test_a_java_root_is_a_function():
    stacks_of("App.main;App.work 2\n")
    assert folded("--focus", "^App.main$", "input").total() == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t;a 3 5\nt;b 0 7\n", "differential"),
        ("t;a 3 0\n", "differential"),
        ("            prog  1234 \n       Worker 12  1235\r\n", "perf script"),
        ("prog 81234 \nprog 81234 \n", "perf script"),
    ],
)
def test_text_that_only_looks_folded_is_refused(text, cause):
    Path("input").write_text(text)
    assert cause in kiln("report", "input", status=1).stderr


@pytest.mark.parametrize(
    "stacks",
    [
        {"t;line 3": 5, "t;b": 7},
        {"t;pass 1": 5, "t;pass 2": 7},
        {"t;pass 1": 5, "t;pass 1;step 4": 7},
        {"t;a.c 10;b.c 20": 5},
    ],
)
def test_frames_may_end_in_numbers(stacks):
    assert stacks_of("".join(f"{stack} {weight}\n" for stack, weight in stacks.items())) == stacks


def test_a_semicolon_keeps_a_number_in_a_name():
    assert stacks_of("t;pass 1; 5\n") == {"t;pass 1": 5}


@pytest.mark.parametrize("event", ["offcpu-time", "wall-clock"])
def test_waits_count_by_their_length(event):
    text = f"app 7 1.1: 9000 {event}:\n\t 10 a (/a)\n\napp 7 1.2: 2000 {event}:\n\t 20 b (/a)\n"
    assert stacks_of(text) == {"app;a": 9, "app;b": 2}


@pytest.mark.parametrize(
    "name",
    [
        "callgrind",
        "csv",
        "firefox",
        "folded",
        "perfetto",
        "pprof",
        "script",
        "speedscope",
        "svg",
        "sysprof",
    ],
)
def test_exports_escape_bytes_that_are_not_utf8(name):
    Path("input").write_bytes(b"t\xff 7 1.1: 1000 cpu-clock:\n\t 10 caf\xe9 (/lib\xfe)\n")
    kiln("export", "--format", name, "-o", "out", "input")
    data = Path("out").read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    assert rb"caf\xe9" in data.replace(b"\\\\", b"\\")
    assert not any(bad in data for bad in ["\ufffd".encode(), b"caf\xe9", b"lib\xfe"])
