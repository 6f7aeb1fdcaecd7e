"""Builds what a guest boots: Debian's kernel, and an initramfs with BusyBox and Kiln."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from debian import Packages
from harness import BUILD, KILN, PROGRAMS, ROOT

HERE = Path(__file__).resolve().parent
MODULES = ["wp512", "tcrypt", "overlay"]
OPTIONAL_FEATURES = ["debuginfod", "libpfm", "disassembly", "tui", "push"]


class Image:
    def __init__(self, name):
        self.name = name
        self.debian = {"x86_64": "amd64", "arm64": "arm64"}[name]
        self.machine = {"x86_64": "x86_64", "arm64": "aarch64"}[name]
        self.native = self.machine == platform.machine()
        self.triplet = f"{self.machine}-linux-gnu"
        self.folder = BUILD / "vm" / name
        self.packages = Packages(self.debian, self.folder)
        series = os.environ.get("KILN_VM_KERNEL")
        self.kernel_package = f"linux-image-{series + '-' if series else ''}cloud-{self.debian}"
        self.system = self.folder / self.kernel_package
        self.sysroot = Path("/")
        self.root = self.folder / "root"

    def fetch_kernel(self):
        if not self.system.exists():
            names = [self.packages.behind(self.kernel_package), "busybox-static"]
            self.packages.unpack(names, self.system)
        return next(self.system.glob("boot/vmlinuz-*"))

    def cross_build(self):
        lists = (ROOT / "tools/packages/build").glob("*.txt")
        names = sorted(
            {n for path in lists for n in path.read_text().split() if n.endswith("-dev")}
        )
        folder = self.folder / f"cross-{hashlib.sha256(str(names).encode()).hexdigest()[:8]}"
        self.sysroot = folder / "sysroot"
        if not self.sysroot.exists():
            folder.mkdir(parents=True, exist_ok=True)
            self.packages.unpack(names, self.sysroot, dependencies=True)
        libraries = [f"{self.sysroot}/{lib}/{self.triplet}" for lib in ("usr/lib", "lib")]
        (folder / "cross.ini").write_text(
            f"""[binaries]
c = '{self.triplet}-gcc'
ar = '{self.triplet}-ar'
strip = '{self.triplet}-strip'
pkgconfig = 'pkg-config'
[properties]
sys_root = '{self.sysroot}'
pkg_config_libdir = ['{libraries[0]}/pkgconfig', '{self.sysroot}/usr/share/pkgconfig']
[built-in options]
# The compiler's own C library would come before the sysroot's, which may be newer.
c_args = ['--sysroot={self.sysroot}', '-isystem{self.sysroot}/usr/include/{self.triplet}',
    '-isystem{self.sysroot}/usr/include/.']
c_link_args = ['--sysroot={self.sysroot}', '-B{libraries[0]}', '-L{libraries[0]}',
    '-Wl,-rpath-link,{":".join(libraries)}']
[host_machine]
system = 'linux'
cpu_family = '{self.machine}'
cpu = '{self.machine}'
endian = 'little'
"""
        )
        flags = [f"--cross-file={folder}/cross.ini", "-Dwerror=true", "-Ddebug=false"]
        flags += [f"-D{feature}=disabled" for feature in OPTIONAL_FEATURES]
        make = ["make", "-s", f"BUILD={folder}/build", f"MESON_FLAGS={' '.join(flags)}"]
        subprocess.check_call([*make, "NINJA_FLAGS=--quiet kiln"], cwd=ROOT)
        return folder / "build/kiln"

    def add(self, source, path):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        return target

    def add_library(self, name):
        path = f"lib/{self.triplet}/{name}"
        found = [p for p in (self.sysroot / "usr" / path, self.sysroot / path) if p.exists()]
        if found and not (self.root / path).exists():
            self.add_needs(self.add(found[0], path))

    def add_needs(self, binary):
        text = subprocess.check_output(["readelf", "-dl", binary], text=True)
        for name in re.findall(r"Shared library: \[(.*)\]", text):
            self.add_library(name)
        for path in re.findall(r"program interpreter: /(.*)\]", text):
            self.add(self.sysroot / "lib" / self.triplet / Path(path).name, path)

    def module(self, name):
        return next(self.system.rglob(f"{name}.ko*"))

    def build(self):
        """Returns the kernel and the initramfs."""
        kernel = self.fetch_kernel()
        kiln = KILN if self.native else self.cross_build()
        shutil.rmtree(self.root, ignore_errors=True)
        self.add(HERE / "init", "init")
        self.add(next(self.system.glob("**/bin/busybox")), "bin/busybox")
        self.add_needs(self.add(kiln, "bin/kiln"))
        subprocess.check_call([f"{self.triplet}-strip", "-g", self.root / "bin/kiln"])
        self.add_library("libbpf.so.1")
        if self.native:
            self.add_needs(self.add(shutil.which("setpriv"), "bin/full-setpriv"))
        flags = ["-O2", "-g", "-fomit-frame-pointer", "-no-pie", "-pthread"]
        source, program = PROGRAMS / "subject.c", self.root / "bin/subject"
        subprocess.check_call([f"{self.triplet}-gcc", *flags, source, "-o", program])
        for module in map(self.module, MODULES):
            self.add(module, str(module.relative_to(self.system)).removeprefix("usr/"))
        initramfs = self.folder / "initramfs"
        with initramfs.open("wb") as output:
            archive = "find . | cpio --quiet -o -H newc -R 0:0"
            subprocess.check_call(archive, shell=True, cwd=self.root, stdout=output)
        return kernel, initramfs
