"""kiln diff, on simulated runs whose truth is known. The benchmark does the same on real ones."""

import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import kiln, kiln_json
from made_profile import MadeProfile
from view_fixtures import MS, small_profile, wall_profile

FLAT = {"a": 900, "b": 600, "c": 500, "d": 400, "e": 400, "f": 40, "g": 5}
NESTED = {
    "load;read": 500,
    "load;parse": 400,
    "load": 300,
    "draw;fill": 600,
    "save;write": 500,
    "sum": 500,
}
SHARED = {f"{name};helper;spin": 600 for name in "abcd"}
DOMINANT = {"a": 3000, "b": 400, "c": 400}


def simulate(path, means, rng=None, slower="", factor=1.5, machine=1.0, spread=0.02):
    """A run with sampling noise and some more, or with neither if there is no `rng`."""
    lines = []
    for stack, mean in means.items():
        mean *= machine * (factor if slower in stack.split(";") else 1)
        count = rng.gauss(mean * rng.gauss(1, spread), mean**0.5) if rng else mean
        lines.append(f"app;main;{stack} {max(round(count), 0)}\n")
    Path(path).write_text("".join(lines))
    return path


def flagged(*arguments):
    functions = kiln_json("diff", "--json", *arguments)["functions"]
    return {f["name"] for f in functions if f["significant"]}


@pytest.mark.parametrize("means", [FLAT, NESTED, SHARED, DOMINANT])
def test_equal_runs_on_unequal_machines_are_not_flagged(means):
    rng = random.Random(1)
    alarms = [
        flagged(simulate("x", means, rng), simulate("y", means, rng, machine=rng.uniform(0.6, 1.8)))
        for _ in range(20)
    ]
    assert sum(map(bool, alarms)) <= 1, alarms


@pytest.mark.parametrize(
    ("means", "slower"),
    [(FLAT, "a"), (FLAT, "d"), (NESTED, "load"), (NESTED, "read"), (SHARED, "b"), (DOMINANT, "a")],
)
def test_the_slower_function_is_flagged_alone(means, slower):
    rng = random.Random(2)
    for machine in (1, 1, 1, 0.8, 1.3, 1.5):
        before, after = (
            simulate("x", means, rng),
            simulate("y", means, rng, slower, machine=machine),
        )
        assert flagged(before, after) == {slower}


def test_a_program_of_one_or_two_functions():
    for means in ({"a": 1000}, {"a": 1000, "b": 1000}):
        assert flagged(simulate("x", means), simulate("y", means, slower="a")) == {"a"}


def test_being_interrupted_is_no_change_but_a_system_call_is():
    preempted = {"a;asm_sysvec_apic_timer_interrupt_[k];schedule_[k]": 150}
    writing = {"a;do_syscall_64_[k];vfs_write_[k]": 150}
    assert flagged(simulate("x", FLAT), simulate("y", FLAT | preempted | writing)) == {"vfs_write"}


def test_the_total_is_shown_by_itself():
    files = simulate("x", FLAT), simulate("y", FLAT, machine=2)
    result = kiln_json("diff", "--json", *files)
    assert result["total"] == {"before": 2845, "after": 5690, "change": 1}
    assert result["scale"] == pytest.approx(2)
    assert {"name": "a", "before": 900, "after": 1800, "significant": False}.items() <= next(
        f for f in result["functions"] if f["name"] == "a"
    ).items()
    text = kiln("diff", *files).stdout
    assert "Total   +100.0%" in text and "No function changed" in text
    assert flagged("--absolute", *files) >= set("abcde")


def test_several_runs_find_a_small_change_and_excuse_a_moody_function():
    rng, means = random.Random(3), {name: 20_000 for name in "abcde"}
    before = [simulate(f"x{i}", means, rng, spread=0.01) for i in range(6)]
    after = [simulate(f"y{i}", means, rng, "a", 1.1, spread=0.01) for i in range(6)]
    assert flagged(before[0], after[0]) == set()
    assert flagged("--before", *before, "--after", *after) == {"a"}
    moods = [
        simulate(f"m{i}", means, None, "a", f) for i, f in enumerate([1, 2, 0.8, 1.9, 2.1, 0.9])
    ]
    assert flagged(moods[0], moods[3]) == {"a"}
    assert flagged("--before", *moods[:3], "--after", *moods[3:]) == set()


def test_new_and_removed_functions():
    files = simulate("x", {**FLAT, "old": 300}), simulate("y", {**FLAT, "fresh": 200})
    rows = [line.split() for line in kiln("diff", *files).stdout.splitlines()]
    assert ["gone", "-9.5%", "300", "0", "old"] in rows and [
        "new",
        "+6.4%",
        "0",
        "200",
        "fresh",
    ] in rows


def test_the_gate():
    before, after = simulate("x", FLAT), simulate("y", FLAT, slower="b")
    assert "b (+50.0%)" in kiln("diff", "--fail-above", "20%", before, after, status=1).stderr
    kiln("diff", "--fail-above", "60%", before, after)
    kiln("diff", "--fail-above", "0", after, before)
    kiln("diff", "--fail-above", "1%", before, simulate("z", FLAT, machine=1.4))
    kiln("diff", "--fail-above", "much", before, after, status=2)


def test_the_flame_graph_colours_what_changed():
    files = simulate("x", {**FLAT, "old": 300}), simulate("y", FLAT, slower="b", factor=2)
    frames = ElementTree.fromstring(kiln("diff", "--svg", "-", *files).stdout).find("{*}g")
    fills = {frame[0].text.split("\n")[0]: frame[1].get("fill") for frame in frames}
    assert (fills["b"], fills["old"], fills["a"]) == ("#f0524f", "#4f8ff7", "#e7e5e4")


def test_sampling_rates_may_differ():
    for path, period in (("x", MS), ("y", MS // 4)):
        profile = MadeProfile()
        for name in "abc":
            for time in range(0, 300 * MS, period):
                profile.add([name], time, weight=period)
        profile.write(path)
    result = kiln_json("diff", "--json", "x", "y")
    assert result["total"]["change"] == 0 and not flagged("x", "y")


def test_what_cannot_be_compared():
    small_profile().rename("cpu")
    wall_profile().rename("wall")
    MadeProfile().write("empty")
    assert "same event" in kiln("diff", "cpu", "wall", status=1).stderr
    assert "empty: it has no samples" in kiln("diff", "cpu", "empty", status=1).stderr
    kiln("diff", "cpu", status=2)
    kiln("diff", "cpu", "cpu", "cpu", status=2)
