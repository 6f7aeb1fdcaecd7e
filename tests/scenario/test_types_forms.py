"""The type and field of each instruction, against programs whose source gives the answer."""

import re
from collections import defaultdict

import pytest
from harness import PROGRAMS, build, kiln_json, need, run

FORMS = PROGRAMS / "types"
ARM64 = "-march=armv8.1-a"
COMPILERS = {
    "gcc": ("gcc", "g++"),
    "clang": ("clang-19", "clang++-19"),
    "gcc-arm64": ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", ARM64),
    "clang-arm64": ("clang-19", "clang++-19", ARM64, "--target=aarch64-linux-gnu"),
}


def fits(wanted, access):
    field, kind, variable = re.fullmatch(r"([^/@?]+)(?:/(\w+))?(?:@([^?]+))?\??", wanted).groups()
    name = f"{access['type']}.{access['field']}"
    return (
        (name.startswith(field[:-1]) if field.endswith("*") else name == field)
        and kind in (None, access["kind"])
        and variable in (None, re.sub(r"^static_local::", "", access["global"] or ""))
    )


def check(source, binary, left_out=None):
    found = defaultdict(list)
    for access in kiln_json("types", "--json", "--list", "--binary", binary)["accesses"]:
        if access["field"]:
            found[access["function"].split("::")[-1]].append(access)
    cases = re.findall(r"// want:(.*)\n(?:#.*\n)?.*?(\w+)\(", source.read_text())
    assert cases
    faults = []
    for line, function in cases:
        if function == left_out:
            continue
        wanted = line.split()
        for access in found[function]:
            if not any(fits(item, access) for item in wanted):
                faults.append(f"{function}: wrong {access['type']}.{access['field']}")
        for item in wanted:
            if not item.endswith("?") and not any(fits(item, a) for a in found[function]):
                faults.append(f"{function}: no {item}")
    assert not faults, "\n".join(faults)


def compile_forms(toolchain, name, *flags):
    c, cxx, *target = COMPILERS[toolchain]
    if target:
        need("aarch64-linux-gnu-g++")
    return build(FORMS / name, *target, *flags, compiler=cxx if name.endswith(".cc") else c)


@pytest.mark.parametrize("level", ["-O1", "-O2", "-O3"])
@pytest.mark.parametrize("toolchain", COMPILERS)
def test_c(toolchain, level):
    check(FORMS / "forms.c", compile_forms(toolchain, "forms.c", level))


@pytest.mark.once
@pytest.mark.parametrize(
    "toolchain, level",
    [(name, level) for name in ("gcc", "clang") for level in ("-O1", "-O2", "-O3")]
    + [("gcc-arm64", "-O2"), ("clang-arm64", "-O2")],
)
def test_cxx(toolchain, level):
    check(FORMS / "forms.cc", compile_forms(toolchain, "forms.cc", level))


@pytest.mark.parametrize(
    "toolchain, flags",
    [
        ("gcc", "-fno-pie -no-pie"),
        ("gcc", "-fPIC -shared"),
        ("gcc", "-fPIC -shared -ftls-model=initial-exec -gdwarf-2"),
        ("gcc", "-gdwarf-4 -fdebug-types-section -fno-omit-frame-pointer"),
        ("gcc", "-gsplit-dwarf"),
        ("gcc", "-gsplit-dwarf -gdwarf-4"),
        ("gcc", "-flto"),
        ("gcc", "-O0"),
        ("clang", "-O0"),
        ("clang", "-fPIC -shared -gdwarf-4"),
        ("gcc-arm64", "-fPIC -shared"),
    ],
)
def test_ways_to_build(toolchain, flags):
    # How a union's member is used is not followed through the stack.
    left_out = "union_as_address" if flags == "-O0" else None
    check(FORMS / "forms.c", compile_forms(toolchain, "forms.c", *flags.split()), left_out)


@pytest.mark.parametrize("level", ["1", "3"])
def test_rust(level):
    need("rustc")
    flags = ["--crate-type=cdylib", "-g", f"-Copt-level={level}", "-Cstrip=none"]
    run("rustc", *flags, FORMS / "forms.rs", "-o", "prog")
    check(FORMS / "forms.rs", "prog")


def test_a_variable_that_a_library_defines(tmp_path):
    record = "struct slot { long key, hits; };\n"
    library = build(record + "struct slot table[99];", "-shared", "-fPIC", output="lib.so")
    source = tmp_path / "user.c"
    source.write_text(
        record + "extern struct slot table[];\n// want: slot.hits@table\n"
        "int main(int count) { return table[count].hits; }\n"
    )
    check(source, build(source, "-Wl,--no-as-needed", library))


def test_an_iterator_leads_to_its_element(tmp_path):
    source = tmp_path / "user.cc"
    source.write_text(
        "#include <list>\nstruct item { long key, hits; };\n// want: item.hits std::*?\n"
        "long total(std::list<item> &all) { long sum = 0;\n"
        "for (auto at = all.begin(); at != all.end(); ++at) sum += at->hits; return sum; }\n"
    )
    check(source, build(source, "-shared", "-fPIC", compiler="g++"))
