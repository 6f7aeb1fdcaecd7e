"""Small files that ask for endless work or memory. Each ends soon, in 2 GB of address space."""

import gzip
import platform
import struct
import zlib
from pathlib import Path

import made_profile
import pytest
from harness import KILN, build, folded, kiln, need, run
from protobuf import message
from symbolizing import symbols

# The sanitizers need more address space than that.
pytestmark = pytest.mark.once
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="is x86-64 assembly")


def capped(*arguments, status=0, kilobytes=2 << 20):
    """Also allows 20 s of CPU time and files of 1 GB."""
    limits = [f"--as={kilobytes << 10}", "--cpu=20", f"--fsize={1 << 30}", "--core=0"]
    return run("prlimit", *limits, KILN, *arguments, status=status)


def zstd(data):
    need("zstd")
    return run("zstd", "-c", input=data, text=False).stdout


def refusal(data):
    Path("input").write_bytes(data)
    error = capped("report", "input", status=1).stderr
    assert error.startswith("kiln: input: ")
    return error


PPROF_HEAD = message((1, message((1, 1), (2, 1))), (6, ""), (6, "name"))


def test_layers_of_compression_share_one_limit():
    # Each layer stays below the ratio by itself.
    member = gzip.compress(message((15, bytes(1 << 22))))
    assert "limit of 256 MB" in refusal(zstd(gzip.compress(PPROF_HEAD) + member * 4000))


def test_inline_frames_times_stacks():
    location = message((1, 1), *[(4, message((1, 1)))] * 50_000)
    sample = message((1, [1] * 50_000), (2, 1))
    data = PPROF_HEAD + message((2, sample), (4, location), (5, message((1, 1), (2, 1))))
    assert "inline frames" in refusal(gzip.compress(data))

    made = made_profile.MadeProfile()
    chain = ["f", *[made_profile.Frame("g", inlined=True)] * 50_000]
    made.stack(chain)
    stack = 0
    for _ in range(50_000):
        stack = made.stacks[stack, 2]
    made.add(stack, 0)
    assert "inline frames" in refusal(made.write().read_bytes())


def test_frames_of_a_pprof_profile():
    lines = message((4, message((1, 1)))) * 900_000
    ids = list(range(1, 20))
    locations = [(4, message((1, n)) + lines + message((4, message((1, 1), (2, n))))) for n in ids]
    sample = message((1, ids), (2, 1))
    data = PPROF_HEAD + message((2, sample), *locations, (5, message((1, 1), (2, 1))))
    assert "distinct frames" in refusal(zstd(data))


def test_frames_of_folded_stacks():
    lines = (";".join(map(str, range(n, n + 1000))) + " 1\n" for n in range(0, 5_001_000, 1000))
    assert "distinct frames" in refusal("".join(lines).encode())


def test_weights_whose_sum_wraps_around():
    made = made_profile.MadeProfile()
    for name in "abcde":
        made.add([name], 0, weight=1 << 62)
    assert "add up" in refusal(made.write().read_bytes())


def test_running_out_of_memory_is_an_error():
    Path("input").write_bytes(zstd(b"a;b 1\nmain" + b";f" * 20_000_000 + b" 1\n"))
    assert "out of memory" in capped("report", "input", status=1, kilobytes=200_000).stderr


def doubling(levels):
    """Types of which each holds the one before twice, after the substitutions S_ and S0_."""
    ids = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "".join(f"S0_IS{n}_S{n}_E" for n in ids[:levels])


@pytest.mark.parametrize(
    "symbol",
    [
        f"_Z1fDp1aI1pIiE{doubling(35)}E",
        f"_Z1f1aI1pIiE{doubling(35)}E",
        "_Z1f" + "P" * 8000 + "i",
        "_Z1f" + "1aI" * 2000 + "i" + "E" * 2000,
        "_RNvC1a1fINvC1a1gFGzzzzzzzzzz_EuE",
        "_RINvC1a1fKB8_E",
        "_RNvB_1a",
    ],
    ids=lambda symbol: symbol[:12],
)
def test_names_that_demangle_without_end(symbol):
    Path("input").write_text(f"app 1 1.0: 1 cycles:\n\t10 {symbol}+0x1 (/nowhere)\n")
    assert "100" in capped("report", "input").stdout


def assembled(sections, body=".fill 16, 1, 0"):
    """A program with a `main` of 16 bytes, and the given sections."""
    code = f".globl main; .type main, %function; main: {body}; .size main, 16\n"
    code += ".data; variables: .fill 32\n"
    text = code + "".join(f".section {name}\n{rest}\n" for name, rest in sections.items())
    return build(text, "-g0", "-nostdlib", "-static", "-Wl,-e,main", suffix=".s")


def unit(entries, abbreviations="0", version=4):
    return f".long 2f - 1f\n1: .short {version}\n.long {abbreviations}\n.byte 8\n{entries}\n2:\n"


def name_main(program, *flags):
    done = capped("symbolize", "-e", program, *flags, hex(symbols(program)["main"] + 1))
    assert "main" in done.stdout
    return done.stderr


def test_units_that_share_the_tail_of_an_abbreviation_table():
    program = assembled(
        {
            ".debug_abbrev": ".rept 100000\n.byte 1, 0x11, 0, 0, 0\n.endr",
            ".debug_info": f"at = 0\n.rept 20000\n{unit('.byte 1', 'at')}at = at + 5\n.endr",
        }
    )
    assert "DWARF" in name_main(program)


def test_units_that_share_a_line_table():
    header = ".long 4f - 3f\n3: .short 2\n.long 7\n.byte 1, 1, 0, 1, 1, 0, 0\n"
    program = assembled(
        {
            ".debug_abbrev": ".byte 1, 0x11, 0, 0x10, 0x06, 0, 0, 0",
            ".debug_line": f"{header}.byte 0, 9, 2\n.quad main + 8\n.fill 1000000, 1, 2\n4:",
            ".debug_info": ".rept 20000\n" + unit(".byte 1\n.long 0", version=2) + ".endr",
        }
    )
    assert "DWARF" in name_main(program)


def test_functions_that_share_a_range_list():
    functions = ".byte 1\n.quad main, main + 16\n.rept 200000\n.byte 2\n.long 0\n.endr\n.byte 0"
    program = assembled(
        {
            ".debug_abbrev": ".byte 1, 17, 1, 17, 1, 18, 1, 0, 0, 2, 0x2e, 0, 0x55, 0x17, 0, 0",
            ".debug_ranges": ".fill 200000, 8, 99",
            ".debug_info": unit(functions),
        }
    )
    assert "DWARF" in name_main(program)


@only_x86
def test_references_that_lead_back_to_their_entry():
    origin, specification, typed, name = (f"{at}, 0x13" for at in (0x31, 0x47, 0x49, 3))
    abbreviations = [
        "1, 0x11, 1, 0x13, 0x0b, 0x11, 1, 0x12, 1",  # a C++ unit
        f"2, 0x2e, 0, 0x11, 1, 0x12, 1, {origin}, {specification}, {typed}",
        f"3, 0x16, 0, {typed}",  # typedef
        f"4, 0x01, 0, {typed}",  # array
        "5, 0x13, 1, 3, 8, 0x0b, 0x0b",  # struct
        f"6, 0x0d, 0, 3, 8, {typed}",  # member
        f"7, 0x34, 0, 3, 8, {typed}, 2, 0x18",  # variable
    ]
    variables = "".join(
        f'.byte 7\n.asciz "{kind}"\n.long {kind} - top\n.byte 9, 3\n.quad variables + {8 * at}\n'
        for at, kind in enumerate(("alias", "array", "record"))
    )
    entries = f""".byte 1, 4; .quad main, main + 22
        function: .byte 2; .quad main, main + 22; .fill 3, 4, function - top
        alias: .byte 3; .long alias - top
        array: .byte 4; .long array - top
        record: .byte 5; .asciz "whole"; .byte 8
        .rept 8; .byte 6; .asciz "part"; .long record - top; .endr
        .byte 0
        {variables} .byte 0"""
    program = assembled(
        {
            ".debug_abbrev": "".join(f".byte {row}, 0, 0\n" for row in abbreviations) + ".byte 0",
            ".debug_info": "top: " + unit(entries),
        },
        ".irp at, 0, 8, 16; mov variables + \\at, %eax; .endr; ret",
    )
    name_main(program)
    assert " in record" in capped("types", "--binary", program, "--list").stdout


def test_sections_that_share_compressed_bytes():
    size = 100 << 20
    packed = struct.pack("<IIQQ", 1, 0, size, 1) + zlib.compress(bytes(size), 1)
    Path("packed").write_bytes(packed)
    program = assembled({".debug_abbrev": ".byte 0", ".debug_info": '.incbin "packed"'})
    data = bytearray(program.read_bytes())
    table, count = struct.unpack_from("<Q", data, 40)[0], struct.unpack_from("<H", data, 60)[0]
    rows = [data[at : at + 64] for at in range(table, table + 64 * count, 64)]
    (bomb,) = (row for row in rows if struct.unpack_from("<Q", row, 32)[0] == len(packed))
    bomb[9] |= 8  # SHF_COMPRESSED
    struct.pack_into("<Q", data, 40, len(data))
    struct.pack_into("<H", data, 60, count + 1000)
    Path("bomb").write_bytes(data + b"".join(rows) + bomb * 1000)
    done = capped("symbolize", "-e", "bomb", hex(symbols(program)["main"]))
    assert "main" in done.stdout
    assert "limit" in done.stderr


def test_compressed_binaries():
    header = b"\x7fELF\1\1\1".ljust(32, b"\0") + struct.pack("<I10xHHH", 52, 40, 0, 0)
    first = struct.pack("<20xI16x", 3_000_000)
    Path("bomb").write_bytes(gzip.compress(header + first + bytes(40 * 3_000_000), 1))
    assert "headers" in capped("symbolize", "-e", "bomb", "0", status=1).stderr
    Path("bomb").write_bytes(gzip.compress(header + bytes(200 << 20)))
    assert "limit" in capped("symbolize", "-e", "bomb", "0", status=1).stderr


@only_x86
def test_unwind_rules_that_never_reach_a_root():
    # The return address is the program counter itself, so no step reads the stack.
    source = """.globl main; main: .cfi_startproc; .cfi_escape 0x16, 16, 2, 0x80, 0
        mov $100000000, %ecx; 1: dec %ecx; jnz 1b; xor %eax, %eax; ret; .cfi_endproc
        .section .note.GNU-stack"""
    kiln("record", "--no-bpf", "-o", "loop.kiln", "--", build(source, suffix=".s"))
    stacks = [stack.split(";") for stack in folded("loop.kiln")]
    deepest = max(stacks, key=len)
    assert deepest[1] == "[truncated]"
    assert 100 < len(deepest) < 20_000
