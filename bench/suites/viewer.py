"""The page beside speedscope, and `kiln top` beside `perf top`."""

import importlib
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import workloads
from measure import CACHE, KILN, ROOT, Row, Unavailable, measure, need, output, ratio

SAMPLES, STACKS, FUNCTIONS, THREADS = 1_000_000, 500_000, 8000, 8
SPEEDSCOPE = ROOT / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
# A response within a tenth of a second is felt as immediate.
NO_PAUSE_MS = 100
TOP_SECONDS = 10


def test_helper(name: str) -> ModuleType:
    sys.path.append(str(ROOT / "tests"))
    return importlib.import_module(name)


def large_profile() -> Path:
    """A seeded call graph in which every one of STACKS distinct stacks is sampled."""
    path = CACHE / "viewer-million.kiln"
    if path.exists():
        return path
    made, rng = test_helper("made_profile"), random.Random(1)
    profile = made.MadeProfile("a made-up program")

    def frame(number: int, inlined: bool) -> tuple:
        name = f"app::part{number % 40}::Widget<int, std::string>::method{number}"
        return made.Frame(name, rng.randrange(3), f"part{number % 40}.cpp", inlined=inlined)

    stacks = [profile.stack(["_start", "main", "run"])]
    while len(profile.stacks) < STACKS + 2:
        parent = rng.choice(stacks)
        frames = [frame(rng.randrange(FUNCTIONS), False)]
        frames += [frame(parent % FUNCTIONS, True)] * (rng.random() < 0.4)
        stacks.append(profile.stack(frames, parent))
    chosen = stacks + rng.choices(stacks[:2000], k=SAMPLES - len(stacks))
    rng.shuffle(chosen)
    for i, stack in enumerate(chosen):
        moment = i * 1_000_000 // THREADS + rng.randrange(5000)
        profile.add(stack, moment, thread=(f"worker-{i % THREADS}", 10 + i % THREADS))
    return profile.write(path.with_suffix(".new")).rename(path)


def time_action(page: object, script: str) -> float:
    """Milliseconds from running a script, on a page at rest, to the next painted frame."""
    time.sleep(0.5)
    return page.evaluate(
        f"(async () => {{ const start = performance.now(); {script}; await {PAINTED};"
        "return performance.now() - start; })()"
    )


def click_flame(page: object, x: int, depth: int) -> float:
    return time_action(
        page,
        f"""const canvas = document.querySelector(".flame canvas"), before = location.hash;
        const {{ left, top }} = canvas.getBoundingClientRect();
        const place = {{ clientX: left + {x}, clientY: top + {depth} * 19 + 9 }};
        canvas.dispatchEvent(new MouseEvent("click", place));
        if (location.hash === before) throw new Error("the click zoomed nothing")""",
    )


def search(page: object, text: str) -> float:
    return time_action(
        page,
        f"""const input = document.querySelector("input[type=search]");
        input.value = "{text}";
        input.dispatchEvent(new Event("input"))""",
    )


def bench_page() -> Iterator[Row]:
    chromium = test_helper("chromium")
    if reason := chromium.why_no_browser():
        raise Unavailable(reason)
    profile = large_profile()
    export = measure([KILN, "export", "--format", "html", "-o", "page.html", profile])
    output(KILN, "export", "--format", "speedscope", "-o", "same.speedscope.json", profile)

    page = chromium.new_page()
    start = time.perf_counter()
    page.goto(Path("page.html").resolve().as_uri())
    page.waitForSelector(".flame canvas")
    page.evaluate(PAINTED)
    ours = time.perf_counter() - start
    zooms = [click_flame(page, 2, depth) for depth in (4, 5, 6, 7, 3, 0)]
    searches = [search(page, text) for text in ("m", "method1", "method12", "part3.*7$", "")]

    # The peer goes last, so that freeing its memory does not count against the page.
    page = chromium.new_page()
    page.setDefaultTimeout(300_000)
    start = time.perf_counter()
    page.goto(SPEEDSCOPE.as_uri())
    page.setInputFiles("input[type=file]", os.path.abspath("same.speedscope.json"))
    page.waitForFunction("document.title.endsWith(' - speedscope')")
    page.evaluate(PAINTED)
    peer = time.perf_counter() - start

    yield ratio("page: open 1 million samples, against speedscope", ours, peer, "s", 0.5)
    yield ratio("page: the same, with writing it", ours + export.wall, peer, "s", 0.5)
    for work, times in [("zoom", zooms), ("search", searches)]:
        figures = f"{statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
        yield Row(f"page: {work} and redraw, ms", figures, "", max(times), at_most=NO_PAUSE_MS)


def cpu_of_top(*argv: str | Path) -> float:
    """Seconds of CPU from its start, over TOP_SECONDS of showing the interpreter's functions."""
    with test_helper("terminal").Terminal(*argv, width=150, height=50) as terminal:
        terminal.expect("PyEval_EvalFrame")
        time.sleep(TOP_SECONDS)
        fields = Path(f"/proc/{terminal.command_pid()}/stat").read_text().rsplit(")")[-1].split()
        os.kill(terminal.command_pid(), 15)
        terminal.expect(r"exit \d+")
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def bench_top() -> Iterator[Row]:
    need("tmux", "perf")
    with subprocess.Popen(workloads.python(600), stdout=subprocess.DEVNULL) as target:
        try:
            options = ["-F", "999", "-d", "1", "-p", str(target.pid)]
            ours = cpu_of_top(KILN, "top", *options)
            peer = cpu_of_top("perf", "top", "-g", *options)
            unwinding = cpu_of_top("perf", "top", "--call-graph", "dwarf", *options)
        finally:
            target.kill()
    work = f"top: CPU over {TOP_SECONDS} s of CPython at 999 Hz, against perf top"
    yield ratio(f"{work} -g", ours, peer, "s", 0.5)
    yield ratio(f"{work} --call-graph dwarf", ours, unwinding, "s", 0.5)
