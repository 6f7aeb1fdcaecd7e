"""The share of stacks that reach their root, with and without BPF, beside perf's best mode."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import workloads
from measure import KILN, ROOT, Row, need, output

PROGRAMS = ROOT / "tests" / "programs" / "stacks"
MILLISECONDS = "3000"

# perf does not say whether a stack is whole. One that has any of these counts as whole.
FIRST_FUNCTIONS = re.compile(
    r"\b(_start|__libc_start_\w+|start_thread|_dl_start\w*|_dl_init"
    r"|runtime\.(goexit|mstart|mcall|morestack|rt0_go|sigtramp))\b"
)


def whole_in_kiln(command: list[str], *flags: str) -> float:
    output(KILN, "record", *flags, "--", *command)
    info = json.loads(output(KILN, "info", "--json"))
    return float(100 * (1 - info["truncated"] / info["samples"]))


def whole_in_perf(command: list[str], mode: str) -> float:
    need("perf")
    options = f"--no-bpf-event -No perf.data -e cpu-clock -F 199 --call-graph {mode}"
    output("perf", "record", *options.split(), "--", *command)
    options = "-i perf.data --no-inline --max-stack 4096 -F ip,sym"
    text = output("perf", "script", *options.split())
    stacks = [stack for stack in text.split("\n\n") if stack.strip()]
    return 100 * sum(bool(FIRST_FUNCTIONS.search(stack)) for stack in stacks) / len(stacks)


def rows(name: str, command: list[str], perf_mode: str) -> Iterator[Row]:
    peer = f"perf --call-graph {perf_mode}: {whole_in_perf(command, perf_mode):.1f}%"
    if os.geteuid() == 0:
        whole = whole_in_kiln(command)
        yield Row(f"whole stacks, {name}, BPF", f"{whole:.2f}%", peer, whole, at_least=99.5)
    whole = whole_in_kiln(command, "--no-bpf")
    yield Row(f"whole stacks, {name}, no BPF", f"{whole:.2f}%", peer, whole, at_least=97)


def bench_clang() -> Iterator[Row]:
    yield from rows("clang", workloads.clang(), "dwarf")


def bench_make() -> Iterator[Row]:
    yield from rows("parallel make", workloads.make(), "dwarf")


def bench_go() -> Iterator[Row]:
    need("go")
    output("go", "build", "-o", "garbage", PROGRAMS / "garbage.go")
    yield from rows("Go", [str(Path("garbage").resolve()), MILLISECONDS], "fp")


def bench_node() -> Iterator[Row]:
    need("node")
    yield from rows("node", ["node", str(PROGRAMS / "busy.js"), MILLISECONDS], "fp")


def bench_java() -> Iterator[Row]:
    need("java", "javac")
    output("javac", "-d", ".", PROGRAMS / "Busy.java")
    yield from rows("Java", ["java", "Busy", MILLISECONDS], "fp")
    framed = ["java", "-XX:+PreserveFramePointer", "Busy", MILLISECONDS]
    yield from rows("Java with frame pointers", framed, "fp")
