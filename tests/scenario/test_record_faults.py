"""Whatever happens to the recorder, the command is unharmed and no sample goes uncounted."""

import os
import signal
from pathlib import Path

import pytest
from harness import (
    KILN,
    assert_share,
    folded,
    kiln,
    need_root,
    ordinary_user_command,
    record,
    run,
    share,
)
from recording import child_of, for_both_users, info, let_run, recorder, target, wait_until


def stored_samples():
    done = kiln("export", "--format", "folded", status=None)
    return sum(int(line.rpartition(" ")[2]) for line in done.stdout.splitlines())


def test_killed_recorder_leaves_a_profile_and_the_command():
    with recorder(*target("spin", 60000)) as process:
        process.stdout.readline()
        command = child_of(process)
        try:
            wait_until(lambda: stored_samples() > 100)
            process.kill()
            process.wait()
            let_run(command, 0.03)
        finally:
            os.kill(command, signal.SIGKILL)
    assert info()["cut_short"]
    assert_share(folded(), ";main;mode_spin;spin")


def test_limit_on_file_size():
    done = run("prlimit", "--fsize=500", KILN, "record", *target("spin", 100), status=1)
    assert done.stdout == "ready\ndone\n"
    assert "profile.kiln" in done.stderr and "too large" in done.stderr
    assert info()["cut_short"]


def test_full_disk():
    need_root()
    if run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    os.mkdir("disk")
    script = f"""mount -t tmpfs -o size=4k none disk
        {KILN} record -F 9999 -o disk/out -- "$@"; status=$?
        cp disk/out profile.kiln; exit $status"""
    done = run("unshare", "-m", "sh", "-c", script, "sh", *target("spin", 700), status=1)
    assert done.stdout == "ready\ndone\n"
    assert "No space left" in done.stderr
    assert info()["cut_short"]


def test_closed_error_stream():
    with recorder(*target("spin", 100)) as process:
        process.stderr.close()
        assert process.wait(30) == 0
    assert not info()["cut_short"]


def test_low_limit_on_locked_memory():
    # The kernel's allowance for rings is for each user, and other tests may be using nobody's.
    command = ordinary_user_command(user=60000 + os.getpid() % 4000)
    run("prlimit", "--memlock=65536", *command, "record", *target("spin", 200))
    summary = info()
    assert 160 <= summary["samples"] + summary["lost"] <= 260
    assert_share(folded(), ";main;mode_spin;spin")


@pytest.mark.parametrize("limit", [8, 16, 48, 64])
def test_low_limit_on_open_files(limit):
    command = [*ordinary_user_command(), "record", *target("spin", 30)]
    done = run("prlimit", f"--nofile={limit}", *command, status=None)
    if done.returncode:
        assert done.returncode == 1 and "ulimit -n" in done.stderr and not done.stdout
    else:
        assert_share(folded(), ";main;mode_spin;spin", 0.5)


def test_thousands_of_forks():
    stacks = record(*target("forks", 2000))
    assert share(stacks, ";main;mode_forks;spin") * stacks.total() > 70
    assert info()["lost"] <= stacks.total() / 100


@for_both_users
def test_exec_from_a_thread(ordinary):
    stacks = record(*target("exec_from_thread", 150), ordinary=ordinary)
    assert_share(stacks, "^targets;.*;main;mode_spin;spin")


@for_both_users
@pytest.mark.parametrize("resumed_in_time", [True, False], ids=["during", "after"])
def test_stopped_recorder_counts_what_it_lost(ordinary, resumed_in_time):
    flags = ["-e", "cpu-clock", "-F", "4000", "--no-bpf"]
    with recorder(*flags, *target("spin", 400), ordinary=ordinary) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        if resumed_in_time:
            let_run(child_of(process), 0.2)
        else:
            process.stdout.readline()
            status = Path(f"/proc/{child_of(process)}/status")
            wait_until(lambda: "zombie" in status.read_text())
        process.send_signal(signal.SIGCONT)
        assert process.wait(30) == 0
    summary = info()
    assert summary["lost"] > 100
    assert 1350 <= summary["samples"] + summary["lost"] <= 1900
