"""Recording processes, threads and cgroups that are already running."""

import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import assert_share, folded, kiln, kiln_json, need_root, ordinary_user_command, run
from recording import as_user, for_both_users, info, let_run, recorder, started, target


def record_while_it_runs(pid, *arguments, ordinary=False):
    with recorder(*arguments, ordinary=ordinary) as process:
        assert "Recording" in process.stderr.readline()
        let_run(pid, 0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    return folded()


@for_both_users
def test_process_is_left_running(ordinary):
    with started(*as_user(ordinary), *target("pair", 60000)) as process:
        process.stdout.readline()
        stacks = record_while_it_runs(process.pid, "-p", process.pid, ordinary=ordinary)
        assert process.poll() is None
    assert_share(stacks, "^first;.*;main;mode_pair;worker;spin", 0.1)
    assert_share(stacks, "^second;.*;worker;spin", 0.1)


def test_one_thread():
    with started(*target("pair", 60000)) as process:
        stacks = record_while_it_runs(process.pid, "-t", process.stdout.readline())
    assert_share(stacks, "^second;", 1)


@for_both_users
def test_threads_that_start_meanwhile_are_sampled_once(ordinary):
    with started(*as_user(ordinary), *target("churn", 80)) as process:
        process.stdout.readline()
        with recorder("-p", process.pid, "-e", "cpu-clock", ordinary=ordinary) as recording:
            assert "Recording" in recording.stderr.readline()
            process.stdin.close()
            assert recording.wait(60) == 0
    counts = Counter()
    for stack, count in folded().items():
        if ";late_worker;spin" in stack:
            counts[stack.partition(";")[0]] += count
    assert len(counts) == 80
    assert sum(count > 15 for count in counts.values()) <= 1, counts


def test_absent_process():
    absent = int(Path("/proc/sys/kernel/pid_max").read_text()) + 1
    assert f"no process {absent}" in kiln("record", "-p", absent, status=1).stderr


def test_process_of_another_user_gets_advice():
    need_root()
    with started(*target("crowd", 0)) as process:
        message = kiln("record", "-p", process.pid, ordinary=True, status=1).stderr
    assert f"cannot attach to {process.pid}" in message and "sudo" in message


def test_limit_on_open_files_is_raised_or_named():
    with started(*as_user(True), *target("crowd", 100)) as process:
        process.stdout.readline()
        command = [*ordinary_user_command(), "record", "--duration", "50ms", "-p", process.pid]
        run("prlimit", "--nofile=100:", *command)
        message = run("prlimit", "--nofile=100", *command, status=1).stderr
        advised = message.partition("`ulimit -n ")[2].partition("`")[0]
        run("prlimit", f"--nofile={advised}", *command)


@pytest.mark.parametrize("joins_late", [False, True], ids=["member", "newcomer"])
def test_cgroup(cgroup, joins_late):
    (cgroup / "inner").mkdir()
    with started(*target("spin", 60000)) as inside, started(*target("pair", 60000)):
        members = cgroup / "inner" / "cgroup.procs"
        inside.stdout.readline()
        if not joins_late:
            members.write_text(str(inside.pid))
        with recorder("--cgroup", cgroup.name) as process:
            assert "Recording" in process.stderr.readline()
            members.write_text(str(inside.pid))
            let_run(inside.pid, 0.15)
            process.terminate()
            assert process.wait(30) == 0
    assert_share(folded(), "^targets;.*;main;mode_spin;spin", 0.95)
    rows = kiln_json("report", "--json", "--sort", "cgroup")["rows"]
    assert [row["cgroup"] for row in rows] == [f"/{cgroup.name}/inner"]


def test_chosen_cpu():
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    with started("taskset", "-c", cpus[0], *target("spin", 60000)) as process:
        process.stdout.readline()
        assert record_while_it_runs(process.pid, "-p", process.pid, "-C", cpus[0]).total() > 100
        kiln("record", "-p", process.pid, "-C", cpus[1], "--duration", "0.1")
    assert info()["samples"] == 0
