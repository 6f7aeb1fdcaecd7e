"""Real programs to profile. Each function makes what it needs and returns the command to run."""

import hashlib
import os
from pathlib import Path

from measure import CACHE, Unavailable, need, output

PROGRAMS = Path(__file__).resolve().parent / "programs"
PYTHON = Path("/usr/bin/python3.11")


def compiled(source: str, compiler: str, *flags: str) -> Path:
    """Builds a file of programs/ at -O2 -g, unless the cache has this version of it."""
    need(compiler)
    path = PROGRAMS / source
    version = hashlib.sha256(path.read_bytes() + " ".join(flags).encode()).hexdigest()[:12]
    binary = CACHE / version / path.stem
    if not binary.exists():
        binary.parent.mkdir(parents=True, exist_ok=True)
        output(compiler, "-O2", "-g", path, *flags, "-o", f"{binary}.{os.getpid()}")
        os.rename(f"{binary}.{os.getpid()}", binary)
    return binary


def python(seconds: float = 5, rounds: int | None = None) -> list[str]:
    """Debian's CPython with python3.11-dbg. With `rounds`, it prints what a round takes."""
    if not PYTHON.exists() or not Path(f"{PYTHON}-dbg").exists():
        raise Unavailable("python3.11 and python3.11-dbg are not installed")
    amount = ["--rounds", str(rounds)] if rounds else ["--seconds", str(seconds)]
    return [str(PYTHON), "-I", str(PROGRAMS / "mixed.py"), *amount]


def cxx(seconds: float = 5) -> list[str]:
    """Template-heavy C++ at -O2 -g: containers, regular expressions, variants and streams."""
    return [str(compiled("templates.cpp", "g++", "-std=c++20")), str(seconds)]


def clang() -> list[str]:
    """Clang compiling that program, which takes about five seconds."""
    need("clang++-19")
    source = str(PROGRAMS / "templates.cpp")
    return ["clang++-19", "-std=c++20", "-O2", "-c", source, "-o", os.devnull]


def make(files: int = 40) -> list[str]:
    """A parallel make of a C project, which is written to the current folder."""
    need("make", "gcc")
    folder = Path("project").resolve()
    folder.mkdir(exist_ok=True)
    folder.chmod(0o777)
    for file in range(files):
        functions = (
            f"double part_{file}_{n}(const double *v, int count, char *text) {{\n"
            f"  double sum = {n};\n"
            f"  for (int i = 0; i < count; i++) sum += i % {n + 2} ? sqrt(v[i]) : v[i] * {file};\n"
            f'  return sum + snprintf(text, 32, "%f", sum) + strlen(text);\n}}\n'
            for n in range(20)
        )
        headers = "".join(f"#include <{name}.h>\n" for name in ("math", "stdio", "string"))
        (folder / f"part{file}.c").write_text(headers + "".join(functions))
    (folder / "Makefile").write_text(
        "CFLAGS = -O2 -g -fPIC\n"
        "libparts.so: $(patsubst %.c,%.o,$(wildcard *.c))\n"
        "\tgcc -shared $^ -lm -o $@ && rm $^ $@\n"
    )
    return ["make", "-s", "-B", "-j4", "CC=gcc", "-C", str(folder)]


def short_processes(count: int = 2000) -> list[str]:
    """A parallel make whose every step is one process that lives for a millisecond or so."""
    need("make")
    Path("short.mk").write_text(
        f"all: {' '.join(f'step{n}' for n in range(count))}\nstep%:\n\t@md5sum -- /bin/sh\n"
    )
    return ["make", "-s", "-j4", "-f", str(Path("short.mk").resolve())]


def many_threads(count: int = 1000) -> list[str]:
    """Threads that take turns to work. It prints a line once all run, and ends with its input."""
    return [str(compiled("threads.c", "gcc", "-pthread")), str(count)]
