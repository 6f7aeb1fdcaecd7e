"""A cgroup of one's own, so that recording by cgroup sees only what was put in it."""

import contextlib
import os
import re
import uuid
from pathlib import Path


@contextlib.contextmanager
def own_cgroup():
    """Yields its folder, or None unless perf events use cgroup v2 and this user may make one."""
    mounts = Path("/proc/mounts").read_text()
    mount = re.search(r"^\S+ (\S+) cgroup2 ", mounts, re.M)
    if not mount or "perf_event" in mounts or not os.access(mount[1], os.W_OK):
        yield None
        return
    folder = Path(mount[1]) / f"kiln-{uuid.uuid4().hex[:8]}.service"
    folder.mkdir()
    try:
        yield folder
    finally:
        for below, _, _ in os.walk(folder, topdown=False):
            os.rmdir(below)


def inside(folder, *command):
    """A command line that joins the cgroup and then runs `command`."""
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(folder), *map(str, command)]
