"""Data-type profiling and annotation: coverage, correctness, and speed beside perf."""

import shutil
import tempfile
from pathlib import Path

from measure import CACHE, Unavailable, need, output

PERF_SOURCE = Path("/usr/src/linux-source-6.12.tar.xz")
# What data-type profiling and annotation do not use.
PERF_WITHOUT = (
    "LIBPYTHON LIBPERL SLANG LIBBPF JEVENTS LIBTRACEEVENT JVMTI LIBUNWIND LIBNUMA LIBAUDIT "
    "LIBCRYPTO LIBBABELTRACE LIBPFM4 LIBLLVM AUXTRACE SDT LIBCAP SHELLCHECK LIBDEBUGINFOD"
)


def perf_with_types() -> Path:
    """perf 6.12, built once from Debian's source."""
    program = CACHE / "perf-6.12"
    if program.exists():
        return program
    need("flex", "bison", "make")
    if not PERF_SOURCE.exists():
        raise Unavailable("linux-source-6.12 is not installed")
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        parts = ["tools", "scripts", "include", "lib", "arch/x86", "arch/arm64", "Makefile"]
        members = [f"linux-source-6.12/{part}" for part in parts]
        output("nice", "tar", "-C", folder, "--strip-components=1", "-xf", PERF_SOURCE, *members)
        flags = [f"NO_{feature}=1" for feature in PERF_WITHOUT.split()]
        output("nice", "make", "-C", f"{folder}/tools/perf", "JOBS=1", "WERROR=0", *flags, "perf")
        shutil.move(f"{folder}/tools/perf/perf", program)
    return program
