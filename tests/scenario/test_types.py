"""kiln types, on recordings of programs that wait for a known field."""

import random
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, build, kiln, kiln_json, need, run
from perf_file import EXCLUDE_KERNEL, SAMPLE_ID_ALL, Event
from perf_of_binary import perf_of_binary

CHASE = """
#include <stdlib.h>
#include "work.h"
#define N (1 << 18)
struct node { char tag; long id; char name[104]; struct node *next; };
NOINLINE struct node *walk(struct node *n, long steps) {
    while (steps--) n = n->next;
    return n;
}
int main(void) {
    struct node *all = calloc(N, sizeof *all);
    for (long i = 0; i < N; i++) all[i].next = &all[(i * 5 + 12345) % N];
    return !walk(all, 3000000);
}
"""


def types_of(program, *flags, focus=None):
    kiln("record", *flags, "--", program)
    return kiln_json("types", "--json", *(["--focus", focus] if focus else []))


def share(report, name):
    assert report["samples"] > 20
    rows = [row for row in report["fields"] if f"{row['type']}.{row['field']}" == name]
    return sum(row["samples"] for row in rows) / report["samples"]


def sampled_accesses(program, *functions):
    """A perf.data with 30 timer samples just after each access of these functions."""
    made = perf_of_binary(program, Event(type=1, flags=SAMPLE_ID_ALL | EXCLUDE_KERNEL))
    listing = run("llvm-objdump-19", "-d", program).stdout
    addresses = [int(text, 16) for text in re.findall(r"^ +(\w+):", listing, re.M)]
    # It prints a lock prefix as an instruction of its own.
    prefixes = {int(text, 16) + 1 for text in re.findall(r"^ +(\w+):.*lock$", listing, re.M)}
    addresses = [address for address in addresses if address not in prefixes]
    for access in kiln_json("types", "--json", "--list", "--binary", program)["accesses"]:
        if access["function"] in functions and not access["stack"]:
            tid = 7 + functions.index(access["function"])
            for _ in range(30):
                made.sample(addresses[addresses.index(access["address"]) + 1], tid=tid)
    return made.save()


def test_a_pointer_chase_and_its_layout():
    report = types_of(build(CHASE), focus="walk")
    assert share(report, "node.next") > 0.7
    field = report["fields"][0]
    assert (field["offset"], field["size"], field["store_weight"]) == (120, 8, 0)
    assert (field["lines"][0]["function"], field["lines"][0]["line"]) == ("walk", 7)
    layout = [(row["field"], row["offset"], row["size"]) for row in report["types"][0]["layout"]]
    assert layout == [
        ("tag", 0, 1),
        (None, 1, 7),
        ("id", 8, 8),
        ("name", 16, 104),
        ("next", 120, 8),
    ]
    typed = sum(row["samples"] for row in report["types"])
    assert typed + sum(report["unattributed"].values()) == report["samples"]
    text = kiln("types", "--type", "struct node").stdout
    assert re.search(r"\(hole\)\n.*id.*\n.*name.*\n.*cache line 1\n.*120 +8 +next +node \*\n", text)
    assert "no sample in a type named 'nod'" in kiln("types", "--type", "nod", status=1).stderr

    build(CHASE.replace("char tag;", "long other[3];"))
    rebuilt = kiln_json("types", "--json", "--focus", "walk")
    assert not rebuilt["fields"] and rebuilt["unattributed"]["no_code"] == rebuilt["samples"]


def test_without_debug_info_it_says_so():
    report = types_of(build(CHASE, "-g0"), focus="walk")
    assert not report["types"]
    assert report["unattributed"]["no_debug_info"] > 0.7 * report["samples"]


def test_the_caller_gives_an_untyped_argument_its_type():
    source = CHASE.replace("struct node *walk(struct node *n", "void *walk(void *n")
    source = source.replace("n = n->next", "n = ((void **)n)[15]")
    source = source.replace("int main(void) {", "struct node *volatile all;\nint main(void) {")
    report = types_of(build(source.replace("struct node *all =", "all =")), focus="walk")
    assert share(report, "node.next") > 0.7


def test_perf_data_from_perf():
    need("perf")
    run(
        "perf",
        "record",
        "--no-bpf-event",
        "-e",
        "cpu-clock:u",
        "-F999",
        "-operf.data",
        "--",
        build(CHASE),
    )
    assert share(kiln_json("types", "--json", "--focus", "walk", "perf.data"), "node.next") > 0.7


def test_page_faults_are_exact_and_use_their_data_address():
    program = build("""
        #include "work.h"
        struct page { char head[4000]; long touched; char rest[88]; } pages[400], others[400];
        NOINLINE void typed(struct page *p) { p->touched = 1; }
        NOINLINE void untyped(unsigned long address) { *(long *)(address ^ 1) = 1; }
        int main(void) {
            for (int i = 0; i < 400; i++) {
                typed(&pages[i]);
                untyped((unsigned long)&others[i].touched ^ 1);
            }
        }""")
    report = types_of(program, "-e", "page-faults:u", "-c", "1", focus="typed")
    assert share(report, "page.touched") == 1
    assert {row["name"]: row["samples"] > 390 for row in report["globals"]} == {
        "pages": True,
        "others": True,
    }
    assert report["cross_check"]["samples"] == report["cross_check"]["agreed"] > 390
    kiln("export", "--focus", "typed", "-o", "faults.pb.gz")
    assert share(kiln_json("types", "--json", "faults.pb.gz"), "page.touched") > 0.4


SHARED = """
#include "work.h"
struct counters { long left; char gap[GAP]; long right; } counters;
NOINLINE void left(void) { counters.left = 1; }
NOINLINE void right(void) { __atomic_fetch_add(&counters.right, 1, __ATOMIC_RELAXED); }
int main(void) {}
"""


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc -march=armv8.1-a"])
@pytest.mark.parametrize(
    "gap, finding", [(8, "Different threads write left and right"), (120, "spread over 2")]
)
def test_findings(compiler, gap, finding):
    need("llvm-objdump-19")
    compiler, *flags = compiler.split()
    program = build(SHARED, f"-DGAP={gap}", "-no-pie", *flags, compiler=compiler)
    file = sampled_accesses(program, "left", "right")
    report = kiln_json("types", "--json", file)
    [found] = report["types"][0]["findings"]
    assert finding in found
    rows = {row["field"]: (row["store_weight"], row["atomic_weight"]) for row in report["fields"]}
    assert rows == {"left": (30, 0), "right": (0, 30)}
    assert [(row["name"], row["samples"]) for row in report["globals"]] == [("counters", 60)]
    assert not kiln_json("types", "--json", "--tid", "7", file)["types"][0]["findings"]


def test_namesakes_stay_apart_and_copies_merge():
    need("llvm-objdump-19")
    Path("same.h").write_text("struct same { long x, y; };\nstruct opaque;\n")
    units = {
        "a": "struct item { long pad, key; }; struct opaque { long pad, secret; };",
        "b": "struct item { int pad[2]; long count; };",
    }
    for name, field in (("a", "key"), ("b", "count")):
        Path(f"{name}.c").write_text(
            f'#include "same.h"\n{units[name]}\n'
            f"long {name}(struct item *i, struct same *s) {{ return i->{field} * s->y; }}\n"
            f"long peek_{name}(struct opaque *o) {{ return ((long *)o)[1]; }}\n"
        )
    program = build("int main(void) {}", "a.c", "b.c", "-no-pie")
    report = kiln_json("types", "--json", sampled_accesses(program, "a", "b", "peek_b"))
    rows = sorted((row["type"], row["field"], row["samples"]) for row in report["fields"])
    assert rows == [
        ("item", "count", 30),
        ("item", "key", 30),
        ("opaque", "secret", 30),
        ("same", "y", 60),
    ]
    assert [row["name"] for row in report["types"]].count("item") == 2


def test_names_stay_text():
    need("llvm-objdump-19")
    program = build(SHARED, "-DGAP=8", "-no-pie")
    program.write_bytes(program.read_bytes().replace(b"counters\0", b'\x1b[2J<\xff\n"\0'))
    file = sampled_accesses(program, "left")
    for command in (["types"], ["annotate", "left"]):
        text = kiln(*command, file).stdout
        assert "\\x1b[2J" in text and "\x1b" not in text
    assert kiln_json("types", "--json", file)["fields"][0]["field"] == "left"


def test_damaged_debug_info_and_code_end_cleanly():
    need("readelf")
    program = build(PROGRAMS / "types/forms.c")
    whole, chance = program.read_bytes(), random.Random(8)
    pattern = r"\.(?:text|debug_info|debug_loclists|rela\.dyn) +\w+ +\w+ (\w+) (\w+)"
    sections = re.findall(pattern, run("readelf", "-SW", program).stdout)
    assert len(sections) == 4
    for _ in range(60):
        data = bytearray(whole)
        start, size = (int(text, 16) for text in chance.choice(sections))
        for _ in range(size // 50):
            data[start + chance.randrange(size)] = chance.choice([0, 255, chance.randrange(256)])
        program.write_bytes(data)
        done = kiln("types", "--json", "--list", "--binary", program, status=None, timeout=60)
        assert done.returncode == 0 or done.stderr.startswith("kiln: "), done.stderr
        assert "runtime error" not in done.stderr and "Sanitizer" not in done.stderr


def test_a_watchpoint_names_its_field_and_line():
    program = build(
        SHARED.replace("{}", "{ for (int i = 0; i < 50; i++) right(); }"), "-DGAP=8", "-no-pie"
    )
    need("nm")
    address = int(re.search(r"(\w+) B counters", run("nm", program).stdout)[1], 16) + 16
    if kiln("record", "-e", f"mem:{address:#x}/8:w:u", "-c", "1", program, status=None).returncode:
        pytest.skip("this machine has no watchpoints")
    [field] = kiln_json("types", "--json")["fields"]
    assert (field["field"], field["samples"], field["lines"][0]["line"]) == ("right", 50, 5)
