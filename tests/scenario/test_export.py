"""kiln export and kiln merge. The pprof, Sysprof and HTML writers have tests of their own."""

import csv
import io
import json
import re
import stat
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from chromium import open_page
from harness import ROOT, folded, kiln, kiln_json, need, run
from made_profile import START, MadeProfile
from view_fixtures import (
    HOSTILE_NAMES,
    MS,
    deep_profile,
    hostile_profile,
    random_profile,
    small_profile,
    wall_profile,
)

FORMATS = [
    "folded",
    "script",
    "speedscope",
    "firefox",
    "perfetto",
    "callgrind",
    "csv",
    "svg",
    "kiln",
]
SMALL = {
    "app;main;parse;scan": 300,
    "app;main;parse": 200,
    "app;main;render": 400,
    "app;main;render;sys_write_[k]": 100,
    "worker;start_thread;work": 250,
}


def export(name, *flags):
    return kiln("export", "--format", name, *flags, text=False).stdout


def firefox_stacks(data):
    stacks = Counter()
    for thread in data["threads"]:
        for table in (value for value in thread.values() if isinstance(value, dict)):
            assert {len(c) for c in table.values() if isinstance(c, list)} == {table["length"]}
        samples, table = thread["samples"], thread["stackTable"]
        assert samples["time"] == sorted(samples["time"])
        assert all(prefix is None or prefix < row for row, prefix in enumerate(table["prefix"]))
        assert all(lib < len(data["libs"]) for lib in thread["resourceTable"]["lib"])
        for row, weight in zip(samples["stack"], samples["weight"], strict=True):
            names = []
            while row is not None:
                function = thread["frameTable"]["func"][table["frame"][row]]
                names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
                row = table["prefix"][row]
            stacks[";".join([thread["name"], *reversed(names)])] += weight
    return stacks


def protobuf(data):
    """Each field's values, by its number."""
    fields, stream = {}, io.BytesIO(data)

    def number():
        value = shift = 0
        while (byte := stream.read(1)[0]) & 128:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift

    while stream.tell() < len(data):
        key, value = number(), number()
        fields.setdefault(key >> 3, []).append(stream.read(value) if key & 7 == 2 else value)
    return fields


def perfetto_stacks(data):
    stacks, threads = Counter(), {}
    tables = {5: {}, 6: {}, 7: {}, 19: {}}
    for packet in map(protobuf, protobuf(data)[1]):
        for tree in map(protobuf, packet.get(2, [])):
            threads.update((t[1][0], t[2][0].decode()) for t in map(protobuf, tree[2]))
        for interned in map(protobuf, packet.get(12, [])):
            for field, table in tables.items():
                table.update((row[1][0], row) for row in map(protobuf, interned.get(field, [])))
        for sample in map(protobuf, packet.get(66, [])):
            frames = [tables[6][frame] for frame in tables[7][sample[4][0]][2]]
            assert packet[8][0] >= START and all(frame[3][0] in tables[19] for frame in frames)
            names = [tables[5][frame[2][0]][2][0].decode() for frame in frames]
            stacks[";".join([threads[sample[3][0]], *names])] += 1
    return stacks


def speedscope_stacks(data):
    stacks = Counter()
    for profile in data["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        for frames, weight in zip(profile["samples"], profile["weights"], strict=True):
            names = [data["shared"]["frames"][frame]["name"] for frame in frames]
            stacks[";".join([profile["name"].rsplit(" (", 1)[0], *names])] += weight
    return stacks


def test_folded_weights():
    small_profile()
    assert folded() == SMALL
    assert folded("--no-inline", "--focus", "parse") == {"app;main;parse": 500}
    assert "Only cpu-clock is exported" in kiln("export", "--format", "folded").stderr
    wall_profile()
    assert folded() == {"app;main;compute": 200_000, "app;main;wait": 800_000}


@pytest.mark.parametrize("seed", range(2))
def test_formats_hold_the_same_stacks(seed):
    random_profile(seed)
    flags = ["--event", "cpu-clock", "--time", "0.1,1"]
    expected = folded(*flags)
    assert firefox_stacks(json.loads(export("firefox", *flags))) == expected
    assert perfetto_stacks(export("perfetto", *flags)) == expected
    weights = speedscope_stacks(json.loads(export("speedscope", *flags)))
    report = kiln_json("report", "--json", *flags)
    assert set(weights) == set(expected) and weights.total() == report["weight"]
    table = csv.DictReader(io.StringIO(export("csv", *flags).decode()))
    assert [(r["function"], int(r["total_weight"])) for r in table] == [
        (r["function"], r["total"]) for r in report["rows"]
    ]
    for name in ("kiln", "script", "folded"):
        Path("copy").write_bytes(export(name, *flags))
        assert folded("copy") == expected, name


def test_wall_clock_time_keeps_its_length():
    wall_profile()
    expected = {"app;main;compute": 200, "app;main;wait": 800}
    assert firefox_stacks(json.loads(export("firefox"))) == expected
    assert perfetto_stacks(export("perfetto")) == expected


def test_script_has_the_layout_of_perf_script():
    small_profile()
    text = export("script").decode()
    assert re.match(
        r"app +10/10 +\[000\] +5\.000000: +1000000 cpu-clock: \n"
        r"\t +[0-9a-f]+ scan\+0x0 \(inlined\)\n\t +[0-9a-f]+ parse\+0x0 \(/bin/app\)\n",
        text,
    )
    assert text.count(" page-faults: \n") == 10 and text.count("\n\n") == 1260


@pytest.mark.parametrize("inclusive", ["yes", "no"])
def test_callgrind_annotate_finds_the_same_costs(inclusive):
    need("callgrind_annotate")
    profile = MadeProfile()
    for time, stack in enumerate(["main a b a c", "main a a", "main b", "main c c c", "main"] * 3):
        profile.add(stack.split(), time, weight=time + 1)
    profile.write()
    kiln("export", "-o", "callgrind.out")
    done = run("callgrind_annotate", f"--inclusive={inclusive}", "--threshold=100", "callgrind.out")
    costs = re.findall(r"^ *(\d+) \(.*?\) +(\d+) \(.*?\) +(?:\S*:)?(\w+)", done.stdout, re.M)
    cost = "total" if inclusive == "yes" else "self"
    expected = {
        (str(r[f"{cost}_samples"]), str(r[cost]), r["function"])
        for r in kiln_json("report", "--json")["rows"]
    }
    assert set(costs) == expected | {("15", "120", "PROGRAM")} and not done.stderr


@pytest.mark.once
@pytest.mark.parametrize("name", ["speedscope", "folded", "script"])
def test_speedscope_shows_the_same_totals(name):
    small_profile()
    kiln("export", "--format", name, "--thread", "app", "--event", "cpu-clock", "-o", "out")
    page = open_page(ROOT / "node_modules/speedscope/dist/release/index.html", "#view=sandwich")
    page.setInputFiles("input[type=file]", str(Path("out").resolve()))
    page.waitForSelector("tr:has-text('render')")
    table = " ".join(page.evaluate("document.body.innerText").split())
    total, own = ("500", "400") if name == "folded" else (r"(500|499)\.\d+ms", r"400\.00ms")
    assert re.search(rf"{total} \(50%\) {own} \(40%\) render", table), table


@pytest.mark.once
def test_the_flame_graph_zooms_searches_and_runs_no_names():
    small_profile()
    kiln("export", "-o", "graph.svg")
    page = open_page("graph.svg")
    width = "f.box.style.display || f.box.getAttribute('width')"
    widths = f"Object.fromEntries(frames.map(f => [f.name, {width}]))"
    assert page.evaluate(widths)["render"] == "40.000000%"
    page.click("#frames svg:has(text:text-is('render')) rect")
    zoomed = page.evaluate(widths)
    assert (zoomed["render"], zoomed["sys_write_[k]"], zoomed["parse"]) == ("100%", "20%", "none")
    page.evaluate("search('r')")
    assert page.textContent("#search") == "r: 100.0%"
    hostile_profile()
    kiln("export", "-o", "graph.svg")
    page = open_page("graph.svg")
    assert HOSTILE_NAMES[0] in page.evaluate("frames.map(f => f.name)")
    assert page.evaluate("window.ran ?? 0") == 0 and page.log()["errors"] == []


def test_awkward_names_stay_one_field():
    profile = MadeProfile()
    names = ["a;b", "two\nlines", "bad \udcff", '=1,"2"', "# note", "tail 12"]
    for tid, name in enumerate(names):
        profile.add([name], tid * MS, thread=(name, tid + 1))
    profile.write()
    escaped = [r"a\x3bb", r"two\x0alines", r"bad \xff", '=1,"2"', "# note", "tail 12"]
    assert folded() == {f"{name.replace('#', chr(92) + 'x23')};{name}": 1 for name in escaped}
    for name in ("script", "folded", "kiln"):
        Path("copy").write_bytes(export(name))
        assert folded("copy") == folded(), name
    assert "two\nlines;two\nlines" in firefox_stacks(json.loads(export("firefox")))
    assert "a;b;a;b" in speedscope_stacks(json.loads(export("speedscope")))
    assert len(perfetto_stacks(export("perfetto"))) == len(names)
    table = list(csv.reader(io.StringIO(export("csv").decode())))
    assert [len(row) for row in table] == [12] * 7 and '\'=1,"2"' in [row[0] for row in table]
    assert rb"two\x0alines" in export("callgrind")
    assert "a;b" in "".join(ElementTree.fromstring(export("svg")).itertext())


@pytest.mark.parametrize("name", FORMATS)
def test_empty_deep_hostile_and_untimed_profiles(name):
    parse = {"speedscope": json.loads, "firefox": json.loads, "svg": ElementTree.fromstring}.get(
        name, bytes
    )
    for make in (MadeProfile().write, hostile_profile, deep_profile):
        make()
        parse(data := export(name))
        assert name in ("kiln", "perfetto") or "\x1b" not in data.decode()
    assert b"bottom" in data or name == "kiln"
    Path("profile.kiln").write_text("main;leaf 7\n")
    if name == "perfetto":
        assert "no times" in kiln("export", "-o", "out.pftrace", status=1).stderr
        assert not list(Path().glob("out*"))
    else:
        parse(data := export(name))
        assert b"leaf" in data or name == "kiln"


def test_a_filtered_copy_holds_nothing_else():
    need("zstd")
    small_profile()
    kiln("export", "--thread", "worker", "-o", "part.kiln")
    assert folded("part.kiln") == {"worker;start_thread;work": 250}
    assert stat.S_IMODE(Path("part.kiln").stat().st_mode) == 0o600
    chunk = Path("part.kiln").read_bytes()[32:]
    strings = run("zstd", "-dc", input=chunk, text=False, status=None).stdout
    assert b"start_thread" in strings and b"render" not in strings


def test_a_failure_destroys_nothing():
    original = small_profile().read_bytes()
    assert "being read" in kiln("export", "-f", "svg", "-o", "./profile.kiln", status=2).stderr
    assert "one of html, svg" in kiln("export", "-o", "out.unknown", status=2).stderr
    kiln("export", "-f", "svg", "-o", "profile.kiln", "missing.kiln", status=1)
    kiln("merge", "-o", "profile.kiln", "profile.kiln", "missing.kiln", status=1)
    assert Path("profile.kiln").read_bytes() == original


def test_merge_labels_each_profile():
    small_profile(lost=3).rename("a.kiln")
    small_profile(lost=4).rename("b.kiln")
    Path("c.folded").write_text("t;main 5\n")
    kiln("merge", "a.kiln", "b.kiln")
    assert folded("merged.kiln") == {stack: 2 * count for stack, count in SMALL.items()}
    assert folded("merged.kiln", "--label", "source=b.kiln") == SMALL
    info = kiln_json("info", "--json", "merged.kiln")
    assert (info["samples"], info["lost"], info["threads"], len(info["modules"])) == (2520, 7, 4, 2)
    threads = json.loads(export("firefox", "merged.kiln"))["threads"]
    assert len({thread["tid"] for thread in threads}) == 4
    kiln("merge", "-o", "all.kiln", "-l", "site=x", "-l", "site=y", "merged.kiln", "c.folded")
    report = kiln_json("report", "--json", "--sort", "event,label", "all.kiln")
    assert [[(r["label"], r["self_samples"]) for r in e["rows"]] for e in report] == [
        [("site=x, source=a.kiln", 1250), ("site=x, source=b.kiln", 1250)],
        [("site=x, source=a.kiln", 10), ("site=x, source=b.kiln", 10)],
        [("site=y", 5)],
    ]
    kiln("merge", "-l", "one", "a.kiln", "b.kiln", status=2)


def test_runs_at_different_rates_count_by_their_time():
    for name, count in ("slow", 10), ("fast", 40), ("close", 39):
        made = MadeProfile()
        for n in range(count):
            made.add([name], n * MS, weight=40 * MS // count)
        made.write(name)
    kiln("merge", "-o", "two", "slow", "fast")
    even = {"app;slow": 40, "app;fast": 40}
    assert folded("two") == firefox_stacks(json.loads(export("firefox", "two"))) == even
    kiln("export", "--format", "sysprof", "-o", "capture", "two")
    assert folded("capture") == even
    packets = protobuf(export("perfetto", "two"))[1]
    assert sum(66 in protobuf(packet) for packet in packets) == 80
    assert kiln_json("info", "--json", "two")["samples"] == 50
    assert folded("two", "--focus", "slow") == {"app;slow": 40}
    kiln("merge", "-o", "three", "slow", "two")
    assert folded("three") == {"app;slow": 80, "app;fast": 40}
    kiln("merge", "-o", "alike", "fast", "close")
    assert folded("alike") == {"app;fast": 40, "app;close": 39}


def test_script_repeats_summed_stacks():
    Path("in.folded").write_text("t;a 3\nt;b 1\n")
    Path("text").write_bytes(export("script", "in.folded"))
    assert folded("text") == {"t;a": 3, "t;b": 1}
    Path("in.folded").write_text("t;a 3000000000\n")
    assert export("script", "in.folded").count(b" 3000000000 samples:") == 1


@pytest.mark.parametrize("name", ["folded", "script"])
def test_a_thread_name_that_looks_like_a_time(name):
    made = MadeProfile()
    made.add(["main"], 0, thread=("1.5: x:", 11))
    made.add(["main"], MS, thread=("1.5: x:", 11))
    made.write()
    Path("text").write_bytes(export(name))
    assert {s.replace("\\x3a", ":"): n for s, n in folded("text").items()} == {"1.5: x:;main": 2}


def test_merge_joins_events_that_differ_in_precision_only():
    for name in "cpu-clock", "cpu-clock:pppH", "cpu-clock:u":
        Path(name).write_text(f"app 7 1.1: 9 {name}:\n\t 10 a (/a)\n")
    kiln("merge", "cpu-clock", "cpu-clock:pppH", "cpu-clock:u")
    events = kiln_json("info", "--json", "merged.kiln")["events"]
    assert {e["name"]: e["samples"] for e in events} == {"cpu-clock": 2, "cpu-clock:u": 1}


def test_merge_keeps_an_input_of_another_format():
    Path("a").write_text("t;a 1\n")
    kiln("merge", "-o", "a", "a", "a", status=2)
    assert Path("a").read_text() == "t;a 1\n"
    kiln("merge", "a", "a")
    kiln("merge", "merged.kiln", "a")
    assert folded("merged.kiln") == {"t;a": 3}
