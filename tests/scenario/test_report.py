"""kiln report and kiln info."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import KILN, kiln, kiln_json, need
from made_profile import Frame, MadeProfile
from terminal import Terminal
from view_fixtures import (
    MS,
    deep_profile,
    hostile_profile,
    random_profile,
    small_profile,
    wall_profile,
)

LONG_NAME = "std::vector<" + ", ".join(["std::basic_string<char>"] * 9) + ">::push_back"


def rows(*flags, key="function", cost="self_samples"):
    return {
        row[key]: row[cost] for row in kiln_json("report", "--json", *flags)["rows"] if row[cost]
    }


def words(*flags):
    return [" ".join(line.split()) for line in kiln("report", *flags).stdout.splitlines()]


def from_folded(text, path="profile.kiln"):
    Path(path).write_text(text)


def test_default_report():
    small_profile()
    text = words()
    assert text[:2] == ["app --fast", "1,250 samples, 1.25 s of cpu-clock, recorded over 999 ms"]
    assert text[4:11] == [
        "Self Time Total Module Function",
        "32.0% 400 ms 40.0% app render",
        "24.0% 300 ms 24.0% app scan (inlined in parse)",
        "20.0% 250 ms 20.0% app work",
        "16.0% 200 ms 40.0% app parse",
        "8.0% 100 ms 8.0% [kernel.kallsyms] sys_write",
        "- - 80.0% app main",
    ]
    assert "page-faults" in text[2] and text[-1].startswith("Nothing was lost")


@pytest.mark.parametrize(
    ("sort", "key", "expected"),
    [
        ("module", "module", {"app": 1150, "[kernel.kallsyms]": 100}),
        ("thread", "tid", {10: 1000, 11: 250}),
        ("comm", "thread", {"app": 1000, "worker": 250}),
        ("pid", "pid", {10: 1250}),
        ("cpu", "cpu", {0: 1250}),
    ],
)
def test_sort(sort, key, expected):
    small_profile()
    assert rows("--sort", sort, key=key) == expected


def test_sort_by_line_file_and_several_keys():
    small_profile()
    lines = rows("--sort", "line", key="line", cost="total_samples")
    assert (lines[4], lines[12], lines[13], lines[30], lines[31]) == (300, 300, 200, 500, 500)
    assert rows("--sort", "file", key="file")[str(Path("app.c").resolve())] == 900
    assert "20.0% 250 ms 20.0% worker (11) app work" in words("--sort", "thread,function")
    assert words("--sort", "total")[5].endswith("main")
    assert rows("--no-inline")["parse"] == 500
    events = kiln_json("report", "--json", "--sort", "event")
    assert [(e["event"], e["samples"]) for e in events] == [
        ("cpu-clock", 1250),
        ("page-faults", 10),
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--thread", "worker"], {"work": 250}),
        (["--tid", "11,99"], {"work": 250}),
        (["-t", "w*", "-t", "app", "--focus", "^(work|scan)$"], {"work": 250, "scan": 300}),
        (["--process", "app", "--time", "0.25,350ms"], {"scan": 50, "parse": 50}),
        (["--time", "95%,", "-t", "10"], {"sys_write": 50}),
        (["--focus", "main", "--ignore", "parse|sys_"], {"render": 400}),
        (["--event", "page-faults"], {"parse": 10}),
        (["--module", "[kernel.kallsyms]"], {"sys_write": 100}),
        (["--cpu", "1"], {}),
    ],
)
def test_filters(flags, expected):
    small_profile()
    assert rows(*flags) == expected


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--thread", "nobody"], 1, "no thread matches 'nobody'"),
        (["--event", "cycles"], 1, "has cpu-clock, page-faults"),
        (["--time", "7,8"], 1, "starts after the recording"),
        (["--time", "soon"], 2, "not a time range"),
        (["--time", "0.5,0.1"], 2, "must end after it starts"),
        (["--focus", "("], 2, "regular expression"),
        (["--state", "blocked"], 1, "record --wall"),
        (["--sort", "colour"], 2, "cannot sort by 'colour'"),
        (["--callers", "rendr"], 1, "Did you mean render?"),
        (["a", "b"], 2, "give one profile"),
    ],
)
def test_mistakes_are_explained(flags, status, message):
    small_profile()
    done = kiln("report", *flags, status=status)
    assert message in done.stderr and not done.stdout


def test_wall_clock_states_and_clipped_waits():
    wall_profile()
    assert words()[2].startswith("80.0% blocked, 10.0% running, 10.0% runnable")
    assert words()[4:6] == ["Share Time Blocked in", "80.0% 800 ms wait"]
    assert rows("--state", "running,runnable", cost="self") == {"compute": 200 * MS}
    assert rows("--sort", "state", key="state", cost="self")["blocked"] == 800 * MS
    assert rows("--time", "0.15,0.5", cost="self") == {"compute": 50 * MS, "wait": 300 * MS}


def test_trees():
    from_folded("t;main;walk;walk;visit 5\nt;main;walk;visit 1\nt;main;load;read 3\nt;main 1\n")
    ascii_only = {**os.environ, "LC_ALL": "C"}
    assert kiln("report", "--tree", env=ascii_only).stdout.splitlines()[3:9] == [
        "100.0%   10.0%  main",
        " 60.0%       -  |-walk (recursive)",
        " 60.0%   60.0%  | visit",
        " 30.0%       -  `-load",
        " 30.0%   30.0%    read",
        "A line without a branch is called by the line above.",
    ]
    nodes = kiln_json("report", "--json", "--inverted", "--percent-limit", "20")["tree"]
    assert [(n["depth"], n["function"], n["total"]) for n in nodes] == [
        *[(0, "visit", 6), (1, "walk", 6), (2, "walk", 5), (3, "main", 5)],
        *[(0, "read", 3), (1, "load", 3), (2, "main", 3)],
    ]


def test_callers_are_merged_over_places_and_instances():
    from_folded(
        "t;main;a;ns::sort<int>;less 4\nt;main;b;ns::sort<long>;ns::sort<long>;less 2\n"
        "t;main;b;ns::sort<int> 1\nt;main;other::sort 1\nt;main;resort 9\n"
    )
    report = kiln_json("report", "--json", "--callers", "sort")
    assert (report["function"]["self"], report["function"]["total"]) == (1, 7)
    calls = {
        side: {c["function"]: c["total"] for c in report[side]} for side in ("callers", "callees")
    }
    assert calls["callers"] == {"a": 4, "b": 3, "ns::sort<int>": 2}
    assert calls["callees"] == {"less": 6, "ns::sort<int>": 2}
    text = "\n".join(words("--callers", "sort"))
    assert re.search(
        r"57.1% 4 23.5% a\n.*85.7% 6 35.3% less.*also matches.*other::sort", text, re.S
    )
    assert "resort" not in text and "main" in "".join(words("--callers", "sort", "--tree"))


@pytest.mark.parametrize("seed", range(3))
def test_table_tree_and_folded_stacks_agree(seed):
    random_profile(seed)
    flags = ["--event", "page-faults", "--ignore", "delta"]
    selves, totals = Counter(), Counter()
    for line in kiln("export", "--format", "folded", *flags).stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        selves[stack.split(";")[-1]] += int(count)
        totals.update(dict.fromkeys(stack.split(";")[1:], int(count)))
    assert rows(*flags) == selves and rows(*flags, cost="total_samples") == totals
    inverted = kiln_json("report", "--json", "-G", *flags)["tree"]
    assert {n["function"]: n["total_samples"] for n in inverted if not n["depth"]} == selves


def test_notes_and_info():
    from_folded("t;[truncated];deep 1\nt;main 3\n")
    for flags in ([], ["--tree"], ["--callers", "deep"]):
        assert any("1 stack is truncated (25.0%)" in line for line in words(*flags))
    assert kiln_json("info", "--json")["truncated"] == 1
    small_profile(lost=140)
    info = kiln_json("info", "--json")
    assert (info["samples"], info["lost"], info["truncated"], info["threads"]) == (1260, 140, 0, 2)
    assert re.search(
        r"Samples +1,260\n.*page-faults.*/bin/app.*140 samples were lost \(10.0%",
        kiln("info").stdout,
        re.S,
    )


VIEWS = [
    [],
    ["--tree"],
    ["-G"],
    ["-s", "event,thread,line,address,label,cgroup,function"],
    ["--tree", "-s", "comm,module"],
]


@pytest.mark.parametrize("flags", VIEWS)
def test_hostile_deep_and_empty_profiles(flags):
    for make in (hostile_profile, deep_profile, MadeProfile().write):
        make()
        text = kiln("report", *flags, "--width", 120, text=False).stdout.decode()
        assert not re.search("[\0-\t\v-\x1f\u202e]", text)
        assert kiln_json("report", "--json", *flags) is not None
    assert "There are no samples" in kiln("report").stdout


def many_functions():
    profile = MadeProfile()
    for i in range(3000):
        profile.add(["main", Frame(f"{LONG_NAME}{i}")], i, weight=4000 - i)
    profile.write()


def test_a_pipe_gets_whole_names_and_no_colour():
    many_functions()
    text = kiln("report").stdout
    assert text.count(LONG_NAME) == 40 and "in 2,961 more" in text and "\x1b" not in text
    assert kiln("report", "--all").stdout.count(LONG_NAME) == 3000
    assert max(map(len, kiln("report", "--width", 60).stdout.splitlines())) <= 60
    assert "\x1b[" in kiln("report", "--color", "always").stdout


def test_a_closed_pipe_or_full_disk_is_no_crash():
    many_functions()
    done = subprocess.run(f"{KILN} report --all | head -1", shell=True, capture_output=True)
    assert (done.stdout, done.stderr) == (b"app --fast\n", b"")
    done = subprocess.run(f"{KILN} report > /dev/full", shell=True, capture_output=True, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_a_terminal_gets_one_screen_and_a_pager_for_more():
    need("tmux")
    many_functions()
    pager = f"{sys.executable} -c 'import sys; print(\"paged\", len(sys.stdin.readlines()))'"
    with Terminal(KILN, "report", width=70, height=24, PAGER=pager) as terminal:
        screen = terminal.expect("exit 0", r"std::vector<.*….*>::push_back0$")
        assert "3,000 samples" in screen and "\x1b[" in terminal.screen("-e")
    with Terminal(KILN, "report", "--all", PAGER=pager) as terminal:
        terminal.expect(r"paged 30\d\d", "exit 0")
    with Terminal(KILN, "report", "--limit", 50, PAGER="no-such-pager") as terminal:
        terminal.expect("push_back49", "exit 0")
