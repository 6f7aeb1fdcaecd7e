"""A fresh clone builds, installs, packages and runs outside its checkout: `make test-install`."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, build, need, run

PROGRAM = """
#include "work.h"
INLINE void inner(void) { WORK(200); }
NOINLINE void host(void) { inner(); }
int main(void) { host(); BARRIER(); return 0; }
"""


@pytest.fixture(scope="module")
def clone():
    with tempfile.TemporaryDirectory(prefix="kiln-clone-") as folder:
        run("git", "clone", "--quiet", f"file://{ROOT}", f"{folder}/kiln")
        yield Path(folder) / "kiln"


def make(clone, *arguments):
    env = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
    return run("make", "-C", clone, *arguments, timeout=900, env={**env, "CCACHE_BASEDIR": clone})


@pytest.fixture(scope="module")
def prefix(clone):
    make(clone)
    make(clone, "install", f"PREFIX={clone.parent}/prefix")
    return clone.parent / "prefix"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_main_job(kiln):
    run(kiln, "record", "--", build(PROGRAM))
    assert re.search(r"(9\d|100)\.\d+%.*inner", run(kiln, "report").stdout)


def pkg_config(prefix, *flags):
    env = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    return run("pkg-config", *flags, "kiln", env=env).stdout.split()


def example(prefix, name, static=False):
    flags = pkg_config(prefix, "--cflags", "--libs", *["--static"] * static)
    flags = ["-l:libkiln.a" if static and flag == "-lkiln" else flag for flag in flags]
    source = prefix / "share/doc/kiln/examples" / f"{name}.c"
    return build(source, "-Wall", "-Werror", *flags, f"-Wl,-rpath,{prefix}/lib", output=name)


def test_installed_command_does_the_main_job(prefix):
    assert_main_job(prefix / "bin/kiln")
    assert "addr2line" in run(prefix / "bin/kiln-addr2line", "--help").stdout


@pytest.mark.parametrize("static", [False, True])
def test_examples_run_against_the_installed_library(prefix, static):
    program = build(PROGRAM)
    run(example(prefix, "flame_graph", static), program)
    assert "inner" in Path("flame.svg").read_text()
    run(prefix / "bin/kiln", "record", "--", program)
    tree = run(example(prefix, "call_tree", static), "profile.kiln").stdout
    assert re.search(r"main\n.*host\n.*inner\n", tree)
    host = re.search(r"(\w+) T host", run("nm", program).stdout)[1]
    frames = run(example(prefix, "symbolize", static), program, input=host).stdout
    assert re.search(r"host \S*prog.c:4", frames)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cat:
        os.write(cat.stdin.fileno(), b"ready")
        cat.stdout.read(5)
        assert "libc.so" in run(example(prefix, "where", static), cat.pid, "malloc").stdout
    assert ("libkiln.so" in run("ldd", "./where").stdout) != static


def test_libraries_export_the_headers_functions_and_nothing_else(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/kiln/*.h"))
    declared = set(re.findall(r"^KILN_API[^(]*?(\w+)\(", headers, re.M))
    for library, flag in ("libkiln.so", "-D"), ("libkiln.a", "-g"):
        symbols = run("nm", flag, "--defined-only", prefix / "lib" / library).stdout
        assert set(re.findall(r" [TDBR] (\w+)", symbols)) == declared
    source = "#include <kiln/kiln.h>\nint main() { return !kiln_version(); }"
    build(source, *pkg_config(prefix, "--cflags", "--libs"), compiler="g++", suffix=".cc")


def test_each_command_has_a_manual_page_and_completions(prefix):
    need("zsh", "fish")
    commands = run(prefix / "bin/kiln", "--help").stdout.split("Commands:")[1]
    for command in re.findall(r"^  (\w+)", commands, re.M):
        assert (prefix / f"share/man/man1/kiln-{command}.1").stat().st_size
    share = prefix / "share"
    bash = "COMP_WORDS=(kiln report --tr); COMP_CWORD=2; _kiln; echo $COMPREPLY"
    script = share / "bash-completion/completions/kiln"
    assert run("bash", "-c", f". {script}; {bash}").stdout == "--tree\n"
    fish = f"source {share}/fish/vendor_completions.d/kiln.fish; complete -C 'kiln report --tr'"
    assert run("fish", "-c", fish).stdout.startswith("--tree")
    zsh = "_describe() { print -l -- $choices }; words=(kiln report); CURRENT=3; PREFIX=-"
    assert "--tree:" in run("zsh", "-c", f"{zsh}; . {share}/zsh/site-functions/_kiln").stdout


def test_systemd_accepts_the_unit(prefix):
    need("systemd-analyze")
    done = run(
        "systemd-analyze", "verify", "--man=no", prefix / "lib/systemd/system/kiln-agent.service"
    )
    assert "kiln-agent" not in done.stderr


def test_a_build_without_optional_libraries_works_and_says_what_it_lacks(clone):
    flags = "-Dauto_features=disabled -Dbuildtype=plain -Dwerror=true"
    make(clone, "BUILD=build-plain", f"MESON_FLAGS={flags}", "NINJA_FLAGS=kiln")
    kiln = clone / "build-plain/kiln"
    assert_main_job(kiln)
    for asked in "annotate host", "types", "view --tui", "push --server http://127.0.0.1:9":
        assert re.search(
            "built without|this build", run(kiln, *asked.split(), status=1).stderr, re.I
        )


def test_uninstall_leaves_no_file(clone, prefix):
    other = clone.parent / "other"
    make(clone, "install", f"PREFIX={other}")
    assert (other / "bin/kiln").exists()
    make(clone, "uninstall")
    assert not [path for path in other.rglob("*") if not path.is_dir()]


def test_package_does_the_main_job(clone, prefix):
    need("dpkg-deb")
    make(clone, "deb")
    (package,) = clone.glob("build/kiln_*.deb")
    assert "libglib2.0" in run("dpkg-deb", "-f", package, "Depends").stdout
    assert "libcurl" in run("dpkg-deb", "-f", package, "Recommends").stdout
    # Only a machine that is there for testing has its own packages changed.
    if os.geteuid() == 0 and os.environ.get("CI") and not Path("/usr/bin/kiln").exists():
        run("dpkg", "--install", package)
        try:
            assert_main_job("/usr/bin/kiln")
        finally:
            run("dpkg", "--purge", "kiln")
    else:
        run("dpkg-deb", "--extract", package, "root")
        assert_main_job("root/usr/bin/kiln")
