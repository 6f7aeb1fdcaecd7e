"""One function has one name, whatever compilers and linkers made of it."""

import re
from pathlib import Path

import pytest
from harness import build, kiln, kiln_json, need, record, run, share
from symbolizing import (
    SOURCES,
    addresses_in,
    answers,
    assert_agrees_with_oracle,
    compile_inlines,
    frames,
    function_names,
    symbols,
)

CLONES = r"""
#include <stdlib.h>
volatile int sink;
struct pair { int used, unused; };
static __attribute__((noinline)) int scaled(struct pair *p, int by) { return p->used * by + sink; }
__attribute__((cold, noinline)) void complain(void) { sink = -1; }
__attribute__((noinline)) int checked(int n) {
    if (n > 100) { complain(); sink = n; complain(); abort(); }
    return n + sink;
}
int __internal_name(int n) {
    if (n > 50) { complain(); abort(); }
    return n * sink;
}
int public_name(int n) __attribute__((alias("__internal_name")));
int main(int argc, char **argv) {
    struct pair p = {argc, 0};
    return checked(scaled(&p, 7)) + __internal_name(argc);
}
"""


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_clones_pieces_and_aliases(debug):
    build(CLONES, debug)
    known = symbols("prog")
    clone = next(name for name in known if name.startswith("scaled."))
    assert frames("prog", known[clone])[-1][0] == "scaled"
    assert frames("prog", known["checked.cold"])[-1][0] == "checked"
    assert answers("prog", [known["checked.cold"] + 1])[0]["symbol"] == "checked.cold"
    names = function_names("prog", addresses_in("prog"))
    assert "public_name" in names
    assert "__internal_name" not in names


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("flags", [[], ["-flto"]])
def test_cxx_names(compiler, flags):
    need("ld.lld-19")
    link = ["-fuse-ld=lld"] * (compiler != "g++")
    build(SOURCES / "names.cpp", *flags, *link, compiler=compiler)
    names = function_names("prog", addresses_in("prog"))
    lambdas = ["{lambda(int)#1}", "{lambda(char const*)#2}"] if not link else ["$_0", "$_1"]
    assert {name for name in names if name and re.search("geo|caller|grow|hidden", name)} == {
        "caller",
        "geo::Box<unsigned long>::grow",
        "geo::hidden",
        "geo::(anonymous namespace)::Private::touch",
        "geo::only_inlined<unsigned long>",
        "geo::overloaded",
        *(f"caller::{name}::operator()" for name in lambdas),
    }
    with_dwarf = answers("prog", addresses_in("prog"))
    run("strip", "--strip-debug", "prog")
    for full, bare in zip(with_dwarf, answers("prog", addresses_in("prog")), strict=True):
        if bare["frames"]:
            assert full["frames"][-1]["function"] == bare["frames"][0]["function"]


def test_mangling_that_the_demangler_may_not_know():
    source = """template <class T> concept Small = sizeof(T) < 9;
        namespace n { template <class T> requires Small<T> T f(T t) { return t; } }
        int main(int argc, char **) { return n::f(argc) + 1; }"""
    build(source, "-std=c++20", "-O0", compiler="clang++-19", suffix=".cpp")
    assert "n::f<int>" in function_names("prog", addresses_in("prog"))


def test_libc_has_the_names_that_users_know():
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    for name in "malloc", "free", "puts", "read", "pthread_mutex_lock":
        assert kiln_json("symbolize", "--json", "-e", libc, name)["frames"][-1]["function"] == name


def test_folded_functions_keep_their_own_inline_frames():
    need("ld.lld-19")
    source = "volatile int sink;\n" + "".join(
        f"static inline void in_{n}(void) {{ sink = 7; }}\n"
        f"__attribute__((noinline)) void {n}(void) {{ in_{n}(); }}\n"
        for n in ("longer", "b")
    )
    source += "int main(void) { longer(); b(); return 0; }"
    build(source, "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", compiler="clang-19")
    assert symbols("prog")["longer"] == symbols("prog")["b"]
    inner, outer = (name for name, _, _ in frames("prog", symbols("prog")["b"]))
    assert inner == f"in_{outer}"


def test_nested_function():
    build("""
        volatile int sink;
        static inline void deep(void) { sink = 1; }
        int main(void) { __attribute__((noipa)) void nested(void) { deep(); } nested(); }
        int last(void) { return sink; }
    """)
    address = next(value for name, value in symbols("prog").items() if "nested" in name)
    assert [name for name, _, _ in frames("prog", address)] == ["deep", "nested"]


def test_symbol_without_a_size_reaches_to_the_next():
    build(r"""
        __asm__(".text\nbare: .skip 4\nnext: .skip 4");
        int main(void) { return 0; }
    """)
    bare = symbols("prog")["bare"]
    assert [frames("prog", bare + offset)[-1][0] for offset in (3, 4)] == ["bare", "next"]


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-Wl,-z,now -no-pie",
        "-fcf-protection -Wl,-z,ibtplt",
        "-fuse-ld=lld",
        "-fuse-ld=gold",
        "--target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared",
        "--target=i386-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC",
    ],
)
def test_plt_stubs(flags):
    need("llvm-objdump-19", "ld.lld-19")
    source = """int puts(const char *), getpid(void), getuid(void);
        int main(void) { return puts("") + getpid() + getuid(); }"""
    build(source, *flags.split(), compiler="clang-19")
    listing = run("llvm-objdump-19", "-d", "--disassemble-symbols=main", "prog").stdout
    calls = [int(a, 16) for a in re.findall(r"\t(?:call\w?|bl)\t0x(\w+) <(?!main)", listing)]
    found = [answer["frames"][0]["function"] for answer in answers("prog", calls)]
    assert found == ["puts@plt", "getpid@plt", "getuid@plt"]


def test_stripped_code_is_grouped_by_unwind_entry():
    compile_inlines()
    known = symbols("prog")
    run("strip", "prog")
    names = function_names("prog", range(known["host"], known["mark"] + 1))
    assert names == {f"prog+{known['host']:#x}"}
    assert function_names("prog", [known["second"] + 1]) == {f"prog+{known['second']:#x}"}


def test_vdso_entry_names_the_code_that_it_jumps_to():
    source = """volatile int sink;
        static __attribute__((noipa)) void body(void) { sink = 1; }
        void __vdso_time(void) { body(); }"""
    build(source, "-shared", "-fPIC", "-nostdlib")
    body = symbols("prog")["body"]
    run("strip", "prog")
    assert frames("prog", body + 1) == [("__vdso_time", None, 0)]


def test_file_without_section_headers_has_its_exported_names():
    compile_inlines("gcc", link=["-rdynamic"])
    mark = symbols("prog")["mark"]
    data = bytearray(Path("prog").read_bytes())
    data[0x28:0x30] = bytes(8)
    Path("prog").write_bytes(data)
    assert frames("prog", mark) == [("host", None, 0)]


GO = """package main

var sink int

func inner(n int) { sink += n * n }

func outer(n int) { inner(n); sink++ }

//go:noinline
func host(n int) { outer(n) }

func main() { host(3) }
"""


@pytest.mark.once
@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_stripped_go(mode):
    need("go")
    Path("main.go").write_text(GO)
    run("go", "build", f"-buildmode={mode}", "-o", "prog", "main.go")
    host = symbols("prog")["main.host"]
    run("strip", "prog", "-o", "stripped")
    chains = [frames("stripped", host + offset) for offset in range(12)]
    lines = [("main.inner", 5), ("main.outer", 7), ("main.host", 10)]
    assert [(name, "main.go", line) for name, line in lines] in chains
    assert kiln_json("symbolize", "--json", "-e", "stripped", "main.host")["address"] == host


RUST = """
mod shapes {
    pub struct Square(pub u64);
    impl Square {
        #[inline(always)]
        pub fn area(&self) -> u64 { self.0 * self.0 * self.0 }
    }
    #[inline(never)]
    pub fn total(n: u64) -> u64 { Square(n).area() + 1 }
}
fn main() { println!("{}", shapes::total(std::env::args().count() as u64)); }
"""


@pytest.mark.once
def test_rust():
    need("rustc")
    Path("prog.rs").write_text(RUST)
    run("rustc", "-O", "-g", "prog.rs")
    total = kiln_json("symbolize", "--json", "-e", "prog", "prog::shapes::total")["address"]
    names = {re.sub("[<>]", "", n) for n in function_names("prog", range(total, total + 12))}
    assert names >= {"prog::shapes::total", "prog::shapes::Square::area"}
    assert_agrees_with_oracle("prog", addresses_in("prog", step=499))


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_namesakes_are_two_rows_and_copies_are_one(debug):
    for name in "ab":
        Path(f"{name}.c").write_text(f"""#include "work.h"
            static NOINLINE void helper(void) {{ WORK(60); }}
            void from_{name}(void) {{ helper(); }}""")
    main = """#include "work.h"
        INLINE void both(void) { WORK(60); }
        void (*volatile out_of_line)(void) = both;
        void from_a(void), from_b(void);
        int main(void) { from_a(); from_b(); both(); out_of_line(); }"""
    build(main, "a.c", "b.c", debug)
    assert share(record("./prog"), ";helper") > 0.2
    rows = [row["function"] for row in kiln_json("report", "--json")["rows"]]
    assert sum(name.startswith("helper") for name in rows) == 2
    assert sum(name.startswith("both") for name in rows) == 1
    assert "a.c" in kiln("report").stdout


SPLIT = r"""
#include <stdio.h>
#include <unistd.h>
#include "work.h"
volatile int sink;
NOINLINE void leaf(void) { WORK(15); }
#define BULK leaf(); for (int i = 0; i < n; i++) { sink += getpid(); printf("%.0d", 0); \
    sink *= 3; printf("%.0d", 0); usleep(sink & 1); printf("%.0d", 0); getuid(); getgid(); }
static void work(int n) { if (n > 5) return; BULK }
NOINLINE void others(int n) { work(n); work(n + sink); work(sink); BARRIER(); }
NOINLINE void caller(int n) { work(n); BARRIER(); }
void rejoined(int n) { if (n > 5) return; BULK sink++; }
static inline void twice(int n) { if (n) twice(n - 1); else leaf(); BARRIER(); }
int main(int argc, char **argv) {
    void (*volatile call)(int) = rejoined;
    if (argc > 9) others(argc);
    caller(argc); call(argc); twice(argc);
    return 0;
}
"""


def test_split_function_is_one_frame_and_recursion_is_two():
    program = build(SPLIT)
    assert "work.part.0" in symbols("prog")
    stacks = record(program, flags=["-F", "4999"])
    found = {m[1] for stack in stacks if (m := re.search(";main;(.*);leaf", stack))}
    assert found == {"caller;work", "rejoined", "twice;twice"}


def test_labels_belong_to_a_routine_without_a_size():
    build(r"""
        __asm__(".text\n.globl typed\n.type typed, %function\ntyped: .skip 4\nagain: .skip 4\n"
                ".globl plain\nplain: .skip 4\nplain.loop: .skip 4\nhelper: .skip 4");
        int main(void) { return 0; }
    """)
    known = symbols("prog")
    names = [frames("prog", known[label])[-1][0] for label in ("again", "plain.loop", "helper")]
    assert names == ["typed", "plain", "helper"]


def test_stripped_copy_that_ran_first_does_not_hide_names():
    build('#include "work.h"\nNOINLINE void leaf(void) { WORK(30); }\nint main(void) { leaf(); }')
    run("strip", "prog", "-o", "bare")
    assert share(record("sh", "-c", "./bare; ./prog"), ";main;leaf") > 0.7


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_resolver_is_not_named_after_what_it_resolves(debug):
    source = """static void body(void) {}
        static void *choose(void) { return body; }
        void f(void) __attribute__((ifunc("choose")));
        int main(void) { f(); return 0; }"""
    build(source, debug)
    assert frames("prog", symbols("prog")["choose"])[-1][0] == "choose"
