"""A Linux guest under QEMU's software emulation, without a network, driven over its console."""

import base64
import gzip
import os
import select
import shlex
import subprocess
import time
from pathlib import Path

QEMU = {
    "x86_64": (["qemu-system-x86_64"], "ttyS0"),
    "arm64": (["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72"], "ttyAMA0"),
}


class Guest:
    def __init__(self, image):
        self.image = image
        kernel, initramfs = image.build()
        command, console = QEMU[image.name]
        options = "-accel tcg -smp 2 -m 1024 -nodefaults -nic none -display none -no-reboot"
        boot = f"console={console} loglevel=1 panic=-1 mitigations=off"
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", *command, *options.split(), "-serial", "stdio"]
            + ["-kernel", kernel, "-initrd", initramfs, "-append", boot],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.answer()

    def close(self):
        self.process.kill()
        self.process.communicate()

    def answer(self, timeout=300):
        deadline = time.monotonic() + timeout
        text = b""
        while not (b"@@:" in text and b"\n" in text.partition(b"@@:")[2]):
            console = self.process.stdout
            ready = select.select([console], [], [], max(deadline - time.monotonic(), 0))[0]
            piece = os.read(console.fileno(), 1 << 16) if ready else b""
            if not piece:
                self.process.kill()
                raise AssertionError(f"the guest stopped answering; its console: {text[-2000:]}")
            text += piece
        status, *outputs = text.partition(b"@@:")[2].split(b"\n")[0].split(b":")
        return int(status), *(gzip.decompress(base64.b64decode(o)) for o in outputs)

    def run(self, script, status=0, ordinary=False, text=True):
        """Runs a script with `sh -e` and checks its exit status, unless that is given as None."""
        if ordinary:
            script = f"su nobody -c {shlex.quote('set -e; ' + script)}"
        self.process.stdin.write(base64.b64encode(script.encode()) + b"\n")
        code, output, errors = self.answer()
        errors = errors.decode(errors="backslashreplace")
        assert status is None or code == status, f"{script}: {code}\n{errors}"
        return subprocess.CompletedProcess(
            script, code, output.decode() if text else output, errors
        )

    def fetch(self, name):
        """Copies a file into the current folder."""
        Path(name).write_bytes(self.run(f"cat {name}", text=False).stdout)
