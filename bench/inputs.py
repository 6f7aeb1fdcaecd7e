"""Large binaries with debug data, made or fetched once and kept in the cache."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import CACHE, Unavailable, need, output

KERNEL_PACKAGE = "linux-image-cloud-amd64-dbg"


def vmlinux() -> Path:
    """Debian's cloud kernel with DWARF. Its crypto modules are unpacked beside it."""
    folder = CACHE / "vmlinux"
    if not folder.exists():
        need("apt-get", "dpkg-deb")
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unpack_kernel(Path(scratch))
            shutil.move(f"{scratch}/root", folder)
    return next(folder.glob("usr/lib/debug/boot/vmlinux-*"))


def unpack_kernel(scratch: Path) -> None:
    listing = subprocess.run(
        ["apt-cache", "depends", KERNEL_PACKAGE], capture_output=True, text=True
    )
    package = re.search(r"Depends: (\S+)", listing.stdout)
    fetch = ["apt-get", "download", package[1] if package else KERNEL_PACKAGE]
    if subprocess.run(fetch, cwd=scratch, capture_output=True).returncode:
        raise Unavailable(f"apt cannot fetch {KERNEL_PACKAGE}")
    (scratch / "root").mkdir()
    unpack = 'dpkg-deb --fsys-tarfile "$0"/*.deb | tar -x -C "$0"/root --wildcards "$@"'
    output("sh", "-c", unpack, scratch, "./usr/lib/debug/boot/vmlinux-*", "*/crypto/*.ko")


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
