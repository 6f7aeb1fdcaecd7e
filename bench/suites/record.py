"""Recording beside perf. A profiler's own CPU time leaves out that of the program it profiles."""

import ctypes
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import workloads
from measure import KILN, Argv, Row, Unavailable, measure, need, output, ratio

PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock", "-o", "perf.data"]
KILN_RECORD = ["record", "-q", "-e", "cpu-clock"]
DWARF = ["--call-graph", "dwarf"]
WHOLE_COPIES = ["--call-graph", "dwarf,65528"]

# perf can take many minutes over inline frames. What it has used by then is a lower bound.
REPORT_LIMIT = 15


def own_cpu(argv: Argv) -> float:
    """Seconds that a process uses in all its threads, without its children."""
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        # The kernel's id for the CPU clock of a process, as clock_getcpuclockid makes it.
        seconds = time.clock_gettime(~process.pid << 3 | 2)
    if process.returncode:
        raise RuntimeError(f"{argv} exited {process.returncode}")
    return seconds


def perf_report_with_inlines() -> tuple[float, bool]:
    """CPU seconds, with those of the addr2line processes that perf never waits for."""
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
    cost = measure(["perf", "report", "--stdio"], limit=REPORT_LIMIT)
    ctypes.CDLL(None).prctl(set_child_subreaper, 0, 0, 0, 0)
    with suppress(ChildProcessError):
        while True:
            usage = os.wait3(0)[2]
            cost.cpu += usage.ru_utime + usage.ru_stime
    return cost.cpu, cost.timed_out


def info() -> dict:
    return json.loads(output(KILN, "info", "--json"))


def ordinary_kiln() -> list[str]:
    """Kiln without privilege."""
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        raise Unavailable("perf_event_paranoid is above 2")
    if os.geteuid():
        return [str(KILN)]
    for old in Path().glob("profile.kiln*"):
        old.unlink()
    user = ["--reuid=65534", "--regid=65534", "--clear-groups"]
    return ["setpriv", *user, os.path.abspath(shutil.copy(KILN, "kiln"))]


def whole_stacks(work: str) -> Row:
    summary = info()
    path = summary["capture"].partition(",")[0]
    whole = 100 - 100 * summary["truncated"] / summary["samples"]
    least = 99.5 if path == "BPF" else 97
    return Row(f"{work}: whole stacks, {path} (%)", f"{whole:.2f}%", "", whole, at_least=least)


def lost_samples(work: str, peer: str = "") -> Row:
    summary = info()
    lost = 100 * summary["lost"] / (summary["lost"] + summary["samples"])
    return Row(f"{work}: lost samples (%)", f"{lost:.3f}%", peer, lost, at_most=0.1)


def perf_loss() -> str:
    counts = output("perf", "report", "--stats")
    samples = int(re.findall(r"SAMPLE events: +(\d+)", counts)[0])
    lost = sum(map(int, re.findall(r"LOST_SAMPLES events: +(\d+)", counts)[1:]))
    return f"{100 * lost / (lost + samples):.3f}%"


def agreement(work: str) -> Row:
    """The largest gap among the top functions' self shares, in standard errors."""
    ours: Counter[str] = Counter()
    for row in json.loads(output(KILN, "report", "--json", "--no-inline"))["rows"]:
        ours[plain_name(row["function"])] += row["self_samples"]
    names = output("perf", "script", "-G", "-F", "ip,sym").splitlines()
    theirs = Counter(plain_name(line.strip().partition(" ")[2]) for line in names)
    gaps = []
    for name in {name for counts in (ours, theirs) for name, _ in counts.most_common(5)}:
        pooled = (ours[name] + theirs[name]) / (ours.total() + theirs.total())
        error = math.sqrt(pooled * (1 - pooled) * (1 / ours.total() + 1 / theirs.total()))
        shares = ours[name] / ours.total(), theirs[name] / theirs.total()
        gaps.append((abs(shares[0] - shares[1]) / error, *shares))
    gap, kiln, perf = max(gaps)
    title = f"{work}: worst gap in top self shares (standard errors)"
    return Row(title, f"{kiln:.2%}", f"{perf:.2%}", gap, at_most=3.5)


def plain_name(name: str) -> str:
    """A name without what the two tools spell differently: templates, clone suffixes, aliases."""
    return re.split(r"[<(.@]", name)[0].split()[-1].removeprefix("__GI_").lstrip("_")


def first_report(work: str, command: Argv) -> Iterator[Row]:
    need("perf")
    kiln = own_cpu([KILN, *KILN_RECORD, "--", *command]) + measure([KILN, "report"]).cpu
    perf = own_cpu([*PERF_RECORD, "-F", "999", *DWARF, "--", *command])
    inline, timed_out = perf_report_with_inlines()
    plain = measure(["perf", "report", "--stdio", "--no-inline"])
    title = f"{work}: own CPU to a first report"
    cut = f" (perf stopped after {REPORT_LIMIT} s)" if timed_out else ""
    yield ratio(title + cut, kiln, perf + inline, "s", 1 / 10)
    yield ratio(f"{title}, perf --no-inline", kiln, perf + plain.cpu, "s", 1 / 3)


def same_run(work: str, command: Argv) -> Row:
    """Both sample one process, since shares differ between runs by more than sampling error."""
    with subprocess.Popen(command) as process:
        pid = str(process.pid)
        with subprocess.Popen([*PERF_RECORD, "-F", "907", "-p", pid]):
            output(KILN, *KILN_RECORD, "--no-bpf", "-p", pid)
    return agreement(work)


def bench_python() -> Iterator[Row]:
    # Whoever runs first would otherwise pay for reading the debug files from disk.
    output(KILN, *KILN_RECORD, "--", *workloads.python(1))
    yield from first_report("CPython", workloads.python())
    yield whole_stacks("CPython")
    yield same_run("CPython", workloads.python(3))
    yield whole_stacks("CPython")


def bench_cxx() -> Iterator[Row]:
    yield from first_report("C++", workloads.cxx())
    yield whole_stacks("C++")
    yield same_run("C++", workloads.cxx(3))
    yield whole_stacks("C++")


def bench_clang() -> Iterator[Row]:
    yield from first_report("clang", workloads.clang())


def bench_make() -> Iterator[Row]:
    yield from first_report("parallel make", workloads.make())


def bench_true() -> Iterator[Row]:
    need("perf")
    kiln = measure([KILN, "record", "true"], runs=9).wall
    perf = measure(["perf", "record", "--no-bpf-event", "true"], runs=9).wall
    yield ratio("profiling `true`: wall time", kiln * 1000, perf * 1000, "ms", 1 / 2)


def bench_high_rate() -> Iterator[Row]:
    need("perf")
    rate, python = ["-F", "9999"], workloads.python(2)
    output(KILN, *KILN_RECORD, *rate, "--", *python)
    output(*PERF_RECORD, *rate, *DWARF, "-z", "--", *python)
    kiln, perf = (os.path.getsize(name) / 1000 for name in ("profile.kiln", "perf.data"))
    yield ratio("CPython at 9999 Hz: file size, perf -z", kiln, perf, "kB", 1 / 4)

    busy = ["sh", "-c", '"$@" & ' * len(os.sched_getaffinity(0)) + "wait", "sh", *python]
    output(*PERF_RECORD, *rate, *WHOLE_COPIES, "--", *busy)
    peer = perf_loss()
    output(KILN, *KILN_RECORD, *rate, "--", *busy)
    yield lost_samples("CPython on every CPU at 9999 Hz", peer)
    # An ordinary user may not be able to read the script where it is.
    busy = [shutil.copy(word, ".") if word.endswith(".py") else word for word in busy]
    output(*ordinary_kiln(), *KILN_RECORD, *rate, "--", *busy)
    yield lost_samples("CPython on every CPU at 9999 Hz, ordinary user", peer)


def bench_memory() -> Iterator[Row]:
    for rate in ("999", "9999"):
        peak = measure([KILN, *KILN_RECORD, "-F", rate, "--", *workloads.python(4)]).memory
        title = f"CPython at {rate} Hz: peak memory (MB)"
        yield Row(title, f"{peak:.0f} MB", "", peak, at_most=100)


def bench_slowdown() -> Iterator[Row]:
    """Medians of rounds in which each profiler is paired with a bare run of the same work."""
    need("perf")
    rate = ["-F", "9999"]
    profilers: dict[str, Argv] = {
        "kiln": [KILN, *KILN_RECORD, *rate],
        "copies": [*PERF_RECORD, *rate, *WHOLE_COPIES],
        "pointers": [*PERF_RECORD, *rate, "-g"],
        "floor": [*PERF_RECORD, *rate],
    }
    command = workloads.python(rounds=40)
    slowdowns: dict[str, list[float]] = {name: [] for name in profilers}
    for _ in range(11):
        bare = float(output(*command))
        for name, profiler in profilers.items():
            slowdowns[name].append(100 * (float(output(*profiler, "--", *command)) / bare - 1))
    kiln, copies, pointers, floor = (statistics.median(values) for values in slowdowns.values())
    path = info()["capture"].partition(",")[0]
    title = f"CPython at 9999 Hz: slowdown, {path}"
    yield ratio(f"{title}, perf's 64 KB copies", kiln, copies, "%", 2 / 3 if path == "BPF" else 1)
    for peer, value in (("perf's frame pointers", pointers), ("perf without stacks", floor)):
        yield Row(f"{title}, {peer}", f"{kiln:.4g} %", f"{value:.4g} %", kiln / value)


def bench_wall_clock() -> Iterator[Row]:
    program = shutil.copy(workloads.compiled("work_and_sleep.c", "gcc"), ".")
    for user in ("this user", "an ordinary user"):
        output(*([KILN] if user == "this user" else ordinary_kiln()), "record", "--wall", program)
        report = json.loads(output(KILN, "report", "--json"))
        row = next(row for row in report["rows"] if row["function"] == "sleep_60_ms")
        asleep = 100 * row["total"] / report["weight"]
        title = f"--wall as {user}: points from 75% asleep"
        yield Row(title, f"{asleep:.1f}%", "", abs(asleep - 75), at_most=5)


@contextmanager
def running(command: Argv) -> Iterator[str]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        yield str(process.pid)


def many(work: str, target: Argv) -> Iterator[Row]:
    need("perf")
    kiln = own_cpu([KILN, *KILN_RECORD, *target]) + measure([KILN, "report"]).cpu
    yield lost_samples(work)
    perf = own_cpu([*PERF_RECORD, "-F", "999", *DWARF, *target])
    perf += measure(["perf", "report", "--stdio", "--no-inline"]).cpu
    yield ratio(f"{work}: own CPU to a first report, perf --no-inline", kiln, perf, "s", 1 / 2)

    limited = ["prlimit", "--nofile=1024", KILN, *KILN_RECORD, *target]
    done = subprocess.run(limited, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    outcome = "says what to raise" if "ulimit -n" in done.stderr else "fails"
    outcome = outcome if done.returncode else "works"
    yield Row(f"{work}: under ulimit -n 1024", outcome, "", outcome != "fails", at_least=1)


def bench_threads() -> Iterator[Row]:
    with running(workloads.many_threads()) as pid:
        yield from many("attaching to 1,000 threads", ["-p", pid, "--", "sleep", "2"])


def bench_processes() -> Iterator[Row]:
    yield from many("2,000 short processes", ["--", *workloads.short_processes()])
