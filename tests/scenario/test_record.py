"""Recording a command: what is sampled, and what the command and the user see."""

import os
import pty
import signal
import stat
from pathlib import Path

import pytest
from harness import KILN, assert_share, folded, kiln, need_root, record, run, share
from recording import child_of, for_both_users, info, let_run, recorder, started, target


@for_both_users
def test_threads_and_children_are_sampled_at_the_rate(ordinary):
    stacks = record(*target("family", 150), ordinary=ordinary)
    for name in ("main", "thread", "child"):
        count = share(stacks, rf"^{name};.*;worker;spin") * stacks.total()
        assert 110 <= count <= 170, name
    summary = info()
    assert summary["samples"] == stacks.total() and summary["lost"] == 0
    assert stat.S_IMODE(os.stat("profile.kiln").st_mode) == 0o600


def test_command_keeps_its_streams_and_status():
    done = kiln("record", "-q", "sh", "-c", "cat; echo err >&2; exit 7", input="in", status=7)
    assert (done.stdout, done.stderr) == ("in", "err\n")
    kiln("record", "sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)


def test_command_inherits_nothing_from_the_recorder():
    look = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -Sn; ulimit -Sl"
    prepare = ["sh", "-c", 'trap "" HUP; ulimit -Sn 40; ulimit -Sl 64; exec "$@"', "sh"]
    plain = run(*prepare, "sh", "-c", look).stdout
    assert run(*prepare, KILN, "record", "sh", "-c", look).stdout == plain


def test_failed_start_destroys_nothing():
    Path("profile.kiln").write_text("precious")
    assert "cannot run ./absent" in kiln("record", "./absent", status=1).stderr
    kiln("record", "-e", "no-such-event", "touch", "ran", status=None)
    kiln("record", "-o", "absent/out", "touch", "ran", status=1)
    assert os.listdir() == ["profile.kiln"]
    kiln("record", "true")
    assert Path("profile.kiln.old").read_text() == "precious"


@pytest.mark.parametrize(
    "arguments, text",
    [
        ([], "nothing to profile"),
        (["-F", "0", "true"], "frequency"),
        (["-o", "-", "true"], "needs a file"),
        (["-p", "x"], "process id"),
        (["--duration", "soon", "true"], "duration"),
        (["-a", "-p", "1"], "do not go with"),
        (["--wall", "-e", "page-faults", "true"], "--wall"),
        (["-C", "60000", "true"], "no online CPU"),
    ],
)
def test_wrong_usage(arguments, text):
    assert text in kiln("record", *arguments, status=2).stderr


@pytest.mark.parametrize("whole_group", [True, False], ids=["group", "recorder"])
def test_interrupt_leaves_a_good_profile(whole_group):
    with recorder(*target("spin", 60000), start_new_session=True) as process:
        process.stdout.readline()
        let_run(child_of(process), 0.1)
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
        assert process.wait(30) == 128 + signal.SIGINT
    assert_share(folded(), ";main;mode_spin;spin")
    assert not info()["cut_short"]


def test_duration_ends_the_command():
    kiln("record", "--duration", "300ms", *target("spin", 60000))
    assert 0.3e9 <= info()["duration_ns"] < 1e9


def test_terminal_shows_progress_and_the_next_command():
    master, terminal = pty.openpty()
    command = ["setsid", "-cw", KILN, "record", "-o", "my file", *target("spin", 60000)]
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with started(*command, **streams, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(terminal)
        screen = b""
        while b" samples\0338" not in screen:
            screen += os.read(master, 4096)
        os.write(master, b"\x03")
        while b"Next: kiln report 'my file'" not in screen:
            screen += os.read(master, 4096)
        assert process.wait(30) == 128 + signal.SIGINT
    os.close(master)


def test_kernel_frames_sit_on_the_user_stack():
    need_root()
    assert_share(record(*target("kernel", 150)), r";main;mode_kernel;.*read.*_\[k\]$", 0.8)


def test_kernel_time_is_counted_for_an_ordinary_user():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("ordinary users may sample the kernel here")
    kiln("record", *target("kernel", 300), ordinary=True)
    assert 0.2e9 < info()["unsampled_ns"] < 0.6e9


@for_both_users
def test_several_events_keep_their_own_weights(ordinary):
    events = "page-faults/period=10/,task-clock"
    kiln("record", "-e", events, *target("faults", 500), ordinary=ordinary)
    faults, clock = info()["events"]
    assert (faults["unit"], clock["unit"]) == ("count", "nanoseconds")
    assert faults["weight"] == 10 * faults["samples"]
    in_loop = share(folded("-e", faults["name"]), ";mode_faults") * faults["samples"]
    assert 48 <= round(in_loop) <= 52


@for_both_users
def test_deleted_binary_keeps_its_names(ordinary):
    program, *arguments = target("spin", 150, "-Wl,--build-id=none")
    script = f"cp {program} copy; exec 3<copy; rm copy; exec /proc/self/fd/3 {' '.join(arguments)}"
    assert_share(record("sh", "-c", script, ordinary=ordinary), ";main;mode_spin;spin", 0.8)


@for_both_users
def test_time_of_processes_too_short_to_sample_is_reported(ordinary):
    loop = "for i in $(seq 150); do /bin/true; done"
    done = kiln("record", "-e", "cpu-clock", "-F", "50", "sh", "-c", loop, ordinary=ordinary)
    assert "ended before their next sample" in done.stderr or info()["unsampled_ns"] > 30e6
    assert "ended before" not in kiln("record", *target("spin", 100), ordinary=ordinary).stderr


def test_shifted_clock():
    need_root()
    shifted = ["unshare", "--time", "--monotonic=-5", "--fork"]
    if run(*shifted, "true", status=None).returncode:
        pytest.skip("cannot make a time namespace")
    run(*shifted, KILN, "record", *target("spin", 100))
    assert folded().total() > 70


@pytest.mark.parametrize("ending, noted", [("", True), ("wait", False)])
def test_processes_that_outlive_the_command_are_mentioned(ending, noted):
    done = kiln("record", "--", "sh", "-c", f"sleep 0.5 >/dev/null 2>&1 & {ending}")
    assert ("left processes running" in done.stderr) == noted
