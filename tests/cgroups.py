"""A cgroup of one's own, so that recording by cgroup sees only what was put in it."""

import contextlib
import os
import re
import uuid
from pathlib import Path


@contextlib.contextmanager
def own_cgroup():
    """Yields its folder, or None without root and a cgroup v2 mount."""
    mount = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.M)
    if not mount or not os.access(mount[1], os.W_OK):
        yield None
        return
    folder = Path(mount[1]) / f"kiln-{uuid.uuid4().hex[:8]}.service"
    folder.mkdir()
    try:
        yield folder
    finally:
        folder.rmdir()


def inside(folder, *command):
    """A command line that joins the cgroup and then runs `command`."""
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(folder), *map(str, command)]
