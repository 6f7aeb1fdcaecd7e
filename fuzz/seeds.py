"""Makes each target's first inputs: small files that reach most of its parser."""

import gzip
import lzma
import struct
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import made_profile
import perf_file as pf
from made_profile import BLOCKED, KERNEL, Frame, MadeProfile
from perf_file import IN_KERNEL, IN_USER, TEXT, Event, PerfFile
from protobuf import message

PROGRAMS = Path(__file__).resolve().parent / "programs"
X86, ARM64, I386 = (f"--target={name}-linux-gnu" for name in ("x86_64", "aarch64", "i686"))
LINK = ["-nostdlib", "-fuse-ld=lld", "-Wl,-e,main,--build-id,-z,norelro,-z,max-page-size=16"]
SHARED = ["-shared", "-fPIC", "-ftls-model=initial-exec"]
FIXED = ["-static", "-Wl,--unresolved-symbols=ignore-all,--eh-frame-hdr"]
A, B = 0x10000, 0x20000

Seeds = Iterator[bytes]


def compiled(source: str, *flags: str) -> bytes:
    """Writes to the current folder."""
    link = [] if "-c" in flags else LINK
    command = ["clang-19", "-w", "-Os", *link, *flags, PROGRAMS / source, "-o", "program"]
    subprocess.run(command, check=True)
    return Path("program").read_bytes()


def elf() -> Seeds:
    yield (program := compiled("shapes.c", X86, *SHARED))
    yield lzma.compress(program)
    yield compiled("shapes.c", ARM64, *SHARED, "-s")
    yield compiled("shapes.c", I386, *SHARED, "-g1", "-gz")
    yield compiled("shapes.c", X86, "-c", "-g1", "-ffunction-sections")
    yield compiled("shapes.c", "--target=powerpc64-linux-gnu", "-c", "-g1")
    # Without section headers.
    yield program[:40] + bytes(8) + program[48:]
    Path("mini").write_bytes(lzma.compress(program))
    Path("link").write_bytes(b"program.debug\0\0\0" + bytes(20))
    Path("program").write_bytes(program)
    added = ["debugdata=mini", "debuglink=link", "debugaltlink=link"]
    for flags in (["-S", *(f"--add-section=.gnu_{name}" for name in added)], ["--only-keep-debug"]):
        subprocess.run(["llvm-objcopy-19", *flags, "program", "copy"], check=True)
        yield Path("copy").read_bytes()


def dwarf() -> Seeds:
    yield compiled("shapes.c", X86, *FIXED, "-gdwarf-5", "-ffunction-sections")
    yield compiled("shapes.c", X86, *SHARED, "-xc++", "-gdwarf-4", "-fdebug-types-section")
    yield compiled("shapes.c", X86, *SHARED, "-xc++", "-gdwarf-5", "-gdwarf64", "-gdwarf-aranges")
    yield compiled("shapes.c", ARM64, *SHARED, "-gdwarf-3", "-ffunction-sections")
    yield compiled("shapes.c", X86, "-c", "-gdwarf-5", "-gsplit-dwarf=single")


def cfi() -> Seeds:
    for machine in (X86, ARM64, I386):
        yield compiled("shapes.c", machine, *FIXED)
        yield compiled("shapes.c", machine, *FIXED, "-fno-asynchronous-unwind-tables")
    yield compiled("shapes.c", X86, *FIXED, "-g1", "-fno-asynchronous-unwind-tables")
    yield compiled("rules.s", X86, *FIXED)
    yield compiled("rules.s", X86, *FIXED, "-Wl,--no-eh-frame-hdr")


def go() -> Seeds:
    for new in (0, 1):
        yield compiled("go.s", X86, *FIXED, f"-Wa,-defsym,NEW={new}")


def demangle() -> Seeds:
    yield b"_ZNK3geo3BoxIiE4growB5cxx11ERKi.isra.0.cold@@V1"
    yield b"_ZZN1a1fIJidEEEDTcl1gfp_EEDpT_ENKUlvE_clEv"
    yield b"_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE.llvm.12"
    yield b"_RINvNtCs1234_4core3mem4swapRShEB4_"
    yield b"void (anonymous namespace)::a<b (*)(int)>::operator()(int) const [clone .part.1]"


def jitdump() -> Seeds:
    for order in "<>":
        line = struct.pack(order + "QII", A + 64, 3, 0)
        records = [
            (2, struct.pack(order + "QQ", A, 2) + line + b"a.js\0" + line + b"\xff\0"),
            (0, struct.pack(order + "8x4Q", A, A, 128, 1) + b"JS:*work\0"),
            (1, struct.pack(order + "8x5Q", B, A, B, 128, 1)),
        ]
        yield struct.pack(order + "6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 1, 0) + b"".join(
            struct.pack(order + "IIQ", kind, 16 + len(body), 5) + body for kind, body in records
        )


def perf_map() -> Seeds:
    yield b"10000 80 JS:*work a.js:3\r\n0x10040 0x1000 py::f:/a.py\nffffffffffffff00 ff last\n"


def started(*events: Event, order: str = "<") -> PerfFile:
    file = PerfFile(*events, order=order)
    file.features = {3: file.string("host"), 4: file.string("6.1"), 6: file.string("x86_64")}
    file.comm("app", is_exec=True)
    file.mmap("[kernel.kallsyms]_text", TEXT, 0x1000000, TEXT, pid=-1)
    file.mmap("/lib/modules/snd.ko", TEXT + 0x2000000, pid=-1)
    file.mmap("/nowhere/a.so", A)
    file.mmap2("//anon", B)
    file.add_with_trailer(7, file.pack("4IQ", 8, 7, 8, 7, 2))
    return file


def perf_data() -> Seeds:
    for order in "<>":
        layout = pf.USUAL | pf.IDENTIFIER | pf.CPU
        file = started(Event(1, 0, layout), Event(2, 9, layout | pf.RAW, id=2), order=order)
        file.features[2] = file.framed(0, file.pack("i24s16s", -1, b"\1" * 20, b"/nowhere/a.so"))
        file.features[11] = file.pack("I", 1) + file.string("perf")
        file.features[12] = file.pack("II", 1, 112) + file.attr(file.events[0]) + file.pack("I", 1)
        file.features[12] += file.string("cpu-clock") + file.words(1)
        file.sample(IN_KERNEL, TEXT + 8, IN_USER, A + 8, B + 8, time=3)
        file.sample(A + 8, event=1, pid=8, tail=file.pack("II", 4, 0))
        file.add(68)
        file.add_with_trailer(2, file.words(1, 5))
        file.add_with_trailer(14, b"", 1 << 13, time=4)
        file.add_with_trailer(4, file.pack("4IQ", 8, 7, 8, 7, 9))
        yield from (file.as_file(), file.as_pipe())

    fields = pf.READ | pf.BRANCH_STACK | pf.REGS_USER | pf.STACK_USER | pf.WEIGHT | pf.DATA_SRC
    file = started(Event(sample_type=pf.USUAL | fields, read_format=12, branch_type=1 << 11))
    tail = file.words(1, A, B, 0, 2, B, B, A, 32, B, A + 9, 0, 0, 32, 1, 1)
    file.sample(A + 8, read=file.words(1, 5, 1), tail=tail)
    data = bytearray(file.as_pipe())
    struct.pack_into("<Q", data, 24 + 80, 0x1C0)  # sample_regs_user: bp, sp and ip
    yield bytes(data)

    file = started()
    file.sample(IN_KERNEL, TEXT + 8, pf.DEFERRED, 77)
    file.add_with_trailer(22, file.words(77, 2, A + 8, B + 8), time=2)
    yield gzip.compress(file.as_file())
    # A zstd frame with one raw block, whose bytes can be changed.
    records, file.records = b"".join(file.records), []
    file.add(81, b"\x28\xb5\x2f\xfd\0\x50" + (len(records) << 3).to_bytes(3, "little") + records)
    yield file.as_pipe()


def simpleperf() -> Seeds:
    name = b"_ZN2ns4workEi"
    table = b"/nowhere/a.so\0" + struct.pack("<IQIQI", 2, 0, 1, 0, 64) + name + bytes(9)
    symbol = message((1, 0), (2, 64), (3, name))
    messages = message((1, "/nowhere/a.so"), (2, 2), (3, 0), (4, symbol), (6, message((1, 0))))
    for feature, entry in ((128, table), (132, messages)):
        file = started(Event(1, 0, pf.USUAL | pf.ID), Event(2, 91, pf.USUAL | pf.ID, id=2))
        file.features[feature] = file.pack("I", len(entry)) + entry
        file.features[129] = b"event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,91\0"
        file.features[129] += b"trace_offcpu\0true\0"
        text = f"{TEXT:x} T _text\n{TEXT + 64:x} t work [snd]\n".encode()
        whole = file.framed(32769, file.pack("I", len(text)) + pf.padded(text))
        for kind, body in ((32772, whole[:30]), (32772, whole[30:]), (32773, b"")):
            file.add(kind, body)
        file.sample(IN_KERNEL, TEXT + 70, IN_USER, A + 8, time=10)
        file.sample(B + 8, time=20, event=1)
        file.add_with_trailer(14, b"", time=90)
        yield file.as_file()


def sysprof() -> Seeds:
    for order in "<>":
        symbols = struct.pack(order + "QQIIII32x", A, A + 256, 5, 64, 0, 0) + b"bundled\0"
        files = {
            b"__symbols__": symbols,
            b"/proc/kallsyms.gz": gzip.compress(f"{TEXT:x} T _text\n".encode()),
        }
        jit = 0xE000000000000001
        frames = [
            (4, "", [], b"app -v\0"),
            (3, "4Q", [A, B, 0, 0], b"/nowhere/a.so\0@abcdef12\0"),
            (15, "IHH", [0, 2, 2], b"/a\0/b\0"),
            (7, "IQ", [1, jit], b"jitted\0"),
            (2, "HHi5Q", [5, 0, 5, IN_KERNEL, TEXT + 8, IN_USER, A + 16, jit], b""),
            (5, "i", [6], b""),
            (14, "QqiHHQ", [B, 48, 5, 1, 0, A + 300], b""),
            (11, "40s", [b"id"], b"value\0"),
            *((13, "HH256s", [0x8001, len(data), path], data) for path, data in files.items()),
            (6, "", [], b""),
        ]
        capture = struct.pack(order + "IB", 0xFDCA975E, 1) + (b"\1" if order == "<" else b"")
        capture = capture.ljust(256, b"\0")
        for time, (kind, layout, values, rest) in enumerate(frames):
            body = pf.padded(struct.pack(order + layout, *values) + rest)
            capture += struct.pack(order + "HhiqB7x", 24 + len(body), 0, 5, time, kind) + body
        yield capture


MAPS = "\nMAPPED_LIBRARIES:\n00001000-00002000 r-xp 00000000 00:00 0 /nowhere/app\n"


def pprof() -> Seeds:
    strings = ["", "samples", "count", "cpu", "nanoseconds", "main", "a.c", "tenant", "thread"]
    line = (4, message((1, 1), (2, 10)))
    profile = message(
        (1, message((1, 1), (2, 2))),
        (1, message((1, 3), (2, 4))),
        (2, message((1, [1, 2]), (2, [3, 3000]), (3, message((1, 7), (2, 5))))),
        (2, message((1, 2), (2, 1), (2, 9), (3, message((1, 8), (3, 64), (4, 2))))),
        (3, message((1, 1), (2, 0x1000), (3, 0x2000), (5, 6), (6, 5))),
        (4, message((1, 1), (2, 1), (3, 0x1010), line, line)),
        (4, message((1, 2), (2, 1), (3, 0x1020))),
        (5, message((1, 1), (2, 5), (3, 5), (4, 6), (5, 1))),
        *((6, text) for text in strings),
        *[(9, 1000), (10, 50), (11, message((1, 3), (2, 4))), (12, 10), (13, 5), (14, 3)],
    )
    yield from (profile, gzip.compress(profile))
    for layout in ("<12Q", ">12I"):
        yield struct.pack(layout, 0, 3, 0, 100, 0, 4, 2, 0x1010, 0x1020, 0, 1, 0) + MAPS.encode()
    for legacy in (
        f"heap profile: 3: 5120 [9: 99000] @ heap_v2/524288\n1: 1024 [4: 4096] @ 0x1010\n{MAPS}",
        "--- contention:\ncycles/second=2000000000\nsampling period=5\n900 3 @ 0x1010\n",
        "goroutine profile: total 5\n4 @ 0x1010 0x1020\n#\t0x1010\tmain.f+0x1\t/a.go:3\n",
        "--- threadz 1 ---\n\n--- Thread 7f01 (name: main/10) stack: ---\n  0x1010 0x1020\n"
        "--- Thread 7f02 (name: io/11) stack: ---\n  [same as previous thread]\n",
        "--- heapz 1 ---\nformat = java\nresolution = bytes\n 70 2 @ 0x3\n\n 0x3 B.f (B.java:3)\n",
        f"heap_v2/1\n  t*: 2: 96 [0: 0]\n@ 0x1010\n  t*: 2: 96 [0: 0]\n  t0: 2: 96 [0: 0]\n{MAPS}",
    ):
        yield legacy.encode()


def text() -> Seeds:
    folded = "Run 3\n\n# note\nпоток;main;计算(int)_[i] 30\r\napp-7/8;lib`f_[j];read_[k] 1.5\n"
    script = (
        "# cmdline : perf record\nmy app  70/71 [002] 100.000100:     250000 cpu-clock:ppp:\n"
        "\tffffffff81000010 do_read.isra.0+0x10 ([kernel.kallsyms])\n\t11a0 tiny+0x5 (inlined)\n"
        "  a.c:3\n\t11a0 _ZN2ns4workEi+0x20 (/opt/my app (deleted))\n"
        "\t27 [unknown] (/tmp/perf-7.map)\n"
        "\ncc1 72 100.2: sched:sched_switch: prev_pid=3\n\tdef [unknown] ([unknown])\n\n"
        "cc1 72 100.3: 1 cycles:u: abc main+0x1 (/bin/cc1)\n"
    )
    for sample in (folded, script):
        yield from (sample.encode(), sample.encode("utf-16"), gzip.compress(sample.encode()))


def kiln() -> Seeds:
    for event in ("cpu-clock", "wall"):
        made = MadeProfile(lost=1)
        inlined = Frame("tiny", 3, "a.c", inlined=True)
        made.add(["main", "work", inlined, Frame("read", module=KERNEL)], 0, event=event)
        made.add(["main", "main"], 5000, thread=("pool", 11), event=event, state=BLOCKED)
        made.add(["other"], 9000, event="faults")
        labels = made_profile.section(2, 1, "<>>>", [(0, 3, 4, 0)])
        mappings = made_profile.section(12, 0, "ddndd>>n", [(A, B, 0, A, 1, 1, 1, 5)])
        notes = made_profile.section(13, 0, ">>", [(3, 4)])
        chunk = made.write().read_bytes()[32:]
        payload = subprocess.check_output(["zstd", "-d"], input=chunk)
        yield bytes(payload[:-3] + labels + mappings + notes + bytes(3))
    yield made.write().read_bytes()


TARGETS: dict[str, Callable[[], Seeds]] = {
    "elf": elf,
    "dwarf": dwarf,
    "types": dwarf,
    "cfi": cfi,
    "go": go,
    "demangle": demangle,
    "jitdump": jitdump,
    "perf-map": perf_map,
    "perf-data": perf_data,
    "simpleperf": simpleperf,
    "sysprof": sysprof,
    "pprof": pprof,
    "text": text,
    "kiln": kiln,
}
