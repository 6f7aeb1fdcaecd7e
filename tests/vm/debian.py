"""Unpacks Debian packages of any architecture into a folder, leaving the system's apt alone."""

import os
import re
import shutil
import subprocess
from pathlib import Path


class Packages:
    def __init__(self, architecture, folder):
        self.state = Path(folder) / "apt"
        self.options = [
            f"-oAPT::Architecture={architecture}",
            f"-oAPT::Architectures={architecture}",
            f"-oDir::State={self.state}",
            f"-oDir::State::status={self.state}/status",
            f"-oDir::Cache={self.state}",
            "-oAPT::Sandbox::User=root",
            "-oDebug::NoLocking=true",
        ]
        self.updated = False

    def apt(self, tool, *arguments):
        if not self.updated:
            self.updated = True
            (self.state / "lists/partial").mkdir(parents=True, exist_ok=True)
            (self.state / "status").touch()
            self.apt("apt-get", "-qq", "update")
        archives = self.state / "archives"
        (archives / "partial").mkdir(parents=True, exist_ok=True)
        command = [tool, *self.options, *arguments]
        return subprocess.check_output(command, cwd=archives, text=True)

    def behind(self, metapackage):
        """The package that a kernel's metapackage stands for."""
        return re.search(r"Depends: (\S+)", self.apt("apt-cache", "depends", metapackage))[1]

    def unpack(self, names, root, dependencies=False):
        """Makes `root`, which appears only when it is complete."""
        if dependencies:
            self.apt("apt-get", "-qqy", "-d", "--no-install-recommends", "install", *names)
        else:
            self.apt("apt-get", "-qq", "download", *names)
        partial = root.with_name(root.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        for package in sorted((self.state / "archives").glob("*.deb")):
            subprocess.check_call(["dpkg-deb", "-x", package, partial])
            package.unlink()
        for link in filter(Path.is_symlink, list(partial.rglob("*"))):
            target = link.readlink()
            if target.is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(partial / target.relative_to("/"), link.parent))
        shutil.rmtree(root, ignore_errors=True)
        partial.rename(root)
