"""`kiln top`, in tmux."""

import os
import re
import signal
import stat
import subprocess
import time
from pathlib import Path

from harness import KILN, assert_share, build, folded, kiln, need, ordinary_user_command
from terminal import Terminal

# It runs `before` until the file "switch" exists, and then `after` until the file "stop" does.
PHASES = """
#include <stdio.h>
#include <unistd.h>
volatile long sink;
__attribute__((noinline)) void before(void) { for (int i = 0; i < 2000000; i++) sink += 1; }
__attribute__((noinline)) void after(void) { for (int i = 0; i < 2000000; i++) sink += 3; }
int main(void)
{
	alarm(120);
	printf("said by pid %d\\n", getpid());
	fflush(stdout);
	while (access("switch", F_OK))
		before();
	while (access("stop", F_OK))
		after();
}
"""


def top(*options, command=(KILN,)):
    need("tmux")
    return Terminal(*command, "top", "-d", "0.1", *options)


def sample_count(terminal):
    return int(re.search(r"([\d,]+) sample", terminal.screen())[1].replace(",", ""))


def test_a_command_is_followed_paused_and_saved():
    Path("profile.kiln").write_text("an earlier profile")
    with top("--decay", "0.1", "--", build(PHASES), command=ordinary_user_command()) as terminal:
        terminal.expect(" live ", r"\d\d\.\d% +before", r"\d\d\.\d% +main", without="said by")
        terminal.press("p").expect(" paused ")
        held = sample_count(terminal)
        Path("switch").touch()
        time.sleep(0.4)
        assert sample_count(terminal) == held and "after" not in terminal.screen()

        terminal.resize(80, 15)
        terminal.press("p").expect(r"% +after", without=r"% +before")
        terminal.press("d").expect("no decay", r"% +after", r"% +before")
        terminal.press("w").expect("Saved [\\d,]+ samples to profile.kiln")
        terminal.press("r").expect(r"% +after", without=r"% +before")
        screen = terminal.press("q").expect("exit 0, modes kept", r"said by pid \d+")
    assert not Path("/proc", re.search(r"pid (\d+)", screen)[1]).exists()
    assert Path("profile.kiln.old").read_text() == "an earlier profile"
    assert stat.S_IMODE(os.stat("profile.kiln").st_mode) == 0o600
    assert_share(folded(), r";main;(before|after)$", 0.7)


def test_a_process_runs_on_and_the_view_outlasts_it():
    with subprocess.Popen([build(PHASES)], stdout=subprocess.DEVNULL) as target:
        try:
            with top("-p", target.pid) as terminal:
                terminal.expect(r"% +before")
                os.kill(terminal.command_pid(), signal.SIGTERM)
                terminal.expect("exit 0, modes kept")
            assert target.poll() is None
            with top("-p", target.pid) as terminal:
                terminal.expect(r"% +before")
                target.kill()
                terminal.expect(" ended ", r"% +before")
                terminal.press("2").expect(r"main.*\n.*before")
        finally:
            target.kill()


def test_a_command_can_write_much_as_it_ends():
    script = "trap 'seq 50000; echo goodbye; exit' TERM; touch ready; while :; do sleep 0.05; done"
    with top("--", "sh", "-c", script) as terminal:
        while not Path("ready").exists():
            terminal.expect(" live ")
        terminal.press("q").expect("^50000\ngoodbye\nexit 0, modes kept")


def test_errors_leave_the_terminal_usable():
    with top("--", "./no-such-program") as terminal:
        terminal.expect("no-such-program", "exit 1, modes kept")
    with top("-o", "no-such-folder/out.kiln", "--", "sleep", "60") as terminal:
        terminal.expect(" live ")
        terminal.press("w").expect("cannot write no-such-folder/out.kiln")
        terminal.press("q").expect("exit 0, modes kept")


def test_without_a_terminal_the_command_does_not_start():
    done = kiln("top", "--", "touch", "started", status=1, start_new_session=True)
    assert "terminal" in done.stderr and not Path("started").exists()
