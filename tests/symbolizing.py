"""What the symbolizer's tests share."""

import json
import re
from pathlib import Path

from harness import PROGRAMS, kiln, need, run

SOURCES = PROGRAMS / "symbols"
ORACLE = "llvm-symbolizer-19"


def compile_inlines(compiler="gcc", *flags, link=(), output="prog"):
    """Builds the two-unit program, leaving objects and .dwo files in the current folder."""
    need(compiler)
    run(compiler, "-O2", "-g", *flags, "-c", SOURCES / "inlines.c", SOURCES / "second.c")
    run(compiler, "-O2", "-g", *flags, "inlines.o", "second.o", *link, "-o", output)
    return Path(output)


def symbols(binary):
    """Address by name, as nm lists them."""
    need("nm")
    rows = (line.split(None, 2) for line in run("nm", binary).stdout.splitlines())
    return {row[2]: int(row[0], 16) for row in rows if len(row) == 3}


def section(binary, name):
    """Its address, file offset and size."""
    need("readelf")
    listing = run("readelf", "-SW", binary).stdout
    found = re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", listing)
    assert found, f"{binary} has no {name}"
    return [int(field, 16) for field in found.groups()]


def addresses_in(binary, name=".text", step=1):
    start, _, size = section(binary, name)
    return range(start, start + size, step)


def answers(binary, addresses, *flags, **options):
    questions = "".join(f"{address:#x}\n" for address in addresses)
    done = kiln("symbolize", "--json", "-e", binary, *flags, input=questions, **options)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["address"] for answer in found] == list(addresses)
    return found


def frames(binary, address, *flags, **options):
    """(function, file name, line), innermost first."""
    return [
        (frame["function"], frame["file"] and Path(frame["file"]).name, frame["line"])
        for frame in answers(binary, [address], *flags, **options)[0]["frames"]
    ]


def function_names(binary, addresses, *flags):
    found = answers(binary, addresses, *flags)
    return {frame["function"] for answer in found for frame in answer["frames"]}


def marked_line(file, function):
    lines = (SOURCES / file).read_text().splitlines()
    return function, file, next(n for n, s in enumerate(lines, 1) if f"line: {function}" in s)


# What is true at the label `mark` of the two-unit program.
AT_MARK = [
    marked_line("inlines.h", "inner"),
    marked_line("inlines.c", "outer"),
    marked_line("inlines.c", "host"),
]


def assert_agrees_with_oracle(binary, addresses):
    """Files, lines, columns and inline depth, wherever either side has a line."""
    need(ORACLE)
    questions = "".join(f"{address:#x}\n" for address in addresses)
    theirs = run(ORACLE, "--output-style=JSON", "-e", binary, input=questions).stdout.splitlines()
    compared = 0
    for ours, line in zip(answers(binary, addresses), theirs, strict=True):
        wanted = [(f["FileName"], f["Line"], f["Column"]) for f in json.loads(line)["Symbol"]]
        found = [(f["file"] or "", f["line"], f["column"]) for f in ours["frames"]]
        if any(place[1] for place in wanted + found):
            assert found == wanted, hex(ours["address"])
            compared += 1
    assert compared > 20


def build_id_path(root, binary="prog"):
    identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]
    return f"{root}/.build-id/{identity[:2]}/{identity[2:]}.debug"


def strip_into(debug_file, binary="prog"):
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug_file)
    run("strip", binary)
