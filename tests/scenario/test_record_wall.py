"""Wall-clock profiles, whose folded weights are microseconds."""

import pytest
from harness import assert_share, folded, kiln, record, share
from recording import as_user, for_both_users, info, started, target


@for_both_users
@pytest.mark.parametrize("flags", [(), ("-fno-omit-frame-pointer",)], ids=["cfi", "frame-pointer"])
def test_sleep_and_work_add_up_to_the_lifetime(ordinary, flags):
    done = kiln("record", "--wall", *target("work_and_rest", 8, *flags), ordinary=ordinary)
    rested, lived = map(int, done.stdout.split())
    stacks = folded()
    assert lived <= stacks.total() <= info()["duration_ns"] / 1000 + len(stacks)
    in_rest = share(stacks, ";main;mode_work_and_rest;rest;") * stacks.total()
    assert abs(in_rest - rested) < 0.05 * lived, stacks.most_common(5)
    assert_share(folded("--state", "blocked"), ";rest;", 0.9)
    assert share(folded("--state", "running"), ";rest;") < 0.1


@for_both_users
def test_threads_that_were_blocked_before_the_start(ordinary):
    with started(*as_user(ordinary), *target("crowd", 3)) as process:
        process.stdout.readline()
        kiln("record", "--wall", "--duration", "0.4", "-p", process.pid, ordinary=ordinary)
    summary, stacks = info(), folded()
    if "could not be read" in str(summary):
        pytest.skip("only a parent may read a process here")
    assert stacks.total() == pytest.approx(4 * summary["duration_ns"] / 1000, rel=0.001)
    assert_share(stacks, ";idle;.*pause", 0.7)
    assert_share(stacks, ";main;.*read", 0.24)


def test_short_waits_are_counted_as_such():
    record(*target("naps", 1500), flags=["--wall"], ordinary=True)
    assert_share(folded("--state", "blocked"), r";\[short waits\]$|;mode_naps;rest;", 0.8)


@for_both_users
def test_exec_from_a_thread_ends_the_old_threads(ordinary):
    stacks = record(*target("exec_from_thread", 150), flags=["--wall"], ordinary=ordinary)
    assert_share(stacks, ";main;mode_spin;spin", 0.7)
    assert stacks.total() < 1.3 * info()["duration_ns"] / 1000
