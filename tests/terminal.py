"""A real terminal: a tmux server of the caller's own, with one window."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path


class Terminal:
    """Runs a command, then notes its status and whether it left the terminal's modes alone."""

    def __init__(self, *argv, width=100, height=30, **environment):
        self.socket = os.path.join(tempfile.mkdtemp(dir=os.getcwd()), "tmux")
        script = (
            f"before=$(stty -g); {shlex.join(map(str, argv))}; status=$?; "
            '[ "$before" = "$(stty -g)" ] && modes=kept || modes=changed; '
            'echo "exit $status, modes $modes"; read -r _'
        )
        variables = {**os.environ, "LC_ALL": "C.UTF-8", **environment}
        for name in ("TMUX", "DISPLAY", "WAYLAND_DISPLAY"):
            variables.pop(name, None)
        size = ["-x", width, "-y", height]
        self.tmux("-u", "-f", os.devnull, "new", "-d", *size, "sh", "-c", script, env=variables)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *arguments, **options):
        argv = ["tmux", "-S", self.socket, *map(str, arguments)]
        return subprocess.check_output(argv, encoding="utf-8", errors="replace", **options)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def ask(self, variable):
        return self.tmux("display", "-p", f"#{{{variable}}}").strip()

    def command_pid(self):
        shell = self.ask("pane_pid")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def press(self, *keys):
        """Keys have tmux's names; other words are typed."""
        self.tmux("send-keys", "--", *keys)
        return self

    def expect(self, *patterns, without=None, seconds=30):
        """Waits until every regex is on the screen and `without` is not, and returns the screen."""
        deadline = time.monotonic() + seconds
        while True:
            screen = self.screen()
            found = all(re.search(pattern, screen, re.M) for pattern in patterns)
            if found and not (without and re.search(without, screen, re.M)):
                return screen
            assert time.monotonic() < deadline, f"{patterns} without {without} in\n{screen}"
            time.sleep(0.02)
