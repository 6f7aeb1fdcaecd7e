"""What the tests of `kiln record` share."""

import contextlib
import functools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import KILN, PROGRAMS, build, kiln_json, ordinary_user_command

for_both_users = pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])


@functools.cache
def _targets_image(*flags):
    with tempfile.TemporaryDirectory() as folder:
        source = PROGRAMS / "targets.c"
        return build(source, "-pthread", *flags, output=f"{folder}/targets").read_bytes()


def target(mode, number, *flags):
    """The command line of one mode of programs/targets.c."""
    path = Path("targets").resolve()
    if not path.exists():
        path.write_bytes(_targets_image(*flags))
        path.chmod(0o755)
    return [str(path), mode, str(number)]


def info():
    return kiln_json("info", "--json")


def as_user(ordinary):
    """The start of a command line that runs another program as Kiln's user."""
    return ordinary_user_command()[:-1] if ordinary else []


@contextlib.contextmanager
def started(*argv, **options):
    """A process with pipes for streams, which is killed if it outlives the block."""
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen(list(map(str, argv)), text=True, **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def recorder(*arguments, ordinary=False, **options):
    command = ordinary_user_command() if ordinary else [KILN]
    return started(*command, "record", *arguments, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def let_run(pid, seconds):
    """Waits until a process has used that much more CPU time."""
    until = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) >= until)


def child_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
