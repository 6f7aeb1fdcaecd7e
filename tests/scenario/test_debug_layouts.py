"""The same known answer, wherever and however a toolchain stores its debug data."""

import os
import shutil
from pathlib import Path

import pytest
from harness import assert_share, build, kiln, need, record, run, share
from symbolizing import (
    AT_MARK,
    SOURCES,
    addresses_in,
    answers,
    assert_agrees_with_oracle,
    build_id_path,
    compile_inlines,
    frames,
    function_names,
    section,
    strip_into,
    symbols,
)

both_compilers = pytest.mark.parametrize("compiler", ["gcc", "clang-19"])


def has_no_names(address, *flags):
    return [name[:7] for name, _, _ in frames("prog", address, *flags)] == ["prog+0x"]


@both_compilers
@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-2",
        "-gdwarf-3",
        "-gdwarf-4 -ffunction-sections",
        "-gdwarf-5 -ffunction-sections",
        "-gdwarf64",
        "-flto",
        "-gsplit-dwarf -gdwarf-4 -ffunction-sections",
        "-gsplit-dwarf -gdwarf-5 -ffunction-sections",
    ],
)
def test_flags(compiler, flags):
    need("ld.lld-19")
    compile_inlines(compiler, *flags.split(), link=["-fuse-ld=lld"] * (compiler != "gcc"))
    assert frames("prog", symbols("prog")["mark"]) == AT_MARK
    assert_agrees_with_oracle("prog", addresses_in("prog")[:600])


@both_compilers
@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(compiler, method):
    compile_inlines(compiler)
    run("objcopy", f"--compress-debug-sections={method}", "prog", "packed")
    assert os.path.getsize("packed") < os.path.getsize("prog")
    assert frames("packed", symbols("prog")["mark"]) == AT_MARK


def test_without_aranges():
    compile_inlines()
    run("objcopy", "--remove-section=.debug_aranges", "prog")
    assert frames("prog", symbols("prog")["mark"]) == AT_MARK


@both_compilers
def test_build_id_folder(compiler):
    compile_inlines(compiler)
    mark = symbols("prog")["mark"]
    strip_into(build_id_path("debug"))
    assert has_no_names(mark)
    assert frames("prog", mark, "--debug-dir", "debug") == AT_MARK
    shutil.copytree("debug", "root/usr/lib/debug")
    assert frames("prog", mark, "--symfs", "root") == AT_MARK


def test_debug_file_of_another_build_is_not_used():
    compile_inlines()
    mark = symbols("prog")["mark"]
    run("strip", "prog")
    compile_inlines("gcc", "-O1", output="other")
    strip_into(build_id_path("debug"), "other")
    shutil.copy(build_id_path("debug"), "prog.debug")
    run("objcopy", "--add-gnu-debuglink=prog.debug", "prog")
    assert has_no_names(mark, "--debug-dir", "debug")


@both_compilers
@pytest.mark.parametrize("note", ["none", "sha1"])
def test_debug_link(compiler, note):
    compile_inlines(compiler, link=[f"-Wl,--build-id={note}"])
    mark = symbols("prog")["mark"]
    strip_into("linked.dbg")
    run("objcopy", "--add-gnu-debuglink=linked.dbg", "prog")
    assert frames("prog", mark) == AT_MARK
    os.renames("linked.dbg", ".debug/linked.dbg")
    assert frames("prog", mark) == AT_MARK
    with open(".debug/linked.dbg", "ab") as file:
        file.write(b"changed")
    assert has_no_names(mark)
    assert "CRC does not match" in kiln("symbolize", "-e", "prog", hex(mark)).stderr


@both_compilers
@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(compiler, flags):
    need("dwz")
    # dwz does not read the indexed forms of clang's DWARF 5.
    compile_inlines(compiler, "-gdwarf-5" if compiler == "gcc" else "-gdwarf-4")
    shutil.copy("prog", "twin")
    run("dwz", *flags, "-m", "shared.debug", "prog", "twin")
    mark = symbols("prog")["mark"]
    assert frames("prog", mark) == AT_MARK
    os.renames("shared.debug", "moved/shared.debug")
    assert frames("prog", mark, "--debug-dir", "moved") == AT_MARK
    assert "shared.debug, which is missing" in kiln("symbolize", "-e", "prog", hex(mark)).stderr


def test_dwz_keeps_cxx_names():
    need("dwz")
    build(SOURCES / "names.cpp", compiler="g++")
    before = answers("prog", addresses_in("prog"))
    shutil.copy("prog", "twin")
    run("dwz", "-m", "shared.debug", "prog", "twin")
    assert answers("prog", addresses_in("prog")) == before


@both_compilers
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_package(compiler, version):
    packer = "dwp" if version == 4 else "llvm-dwp-19"
    need(packer)
    compile_inlines(compiler, "-gsplit-dwarf", f"-gdwarf-{version}", "-ffunction-sections")
    everything = function_names("prog", addresses_in("prog"))
    run(packer, "second.dwo", "inlines.dwo", "-o", "prog.dwp", timeout=20)
    for path in Path().glob("*.dwo"):
        path.unlink()
    assert frames("prog", symbols("prog")["mark"]) == AT_MARK
    assert function_names("prog", addresses_in("prog")) == everything >= {"triangle", "second"}


@both_compilers
def test_split_dwarf_that_moved_or_is_stale(compiler):
    compile_inlines(compiler, "-gsplit-dwarf")
    mark = symbols("prog")["mark"]
    os.renames("inlines.dwo", "moved/inlines.dwo")
    assert frames("prog", mark, "--debug-dir", "moved") == AT_MARK
    shutil.copy("second.dwo", "inlines.dwo")
    assert frames("prog", mark) == [("host", *AT_MARK[0][1:])]
    assert "from another build" in kiln("symbolize", "-e", "prog", hex(mark)).stderr


@both_compilers
def test_minidebuginfo(compiler):
    need("xz")
    compile_inlines(compiler, "-g0", link=["-Wl,--export-dynamic-symbol=second"])
    known = symbols("prog")
    strip_into("mini")
    run("objcopy", "--strip-symbol=second", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "prog")
    assert function_names("prog", [known["mark"], known["second"]]) == {"host", "second"}


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("version", [4, 5])
def test_discarded_function_claims_no_addresses(linker, version):
    need("ld.lld-19", "ld.gold")
    link = [f"-fuse-ld={linker}", "-Wl,--gc-sections"]
    compile_inlines("clang-19", "-ffunction-sections", f"-gdwarf-{version}", link=link)
    assert "unused" not in symbols("prog")
    assert "unused" not in function_names("prog", range(0x2000))
    assert frames("prog", symbols("prog")["mark"]) == AT_MARK
    assert frames("prog", symbols("prog")["_start"]) == [("_start", None, 0)]


@pytest.mark.parametrize("target", ["i386", "armv7", "aarch64_be", "powerpc", "powerpc64"])
def test_other_classes_and_byte_orders(target):
    need("clang-19", "ld.lld-19")
    link = ["-fuse-ld=lld", "-nostdlib", "-static", "-Wl,-e,main"]
    flags = ["-mabi=elfv2"] * (target == "powerpc64")
    compile_inlines("clang-19", f"--target={target}-linux-gnu", "-gz=zlib", *flags, link=link)
    for binary in "prog", "inlines.o":
        assert frames(binary, symbols(binary)["mark"]) == AT_MARK


@pytest.mark.parametrize("packer", ["xz", "zstd", "gzip"])
def test_compressed_relocatable_file(packer):
    need(packer)
    compile_inlines("gcc", "-gz", link=["-r", "-nostdlib"], output="module.ko")
    Path("packed").write_bytes(run(packer, "-c", "module.ko", text=False).stdout)
    assert frames("packed", symbols("module.ko")["mark"]) == AT_MARK
    # main is in a later section, which also starts at 0 until it is laid out.
    after_text = section("module.ko", ".text")[2]
    assert "main" in function_names("packed", range(after_text, after_text + 32))


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gsplit-dwarf"])
def test_type_units(compiler, flags):
    need(compiler)
    source = SOURCES / "names.cpp"
    run(compiler, "-O2", "-g", "-fdebug-types-section", *flags.split(), source, "-o", "prog")
    assert function_names("prog", addresses_in("prog")) >= {
        "geo::Box<unsigned long>::grow",
        "geo::(anonymous namespace)::Private::touch",
    }


def build_with_outside_data(layout):
    """Builds prog, and returns the name of the other file that its inline frames need."""
    need("unshare", *([layout] if layout in ("dwp", "dwz") else []))
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    source = """#include "work.h"
        INLINE void inner_function(void) { WORK(150); }
        int main(void) { inner_function(); return 0; }"""
    os.mkdir("box")
    if layout == "link":
        build(source)
        strip_into("prog.dbg")
        run("objcopy", "--add-gnu-debuglink=prog.dbg", "prog")
        return "prog.dbg"
    if layout == "dwz":
        shutil.copy(build(source), "twin")
        run("dwz", "-m", "prog.dwz", "prog", "twin")
        return "prog.dwz"
    build(source, "-gdwarf-5" if layout == "dwo5" else "-gdwarf-4", "-gsplit-dwarf")
    dwo = next(Path().glob("*.dwo"))
    if layout != "dwp":
        return dwo.name
    run("dwp", "-e", "prog")
    dwo.unlink()
    return "prog.dwp"


@pytest.mark.parametrize("layout", ["link", "dwz", "dwp", "dwo5"])
def test_names_from_a_container_are_followed_outside_only_under_debug_dir(layout):
    shutil.move(build_with_outside_data(layout), "box")
    command = ["unshare", "-rm", "sh", "-c", "mount -t tmpfs x box && cp prog box && exec box/prog"]
    stacks = record(*command)
    assert share(stacks, "^prog;") > 0.7 and share(stacks, "inner_function") == 0
    assert_share(record(*command, flags=["--debug-dir", "box"]), ";main;inner_function", 0.7)


@pytest.mark.parametrize("layout", ["dwp", "dwz", "dwo4", "dwo5"])
def test_shared_and_split_data_inside_a_container(layout):
    data = build_with_outside_data(layout)
    script = f"mount -t tmpfs none box && mv prog {data} box && exec box/prog"
    assert_share(record("unshare", "-rm", "sh", "-c", script), ";main;inner_function", 0.7)
