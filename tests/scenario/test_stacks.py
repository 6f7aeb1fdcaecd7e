"""Whole stacks from real compilers, linkers and runtimes, by both ways of copying a stack."""

import platform
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import PROGRAMS, assert_share, build, folded, kiln, need, need_root, record, run, share

STACKS = PROGRAMS / "stacks"
FAST = ["-F", "4999"]
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64 code")
both_users = pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])

MAIN = r"^prog;_start;(__libc_start\w+;|libc_start\w+;|libc\.so[^;]*;)+main"
KINDS = {
    "plain": MAIN + ";plain;leaf",
    "realigned": MAIN + ";realigned;leaf",
    "signal": MAIN + ";sender;.*;handler;leaf",
    "noreturn": MAIN + ";child;quit;leaf",
    "thread": r"^io worker;[^[]*;worker;leaf",
    "coroutine": r"^prog;[^;[]+;coroutine;leaf",
    "vdso": MAIN + ";ticker",
}


def through(stacks, pattern):
    """The stacks that match."""
    return Counter({stack: n for stack, n in stacks.items() if re.search(pattern, stack)})


def record_with_perf(*command):
    need("perf")
    options = "--no-bpf-event -No perf.data -k mono -F 1999 -e cpu-clock:u --call-graph dwarf"
    run("perf", "record", *options.split(), *command)
    return folded("perf.data")


def assert_kinds(stacks, kinds):
    for kind in kinds:
        assert through(stacks, KINDS[kind]).total() >= 10, f"{kind}: {stacks.most_common(12)}"
    assert_share(through(stacks, ";(leaf|ticker)"), "|".join(KINDS[kind] for kind in kinds), 0.98)


@both_users
def test_kinds_of_frame(ordinary):
    program = build(STACKS / "kinds.c", "-pthread")
    assert_kinds(record(program, *KINDS, flags=FAST, ordinary=ordinary), KINDS)


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-static"),
        ("gcc", "-static-pie"),
        ("gcc", "-fuse-ld=gold -no-pie"),
        ("gcc", "-O0"),
        ("gcc", "-Wl,--no-eh-frame-hdr"),
        ("gcc", "-fno-asynchronous-unwind-tables -gz"),  # only .debug_frame
        ("gcc", "-fno-asynchronous-unwind-tables -g0"),
        ("gcc", "-fno-asynchronous-unwind-tables -g0 -fno-omit-frame-pointer"),
        ("clang-19", "-fuse-ld=lld"),
        pytest.param("gcc", "-m32", marks=x86_only),
        ("musl-gcc", "-static"),
    ],
)
def test_ways_to_build(compiler, flags):
    if flags == "-m32" and not Path("/usr/lib32/crt1.o").exists():
        pytest.skip("the 32-bit C library is not installed")
    program = build(STACKS / "kinds.c", "-pthread", *flags.split(), compiler=compiler)
    kinds = [kind for kind in KINDS if (kind, compiler) != ("coroutine", "musl-gcc")]
    assert_kinds(record(program, *kinds, flags=FAST), kinds)


DEEP = {
    "deep": MAIN + ";(down;){900}leaf",
    "hollow": MAIN + ";hollow;leaf",
    "alternate": MAIN + ";alternate;sender;.*;handler;leaf",
}


def test_privilege_gives_stacks_of_any_depth():
    need_root()
    stacks = through(record(build(STACKS / "kinds.c", "-pthread"), *DEEP), ";leaf")
    for pattern in DEEP.values():
        assert_share(stacks, pattern, 0.1)
    assert_share(stacks, "|".join(DEEP.values()), 1)


def test_a_stack_that_was_not_all_copied_is_marked():
    program = build(STACKS / "kinds.c", "-pthread")
    stacks = through(record(program, "hollow", "alternate", "deep", ordinary=True), ";leaf")
    cut = [r"(down;){50,70}leaf", "hollow;leaf", r"(?!.*main).*;handler;leaf"]
    for pattern in cut:
        assert_share(stacks, rf"^prog;\[truncated\];{pattern}", 0.1)
    assert_share(stacks, r"^prog;\[truncated\];", 1)


def test_frame_pointers_lead_past_the_end_of_the_copy():
    program = build(STACKS / "kinds.c", "-pthread", "-O0")
    assert_share(through(record(program, "hollow", ordinary=True), ";leaf"), ";main;hollow;leaf")


@x86_only
def test_coroutine_that_is_started_by_a_stub():
    source = r"""
        #include "work.h"
        #include <unistd.h>
        __asm__(".text; .globl stub; stub: mov %rsi, %rsp; call *%rdi; ud2");
        void stub(void (*function)(void), char *stack);
        _Alignas(16) char stack[65536];
        void coroutine(void) { WORK(60); _exit(0); }
        int main(void) { stub(coroutine, stack + sizeof stack); }"""
    assert_share(through(record(build(source)), ";coroutine"), "^prog;stub;coroutine", 1)


@x86_only
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_assembly_without_rules(flag):
    stacks = record(build(STACKS / "assembly.c", flag), flags=FAST)
    for name in ["frameless", "pushes", "opaque", "framed", "careless", "calls_back;leaf", "tiny"]:
        assert_share(through(stacks, f";{name}$"), f"{MAIN};caller;{name}$", 1)
    assert_share(through(stacks, ";lost$"), r"^prog;\[truncated\];lost$", 0.98)


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("clang-19", ["-fuse-ld=lld"])])
def test_calls_through_the_procedure_linkage_table(compiler, flags):
    source = """#include <stdlib.h>
    volatile int sink;
    int main(void) { for (int i = 0; i < 30000000; i++) sink = abs(i); }"""
    stacks = record(build(source, "-fno-builtin", *flags, compiler=compiler), flags=FAST)
    assert_share(through(stacks, r";(main|abs|abs@plt|\[?prog\b[^;]*)$"), MAIN, 1)


def test_start_up_in_the_dynamic_loader_and_lazy_binding():
    source = """#include <stdlib.h>
    #include "work.h"
    static int chosen(void) { return 0; }
    NOINLINE void *resolver(void) { WORK(20); return chosen; }
    int late(void) __attribute__((ifunc("resolver")));
    __attribute__((constructor)) void early(void) { WORK(20); }"""
    library = build(source, "-shared", "-fPIC", output="libstart.so")
    program = build("int late(void); int main(void) { late(); }", library, "-Wl,-z,lazy")
    stacks = record(program, flags=FAST)
    assert_share(through(stacks, ";early$"), r"^prog;[^[]*;early$", 1)
    assert_share(through(stacks, ";resolver$"), MAIN + ";.*;resolver$", 1)


def test_libraries_that_take_turns_at_one_address():
    for name in "ab":
        source = f'#include "work.h"\nvoid work_{name}(void) {{ WORK(5); }}'
        build(source, "-shared", "-fPIC", output=f"lib{name}.so")
    program = build("""#include <dlfcn.h>
    #define USE(n) __attribute__((noinline)) void use_##n(void) { \\
        void *library = dlopen("./lib" #n ".so", RTLD_NOW); \\
        ((void (*)(void))dlsym(library, "work_" #n))(); dlclose(library); }
    USE(a) USE(b)
    int main(void) { for (int i = 0; i < 5; i++) use_a(), use_b(); }""")
    stacks = through(record(program, flags=FAST), ";work_")
    assert_share(stacks, r";main;use_(a|b);work_\1", 1)
    assert 0.2 < share(stacks, "work_a") < 0.8


@pytest.mark.once
def test_rust():
    need("rustc")
    Path("prog.rs").write_text("""
    #[inline(never)] fn leaf() {
        for i in 0..100_000_000u64 { unsafe { std::ptr::read_volatile(&i); } }
    }
    fn main() { std::thread::spawn(leaf).join().unwrap(); }""")
    run("rustc", "-O", "-g", "prog.rs")
    stacks = through(record("./prog"), "prog::leaf")
    assert_share(stacks, r"^prog;[^;]*(clone|libc).*;prog::leaf", 1)


@pytest.mark.once
@both_users
@pytest.mark.parametrize("link", ["", "-s -w"], ids=["full", "stripped"])
def test_go(ordinary, link):
    need("go")
    run("go", "build", f"-ldflags={link}", "-o", "prog", STACKS / "garbage.go")
    stacks = record("./prog", "400", flags=FAST, ordinary=ordinary)
    assert share(stacks, r"\[truncated\]") < 0.03, through(stacks, "truncated").most_common(5)
    goroutine = r"^prog;runtime\.goexit;(main\.main\.[\w.]+;)?main\.worker;"
    assert_share(through(stacks, r";main\.leaf$"), goroutine + r"main\.middle;main\.leaf$", 1)
    assert_share(through(stacks, "gcDrain"), r";runtime\.systemstack;.*gcDrain", 1)


@pytest.mark.once
@both_users
def test_cgo(ordinary):
    need("go", "gcc")
    run("go", "build", "-o", "prog", STACKS / "cgo.go")
    stacks = record("./prog", ordinary=ordinary)
    enter = r"^prog;runtime\.goexit;runtime\.main;main\.main;main\.enter;.*;runtime\.cgocall;"
    assert_share(through(stacks, ";c_leaf$"), enter + r"runtime\.asmcgocall;.*c_middle;c_leaf$")
    assert_share(through(stacks, r";main\.back$"), enter + r".*;main\.back$")


def test_unwinds_what_perf_recorded():
    program = build(STACKS / "kinds.c", "-pthread")
    assert_kinds(record_with_perf(program, *KINDS), KINDS)


@pytest.mark.parametrize(
    "flags",
    [
        "-mbranch-protection=pac-ret+leaf",
        "-fomit-frame-pointer",
        "-DCALL_CHAIN",
        "-mbranch-protection=standard -fno-asynchronous-unwind-tables -fno-unwind-tables -g0",
    ],
)
def test_arm64(flags):
    need("qemu-aarch64")
    link = ["-static", "-pthread", "-Wl,--build-id=0x0123456789abcdef", STACKS / "self_sampler.c"]
    program = build(STACKS / "kinds.c", *link, *flags.split(), compiler="aarch64-linux-gnu-gcc")
    kinds = ["plain", "realigned", "signal", "coroutine"][: 2 if "CALL_CHAIN" in flags else 4]
    emulator = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on"]
    Path("perf.data").write_bytes(run(*emulator, program, *kinds, text=False).stdout)
    assert_kinds(folded("perf.data"), kinds)


def test_a_blocked_stack_without_its_frame_pointer_takes_no_stale_frames():
    """An ordinary user learns only the stack pointer and the pc of a thread that waits."""
    source = """#include <stdio.h>
    #include <unistd.h>
    void noise(void) { char text[99]; sprintf(text, "%f", 1.5); fputs(text, stderr); }
    void nap(void) { char unused[3000]; usleep(30000); }
    void call(void (*function)(void)) { function(); }
    int main(void) { for (int i = 0; i < 4; i++) call(noise), nap(), call(noise), call(nap); }"""
    stacks = through(record(build(source, "-O0"), flags=["--wall"], ordinary=True), ";nap;")
    assert_share(stacks, MAIN + ";(call;)?nap;usleep", 1)
    assert_share(stacks, ";call;nap", 0.1)


@x86_only
@pytest.mark.once
def test_a_real_program_unwinds_the_same_without_its_unwind_tables():
    need("perl", "readelf")
    program = Path(shutil.copy(shutil.which("perl"), "prog")).resolve()
    script = "use Data::Dumper; Dumper([sort { $a <=> $b } split //]) for 1 .. 20000"
    record_with_perf(program, "-e", script)

    def addresses():
        samples = kiln("export", "--format", "script", "perf.data").stdout.strip().split("\n\n")
        return [re.findall(r"^\t *(\w+) ", sample, re.M) for sample in samples]

    expected, contents = addresses(), bytearray(program.read_bytes())
    sections = run("readelf", "-SW", program).stdout
    tables = re.findall(r"\.eh_frame\w* +\w+ +\w+ (\w+) (\w+)", sections)
    for offset, size in ((int(offset, 16), int(size, 16)) for offset, size in tables):
        contents[offset : offset + size] = bytes(size)
    program.write_bytes(contents)
    same = sum(a == b for a, b in zip(addresses(), expected, strict=True))
    assert tables and max(map(len, expected)) > 10 and same >= 0.97 * len(expected)


@x86_only
@pytest.mark.once
def test_cgo_whose_c_code_overwrites_the_frame_pointer():
    need("go", "gcc")
    need_root()
    run("go", "build", "-o", "prog", STACKS / "cgo.go")
    below = r"runtime\.asmcgocall;c_middle;c_leaf$"
    whole = rf"^prog;runtime\.goexit;.*;main\.enter;.*;runtime\.cgocall;{below}"
    assert_share(through(record("./prog", "lose"), ";c_leaf$"), whole, 1)
    cut = through(record("./prog", "lose", ordinary=True), ";c_leaf$")
    assert_share(cut, rf"^prog;\[truncated\];{below}", 1)
