"""Generated code: its names over time, whose files are trusted, and real runtimes."""

import re
from pathlib import Path

import pytest
from harness import NOBODY, assert_share, build, folded, kiln, need, need_root, run, share
from test_stacks import MAIN, STACKS, both_users, record_with_perf, through, x86_only

IN_SHELL = ["sh", "-c", 'echo /tmp/perf-$$.map >> out; exec "$@"', "sh"]


@pytest.fixture(autouse=True)
def remove_perf_maps():
    """Runtimes write them to /tmp. IN_SHELL lists their names in the file `out`."""
    Path("out").touch()
    Path("out").chmod(0o666)
    yield
    for listing in re.findall(r"/tmp/perf-\d+\.map", Path("out").read_text()):
        Path(listing).unlink(missing_ok=True)


def record(*command, ordinary=False):
    kiln("record", "--", *IN_SHELL, *command, ordinary=ordinary)
    return folded()


def report():
    done = kiln("report")
    return done.stdout + done.stderr


def assert_named(stacks, kind):
    names = {"first": "first", "second": "second"} | ({"moved": "second"} if kind == "dump" else {})
    for caller, name in names.items():
        # A perf map has no times of its own, so a replacement is placed within a few samples.
        least = 0.97 if kind == "dump" else 0.85
        assert_share(through(stacks, f";run_{caller}"), f"{MAIN};run_{caller};{name}", least)


@x86_only
@both_users
@pytest.mark.parametrize("kind", ["map", "dump"])
def test_code_is_named_as_of_each_sample(kind, ordinary):
    assert_named(record(build(STACKS / "jit.c"), kind, ordinary=ordinary), kind)
    if kind == "dump":
        lines = kiln("report", "--sort", "line").stdout
        assert "source.toy:11" in lines and "source.toy:22" in lines


@x86_only
@pytest.mark.parametrize("kind", ["map", "dump"])
def test_inside_a_container(kind):
    need("unshare")
    enter = f"""exec 3< "$0"; mount -t tmpfs none /tmp && cd /tmp
    cat <&3 > prog && chmod +x prog && exec ./prog {kind}"""
    stacks = record("unshare", "-Urmpf", "sh", "-c", enter, build(STACKS / "jit.c"))
    assert_named(stacks, kind)


@x86_only
def test_map_that_is_written_as_a_container_ends():
    need("unshare")
    source = r"""
        #include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        int main(void) {
            char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6); /* 1: dec rdi; jnz 1b; ret */
            ((void (*)(long))code)(800000000);
            return !fprintf(fopen("/tmp/perf-1.map", "w"), "%p 6 listed_late\n", code);
        }"""
    build(source)
    stacks = record("unshare", "-Urmpf", "sh", "-c", "mount -t tmpfs none /tmp && exec ./prog")
    assert_share(stacks, ";main;listed_late")


@x86_only
@pytest.mark.parametrize("kind", ["map", "dump"])
def test_a_file_of_another_user_is_not_trusted(kind):
    need_root()
    stacks = record(build(STACKS / "jit.c"), kind, NOBODY)
    assert_share(stacks, MAIN + r";run_\w+;\[jit\]")
    assert "does not belong to user 0" in report()


@x86_only
def test_jitdump_names_what_perf_recorded():
    assert_named(record_with_perf(build(STACKS / "jit.c"), "dump"), "dump")


@pytest.mark.once
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof", "--no-perf-prof"])
def test_node(flag):
    need("node")
    stacks = record("node", flag, "--interpreted-frames-native-stack", STACKS / "busy.js", "600")
    assert share(stacks, r"\[truncated\]") < 0.03, through(stacks, "truncated").most_common(3)
    assert ("node with --perf-basic-prof" in report()) == (flag == "--no-perf-prof")
    if flag != "--no-perf-prof":
        assert_share(through(stacks, r"\bfib\b"), r";_start;.*\bouter\b.*\bfib\b", 0.97)
    if flag == "--perf-prof":
        assert "busy.js:3" in kiln("report", "--sort", "line").stdout


@pytest.mark.once
def test_java():
    need("java", "javac")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", STACKS / "Busy.java")
    listed = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    stacks = record("java", *listed, "-XX:+PreserveFramePointer", "Busy", "600")
    assert share(stacks, r"\[truncated\]") < 0.03, through(stacks, "truncated").most_common(3)
    assert_share(through(stacks, r"Busy\.fib\("), r";JavaMain;.*Busy\.fib\(", 0.97)
    stacks = record("java", "Busy", "600")
    assert share(stacks, r"\[truncated\]") < 0.1, through(stacks, "truncated").most_common(3)
    assert "run java with" in report()


@pytest.mark.once
def test_python():
    need("python3.12")
    Path("busy.py").write_text(
        "def leaf():\n    for i in range(15_000_000): pass\ndef middle(): leaf()\nmiddle()\n"
    )
    stacks = through(record("python3.12", "-X", "perf", "busy.py"), "py::leaf")
    assert_share(stacks, r";_start;.*;py::<module>:.*;py::middle:.*;py::leaf:", 0.99)
    assert "python with -X perf" not in report()
    stacks = through(record_with_perf(*IN_SHELL, "python3.12", "-X", "perf", "busy.py"), "py::leaf")
    assert_share(stacks, r";_start;.*;py::<module>:.*;py::middle:.*;py::leaf:", 0.99)
    record("python3.12", "busy.py")
    assert "python with -X perf" in report()
