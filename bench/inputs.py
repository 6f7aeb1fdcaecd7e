"""Large binaries with debug data, made or fetched once and kept in the cache."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import CACHE, ROOT, Unavailable, need, output


def unpacked(name: str, package: str, *patterns: str) -> Path:
    """A folder with the matching files of a Debian package, which is not installed."""
    folder = CACHE / name
    if folder.exists():
        return folder
    need("apt-get", "dpkg-deb")
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        fetch = subprocess.run(["apt-get", "download", package], cwd=scratch, capture_output=True)
        if fetch.returncode:
            raise Unavailable(f"apt cannot fetch {package}")
        Path(scratch, "root").mkdir()
        unpack = 'dpkg-deb --fsys-tarfile "$0"/*.deb | tar -x -C "$0"/root --wildcards "$@"'
        output("sh", "-c", unpack, scratch, *patterns)
        shutil.move(f"{scratch}/root", folder)
    return folder


def vmlinux() -> Path:
    """Debian's cloud kernel with DWARF. Its crypto modules are unpacked beside it."""
    need("apt-cache")
    latest = "linux-image-cloud-amd64-dbg"
    listing = subprocess.run(["apt-cache", "depends", latest], capture_output=True, text=True)
    package = re.search(r"Depends: (\S+)", listing.stdout)
    image = "usr/lib/debug/boot/vmlinux-*"
    folder = unpacked("vmlinux", package[1] if package else latest, f"./{image}", "*/crypto/*.ko")
    return next(folder.glob(image))


def large_cxx_debug_file() -> Path:
    """The debug file of Ceph's manager daemon."""
    files = unpacked("ceph-mgr", "ceph-mgr-dbg", "*.debug").glob("**/.build-id/*/*.debug")
    return max(files, key=lambda path: path.stat().st_size)


def rust_program() -> Path:
    """An optimised program that uses much of Rust's standard library."""
    program = CACHE / "collections-rs"
    if not program.exists():
        need("rustc")
        source = ROOT / "bench/programs/collections.rs"
        output("rustc", "--edition=2021", "-O", "-g", source, "-o", program)
    return program


def build_id_debug_file(binary: str, package: str) -> Path:
    """The debug file that a Debian package has for an installed binary."""
    need("readelf")
    found = Path(binary).exists() and re.search(
        r"Build ID: (..)(\w+)", output("readelf", "-n", binary)
    )
    path = Path(f"/usr/lib/debug/.build-id/{found[1]}/{found[2]}.debug") if found else None
    if not path or not path.exists():
        raise Unavailable(f"{package} is not installed")
    return path
