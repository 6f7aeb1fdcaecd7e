"""What scenario tests share: running Kiln, building small programs, reading stacks."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KILN_BUILD", ROOT / "build")).resolve()
KILN = BUILD / "kiln"
PROGRAMS = ROOT / "tests" / "programs"
NOBODY = 65534


def need(*tools):
    """Skips the test unless every tool is installed."""
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def run(*argv, status=0, text=True, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is given as None."""
    if text:
        options["errors"] = "backslashreplace"
    argv = [a if isinstance(a, bytes) else str(a) for a in argv]
    done = subprocess.run(argv, capture_output=True, text=text, timeout=timeout, **options)
    assert status is None or done.returncode == status, f"{argv}: {done.returncode}\n{done.stderr}"
    return done


def ordinary_user_command(user=NOBODY):
    """The start of a command line that runs Kiln without privilege, in the test's folder."""
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("perf_event_paranoid is above 2")
    if os.geteuid() != 0:
        return [str(KILN)]
    copy = Path("kiln-copy").resolve()
    if not copy.exists():
        shutil.copy(KILN, copy)
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", str(copy)]


def agent_capabilities():
    """Flags with which setpriv keeps what the agent's systemd unit grants."""
    unit = (ROOT / "packaging/kiln-agent.service.in").read_text()
    names = re.search(r"^AmbientCapabilities=(.*)", unit, re.M)[1].lower().split()
    capabilities = ",".join(name.replace("cap_", "+") for name in names)
    return [f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"]


def kiln(*arguments, ordinary=False, **options):
    return run(*(ordinary_user_command() if ordinary else [KILN]), *arguments, **options)


def kiln_json(*arguments, **options):
    return json.loads(kiln(*arguments, **options).stdout)


def build(source, *flags, compiler="gcc", output="prog", suffix=".c"):
    """Compiles source text, or a Path, at -O2 -g. `#include "work.h"` is at hand."""
    need(compiler)
    if not isinstance(source, Path):
        path = Path(Path(output).name + suffix)
        path.write_text(source)
        source = path
    run(compiler, "-O2", "-g", f"-I{PROGRAMS}", source, *flags, "-o", output)
    return Path(output).resolve()


def folded(*arguments):
    """Weight by `thread;root;...;leaf`, from `kiln export`."""
    stacks = Counter()
    for line in kiln("export", "--format", "folded", *arguments).stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[stack] += int(weight)
    return stacks


def record(*command, flags=(), ordinary=False, **options):
    """Records a command into profile.kiln and returns its folded stacks."""
    kiln("record", *flags, "--", *command, ordinary=ordinary, **options)
    return folded()


def share(stacks, pattern):
    """The share of the weight whose stack matches a regex."""
    assert stacks.total() > 0, "no samples"
    return sum(w for stack, w in stacks.items() if re.search(pattern, stack)) / stacks.total()


def assert_share(stacks, pattern, least=0.85):
    assert share(stacks, pattern) >= least, f"{pattern} in {stacks.most_common(5)}"
