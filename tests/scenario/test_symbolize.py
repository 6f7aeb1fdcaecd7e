"""The commands: `kiln symbolize`, its --update, kiln-addr2line, and debuginfod."""

import json
import os
import pty
import random
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, KILN, assert_share, build, folded, kiln, kiln_json, need, record, run
from symbolizing import (
    AT_MARK,
    SOURCES,
    addresses_in,
    answers,
    build_id_path,
    compile_inlines,
    frames,
    section,
    strip_into,
    symbols,
)

ADDR2LINE = BUILD / "kiln-addr2line"
BUSY = """#include "work.h"
INLINE void inner(void) { WORK(150); }
NOINLINE void host(void) { inner(); }
int main(void) { host(); return 0; }
"""


def test_text_answers():
    compile_inlines()
    known = symbols("prog")
    code, data = known["mark"], known["sink"] + 2
    text = kiln("symbolize", "-e", "prog", f"{code:016x}", hex(data), "0x7fffffff").stdout
    first, second, third, _ = text.split("\n\n")
    head, *rest = first.splitlines()
    assert head == f"{code:#x} host+{code - known['host']:#x}"
    for line, (function, file, number) in zip(rest, AT_MARK, strict=True):
        assert line.startswith(f"    {function} at /")
        assert f"/{file}:{number}:" in line
        assert line.endswith("(inlined)") == (function != "host")
    assert (second, third) == (f"{data:#x} sink+0x2", "0x7fffffff ??")


def test_names_become_addresses():
    source = """namespace n { int table[9]; int f(int) { return 1; } int f(char) { return 2; } }
        extern "C" int add() { return 3; }
        int main() {}"""
    build(source, compiler="g++", suffix=".cpp")
    known = symbols("prog")
    wanted = {
        "main+0x2": [known["main"] + 2],
        "add": [known["add"]],
        "n::table+16": [known["_ZN1n5tableE"] + 16],
        "n::f": sorted([known["_ZN1n1fEi"], known["_ZN1n1fEc"]]),
        "n::f(char)": [known["_ZN1n1fEc"]],
        "_ZN1n1fEi": [known["_ZN1n1fEi"]],
        "missing": [],
    }
    done = kiln("symbolize", "--json", "-e", "prog", *wanted, status=1)
    found = map(json.loads, done.stdout.splitlines())
    assert {answer["name"]: answer["addresses"] for answer in found} == wanted
    assert "neither a hexadecimal address nor a symbol of prog" in done.stderr


def test_input_as_people_save_it():
    compile_inlines()
    command = ["symbolize", "-e", "prog"]
    plain = kiln(*command, input="main\nhost\n").stdout
    for text in "\ufeffmain\r\nhost\r\n", "\n main\t\n\nhost", "main\rhost\r":
        assert kiln(*command, input=text).stdout == plain
    assert b"UTF-16" in kiln(*command, input="main".encode("utf-16"), text=False, status=1).stderr
    assert "line of more than" in kiln(*command, input="1" * 10**6, status=1).stderr


def test_many_addresses_keep_their_order():
    compile_inlines()
    every = addresses_in("prog")
    single = dict(zip(every, answers("prog", every), strict=True))
    shuffled = random.Random(1).choices(every, k=40_000)
    assert answers("prog", shuffled) == [single[address] for address in shuffled]


@pytest.mark.parametrize("change", ["truncate", "overwrite"])
def test_answers_each_line_at_once_and_notices_a_changed_file(change):
    compile_inlines("gcc", "-O1", output="other")
    compile_inlines()
    second = symbols("prog")["second"]
    command = [KILN, "symbolize", "--json", "-e", "prog"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as child:
        for name in "main", "host":
            print(name, file=child.stdin, flush=True)
            assert json.loads(child.stdout.readline())["symbol"] == name
        Path("prog").write_bytes(Path("other").read_bytes() if change == "overwrite" else b"")
        output, errors = child.communicate(f"{second:#x}\n", timeout=60)
    assert (child.returncode, output) == (1, "")
    assert "changed while it was in use" in errors


def test_bad_files_and_usage():
    os.mkfifo("fifo")
    Path("text").write_text("not a program")
    Path("short").write_bytes(KILN.read_bytes()[:40])
    causes = {
        "absent": "No such file",
        "fifo": "not a regular file",
        "text": "not an ELF file",
        "short": "cut short",
    }
    for path, cause in causes.items():
        errors = kiln("symbolize", "-e", path, "0x10", status=1).stderr
        assert path in errors and cause in errors
    kiln("symbolize", "0x10", status=2)


@pytest.mark.parametrize("odd", ['"', "\\", "\x1b[2J", "\n", "</script>"])
def test_names_stay_text(odd):
    build("int main(void) { return 0; }", "-g0")
    main, name = symbols("prog")["main"], f"a_name_of_some_length{odd}"
    run("objcopy", "--redefine-sym", f"main={name}", "prog")
    assert frames("prog", main)[0][0] == name
    assert "</" not in kiln("symbolize", "--json", "-e", "prog", hex(main)).stdout
    text = kiln("symbolize", "-e", "prog", hex(main)).stdout
    assert "\x1b" not in text and text.count("\n") == 3


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_damage_costs_only_its_unit(compiler):
    compile_inlines(compiler)
    known, start = symbols("prog"), section("prog", ".debug_info")[1]
    wanted = frames("prog", known["second"])
    assert wanted[0][1]
    # A length past the end, a wrong length, the version, and entries.
    for at, damage in (0, b"\x7f" * 4), (0, b"\x40\0"), (4, b"\x7f"), (12, b"\x7f" * 40):
        data = bytearray(Path("prog").read_bytes())
        data[start + at : start + at + len(damage)] = damage
        Path("damaged").write_bytes(data)
        assert frames("damaged", known["second"]) == wanted
        assert frames("damaged", known["mark"])[-1][0] == "host"


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_random_damage_never_crashes(compiler):
    build(SOURCES / "names.cpp", compiler=compiler)
    whole, chance = Path("prog").read_bytes(), random.Random(7)
    questions = "".join(f"{address:#x}\n" for address in addresses_in("prog"))
    debug_start = section("prog", ".debug_info")[1]
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(chance.choice([1, 8, 64])):
            data[chance.randrange(debug_start, len(data))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        Path("damaged").write_bytes(data)
        done = kiln("symbolize", "--json", "-e", "damaged", input=questions, timeout=30)
        assert len(done.stdout.splitlines()) == questions.count("\n")


def test_addr2line_prints_what_gnu_addr2line_does():
    need("addr2line")
    source = """namespace n { volatile int sink;
        inline void inner(int by) { sink = by; }
        __attribute__((noipa)) void host(int by) { inner(by); sink = 2; } }
        int main() { n::host(1); }"""
    build(source, "-gdwarf-4", compiler="g++", suffix=".cpp")
    known = symbols("prog")
    lines = f"{known['_ZN1n4hostEi']:x}\n,\n{known['main']:#x}\n7fffffff\n{known['_start']:x}\n"
    for flags in [], ["-f"], ["-afi"], ["-fipsa"], ["-Cfi"], ["-ip"]:
        ours, theirs = (run(p, "-e", "prog", *flags, input=lines) for p in (ADDR2LINE, "addr2line"))
        assert ours.stdout == theirs.stdout


@pytest.mark.once
def test_perf_report_drives_addr2line(monkeypatch):
    need("perf")
    build(BUSY)
    options = ["-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "200", "--call-graph", "dwarf"]
    if run("perf", "record", *options, "-o", "perf.data", "./prog", status=None).returncode:
        pytest.skip("perf cannot record here")
    Path("bin").mkdir()
    Path("bin/addr2line").write_text(f'#!/bin/sh\ntouch used\nexec {ADDR2LINE} "$@"\n')
    Path("bin/addr2line").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")
    report = run(
        "perf", "report", "-i", "perf.data", "--stdio", "--inline", "-s", "sym,srcline"
    ).stdout
    if not Path("used").exists():
        pytest.skip("this perf does not call addr2line")
    assert "inner (inlined)" in report
    assert "prog.c:2" in report


def test_update_fills_in_a_profile():
    build(BUSY)
    debug_file = build_id_path("debug")
    strip_into(debug_file)
    before = record("./prog")
    assert_share(before, r";prog\+0x\w+(;|$)", 0.5)
    assert "still no symbols for" in kiln("symbolize", "--update").stderr
    assert folded() == before

    os.unlink("prog")
    kiln("symbolize", "--update", "profile.kiln", "--debug-dir", "debug")
    shutil.rmtree("debug")
    assert_share(folded(), ";host;inner(;|$)", 0.5)
    assert folded().total() == before.total()
    assert os.stat("profile.kiln").st_mode & 0o777 == 0o600


def test_update_does_not_replace_another_tools_file():
    Path("stacks.txt").write_text("main;work 3\n")
    assert "give -o" in kiln("symbolize", "--update", "stacks.txt", status=2).stderr
    kiln("symbolize", "--update", "stacks.txt", "-o", "out.kiln")
    assert kiln_json("info", "--json", "out.kiln")["samples"] > 0


@pytest.mark.parametrize("note", ["none", "sha1"])
def test_program_overwritten_during_recording_keeps_its_names(note):
    build(BUSY, f"-Wl,--build-id={note}")
    build(BUSY.replace("host", "next"), f"-Wl,--build-id={note}", output="other")
    stacks = record("sh", "-c", "./prog; sleep 0.3; cat other > prog; ./prog")
    assert_share(stacks, ";host;inner", 0.25)
    assert_share(stacks, ";next;inner", 0.25)


def test_large_new_program_overwritten_during_recording_keeps_its_names():
    build(BUSY + "\nconst char ballast[6 << 20] = {1};")
    stacks = record("sh", "-c", "./prog; cp /bin/true prog")
    assert_share(stacks, ";host;inner", 0.5)


def test_debug_file_that_only_a_container_has():
    need("unshare")
    if run("unshare", "-Urm", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    build(BUSY.replace("return 0", "return usleep(300000)"), "-include", "unistd.h")
    strip_into("linked.dbg")
    run("objcopy", "--add-gnu-debuglink=linked.dbg", "prog")
    enter = "mkdir box && mount -t tmpfs none box && mv prog linked.dbg box && exec box/prog"
    assert_share(record("unshare", "-Urm", "sh", "-c", enter), ";host;inner", 0.5)


def stripped_program():
    Path("served").mkdir()
    compile_inlines(output="served/prog")
    run("strip", "served/prog", "-o", "prog")
    return hex(symbols("served/prog")["mark"])


def skip_without_client(errors):
    if "built without debuginfod" in errors:
        pytest.skip("built without debuginfod")


# The server listens on every interface, so it gets a network that has only loopback.
WITH_SERVER = """
ip link set lo up
debuginfod -F -d :memory: -p 8002 served >server.log 2>&1 &
trap 'kill $!' EXIT
export DEBUGINFOD_URLS=http://127.0.0.1:8002
for try in $(seq 300); do
    DEBUGINFOD_CACHE_PATH=probe$try debuginfod-find debuginfo ./prog >/dev/null 2>&1 && break
    sleep 0.1
done
"$@"
"""


def test_debuginfod():
    need("debuginfod", "debuginfod-find", "unshare", "ip")
    if run("unshare", "-rn", "true", status=None).returncode:
        pytest.skip("cannot make a network namespace")
    ask = [KILN, "symbolize", "-e", "prog", stripped_program()]
    done = run("unshare", "-rn", "sh", "-c", WITH_SERVER, "sh", *ask)
    skip_without_client(done.stderr)
    assert "    inner at " in done.stdout
    # Without DEBUGINFOD_URLS not even the client's cache is used.
    assert "inner" not in run(*ask).stdout


def test_debuginfod_server_that_never_answers(monkeypatch):
    mark = stripped_program()
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
        screen, terminal = pty.openpty()
        command = [KILN, "symbolize", "-e", "prog", mark]
        answer = subprocess.check_output(command, stderr=terminal, text=True, timeout=30)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    skip_without_client(shown)
    assert "Downloading debug data" in shown
    assert "timed out" in shown
    assert "prog+0x" in answer
