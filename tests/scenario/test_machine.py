"""Events, containers, `kiln list`, `kiln maps` and `kiln doctor`, on the tests' own processes."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import (
    NOBODY,
    PROGRAMS,
    assert_share,
    build,
    folded,
    kiln,
    kiln_json,
    need,
    need_root,
    record,
    run,
    share,
)

CHAIN = "main;spin;middle;leaf"
BOTH_USERS = pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])


@pytest.fixture
def subject():
    return build(PROGRAMS / "subject.c", "-no-pie", "-pthread", output="subject")


@contextmanager
def running(*command, ordinary=False):
    user = {"user": NOBODY, "group": NOBODY} if ordinary and os.geteuid() == 0 else {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **user) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process.pid
        finally:
            process.kill()


def attach(pid, ordinary):
    kiln("record", "-p", pid, "--duration", 0.4, ordinary=ordinary)
    return folded()


def need_check(name):
    checks = kiln_json("doctor", "--json", status=None)["checks"]
    check = next(c for c in checks if c["name"] == name)
    if not check["ok"]:
        pytest.skip(check["detail"])


def need_namespaces():
    need("unshare")
    if run("unshare", "-rmpf", "true", status=None).returncode:
        pytest.skip("no user namespaces")


def address_of(program, name):
    return int(re.search(rf"^(\w+) \w {name}$", run("nm", program).stdout, re.M)[1], 16)


def count(stacks, pattern):
    return round(share(stacks, pattern) * stacks.total())


@BOTH_USERS
@pytest.mark.parametrize("fate", ["deleted", "replaced", "fifo"])
def test_binary_that_lost_its_name(subject, fate, ordinary):
    with running(subject, "spin", "60000", ordinary=ordinary) as pid:
        subject.unlink()
        for path in (subject, f"{subject} (deleted)"):
            if fate == "replaced":
                shutil.copy("/bin/true", path)
            elif fate == "fifo":
                os.mkfifo(path)
        assert_share(attach(pid, ordinary), CHAIN)


@BOTH_USERS
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_library_that_was_replaced(build_id, ordinary):
    source = """#include "work.h"
        void serve(void) { WORK(60000); }"""
    library = build(source, "-shared", "-fPIC", f"-Wl,--build-id={build_id}", output="libserve.so")
    source = """#include <sys/prctl.h>
        #include <unistd.h>
        void serve(void);
        int main(void) {
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
            write(1, "ready\\n", 6);
            serve();
        }"""
    with running(build(source, library), ordinary=ordinary) as pid:
        library.unlink()
        build("int other(void) { return 1; }", "-shared", output=library)
        assert_share(attach(pid, ordinary), "_start;.*main;serve$")


@BOTH_USERS
def test_memfd_executable(subject, ordinary):
    assert_share(record(subject, "memfd", "spin", 200, ordinary=ordinary), CHAIN, 0.8)


@BOTH_USERS
def test_main_thread_has_exited(subject, ordinary):
    with running(subject, "orphan", "60000", ordinary=ordinary) as pid:
        assert_share(attach(pid, ordinary), "spin_thread;spin;middle;leaf")


@BOTH_USERS
def test_container_whose_path_is_another_file_here(subject, ordinary):
    need_namespaces()
    Path("opt").mkdir()
    shutil.copy("/bin/true", "opt/app")
    script = "mount -t tmpfs x opt && cp subject opt/app && exec opt/app spin 250"
    stacks = record("unshare", "-rmpf", "sh", "-c", script, ordinary=ordinary)
    assert_share(stacks, f"^app;.*{CHAIN}", 0.7)


@BOTH_USERS
def test_attaching_to_a_chroot(ordinary):
    need_namespaces()
    Path("root").mkdir()
    build(PROGRAMS / "subject.c", "-static", "-pthread", output="root/app")
    command = ["unshare", "-r", "--root=root", "/app", "spin", "60000"]
    with running(*command, ordinary=ordinary) as pid:
        assert_share(attach(pid, ordinary), CHAIN)


def test_short_processes_in_a_container(subject):
    need_namespaces()
    Path("opt").mkdir()
    script = """mount -t tmpfs x opt && cp subject opt/app
        for i in $(seq 40); do opt/app spin 2; done; sleep 0.3"""
    stacks = record("unshare", "-rm", "sh", "-c", script)
    assert count(stacks, f"^app;.*{CHAIN}") > 20
    assert share(stacks, r"\[app\]") == 0


def test_kernel_frames_and_offsets(subject):
    need_check("kernel_symbols")
    need_check("kernel")
    assert_share(record(subject, "read", 200), r"main;read_zeros;.*;vfs_read_\[k\]", 0.7)
    live = kiln_json("maps", "kernel", "vfs_read", "--json")["matches"][0]
    stored = kiln_json("maps", "-k", "profile.kiln", "vfs_read", "--json")["matches"][0]
    assert int(stored["address"], 16) == int(live["address"], 16) - int(live["map"]["start"], 16)
    assert stored["map"]["build_id"] == live["map"]["build_id"]


def test_only_a_vmlinux_with_the_kernels_build_id_is_used(subject):
    need_check("kernel_symbols")
    need_check("kernel")
    if next(c for c in kiln_json("doctor", "--json")["checks"] if c["name"] == "kernel_lines")[
        "ok"
    ]:
        pytest.skip("the real vmlinux is installed")
    image = kiln_json("maps", "kernel", "kernel.kallsyms", "--json")["matches"][0]["map"]
    size = int(image["end"], 16) - int(image["start"], 16)
    source = f"""void _start(void) {{ __asm__(".skip {size}"); }}"""
    Path("debug").mkdir()
    for build_id, used in [("ab" * 20, False), (image["build_id"], True)]:
        flags = ["-nostdlib", "-static", f"-Wl,--build-id=0x{build_id}"]
        build(source, *flags, output="debug/vmlinux")
        stacks = record(subject, "read", 100, flags=["--debug-dir", "debug"])
        assert_share(stacks, r";_start_\[k\]$" if used else r";vfs_read_\[k\]", 0.6)


def test_probe_in_a_library_of_a_running_process():
    need_check("probes")
    library = build("int tick(void) { return 1; }", "-shared", "-fPIC", output="libtick.so.1")
    source = """#include <unistd.h>
        int tick(void);
        int main(void) { for (write(1, "ready\\n", 6); tick();) usleep(1000); }"""
    with running(build(source, library)) as pid:
        kiln("record", "-p", pid, "-e", "uprobe:libtick:tick", "--duration", 0.3)
    assert_share(folded(), "main;tick$", 1)


@pytest.mark.parametrize("event", ["uprobe:bump", "uprobe:./subject:bump", "uprobe:libc:getppid"])
def test_probe_counts_each_call_in_threads_and_children(subject, event):
    need_check("probes")
    stacks = record(subject, "bumps", 30, flags=["-e", event])
    assert count(stacks, r"bump_often;bump(;\w*getppid)?$") == stacks.total() == 90


def test_probe_outlives_the_children_of_its_process():
    need_check("probes")
    source = """#include "work.h"
        #include <sys/wait.h>
        #include <unistd.h>
        NOINLINE void tick(void) { usleep(100); BARRIER(); }
        int main(void) {
            for (int round = 0; round < 200; round++) {
                if (!fork())
                    tick(), _exit(0);
                wait(0);
                tick();
            }
        }"""
    assert count(record(build(source), flags=["-e", "uprobe:tick"]), "main;tick$") == 400


def test_probe_on_a_missing_function(subject):
    errors = kiln("record", "-e", "uprobe:absent", "--", subject, status=1).stderr
    assert "has no function 'absent'" in errors


def test_tracepoints_by_wildcard(subject):
    need_check("tracepoints")
    flags = ["-e", "syscalls:sys_enter_getpp*"]
    assert count(record(subject, "bumps", 30, flags=flags), "bump_often;bump;") == 90


@BOTH_USERS
def test_watchpoint_counts_each_write(subject, ordinary):
    if not Path("/sys/bus/event_source/devices/breakpoint").exists():
        pytest.skip("no watchpoints")
    flags = ["-e", f"mem:{address_of(subject, 'counter'):#x}/8:w:u"]
    assert count(record(subject, "bumps", 30, flags=flags, ordinary=ordinary), "bump$") == 90


def test_two_events_keep_their_own_periods(subject):
    events = "page-faults/period=1/u,minor-faults:u"
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    kiln("record", "-e", events, "-c", 10, "--", *pinned, subject, "touch", 200)
    every, tenth = (folded("--event", event) for event in events.split(","))
    assert count(every, "main;touch$") == 200
    assert count(tenth, "main;touch$") == 20


def test_page_faults_keep_their_addresses(subject):
    record(subject, "touch", 10, flags=["-e", "page-faults:u", "-c", 1])
    if kiln_json("info", "--json")["lost"]:
        pytest.skip("the buffers of this user are too small for the faults of start-up")
    rows = kiln_json("report", "--json", "--sort", "function,data")["rows"]
    pages = address_of(subject, "pages")
    touched = [row["data"] for row in rows if row["function"] == "touch" and row["self"]]
    assert sorted(int(data.rpartition("+")[2], 16) for data in touched) == [
        pages + 4096 * page + 8 for page in range(10)
    ]


def test_unknown_event_is_wrong_usage():
    assert "kiln list" in kiln("record", "-e", "cylces", "--", "true", status=2).stderr


def test_every_listed_software_event_records(subject):
    need_check("kernel")
    names = [event["name"] for event in kiln_json("list", "sw", "--json")["events"]]
    assert {"cpu-clock", "page-faults", "context-switches"} <= set(names)
    kiln("record", "-e", ",".join(names), "--", subject, "spin", 20)
    assert kiln_json("info", "--json")["samples"] > 10


def test_list_filters():
    names = re.findall(r"^  (\S+)", kiln("list", "sw", "CLOCK").stdout, re.M)
    assert names == ["cpu-clock", "task-clock"]
    assert "no event matches" in kiln("list", "nothing-like-it", status=1).stderr


@BOTH_USERS
def test_maps_of_a_process(subject, ordinary):
    with running(subject, "nap", "60000", ordinary=ordinary) as pid:
        maps = kiln_json("maps", pid, "--json", ordinary=ordinary)["maps"]
        text = kiln("maps", "-p", pid, ordinary=ordinary).stdout
        starts = re.findall(r"^\w+", Path(f"/proc/{pid}/maps").read_text(), re.M)
        leaf, pages = address_of(subject, "leaf"), address_of(subject, "pages")
        queries = ["leaf", hex(leaf + 1), f"{pages + 500000:x}", "getppid", "[stack]"]
        found = kiln_json("maps", pid, "--json", *queries, ordinary=ordinary)["matches"]
        errors = kiln("maps", pid, "0x10", "absent", status=1, ordinary=ordinary).stderr
    assert [int(m["start"], 16) for m in maps] == [int(start, 16) for start in starts]
    code = next(m for m in maps if m["path"] == str(subject) and "x" in m["protection"])
    assert code["build_id"] in run("readelf", "-n", subject).stdout
    assert code["symbols"] == "lines" and code["build_id"] in text
    assert int(found[0]["address"], 16) == leaf
    symbols = [(m["symbol"], m["symbol_offset"]) for m in found[1:3]]
    assert symbols == [("leaf", 1), ("pages", 500000)]
    assert found[1]["frames"][-1]["file"].endswith("subject.c")
    assert "libc" in found[3]["map"]["path"] and found[4]["map"]["path"] == "[stack]"
    assert "nothing is mapped at 0x10" in errors and "'absent'" in errors


def test_maps_ignore_a_second_mapping_of_part_of_a_file():
    source = """#include <fcntl.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int variable = 1;
        int main(void) {
            mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("/proc/self/exe", 0), 8192);
            write(1, "ready\\n", 6);
            pause();
        }"""
    program = build(source, "-static")
    with running(program) as pid:
        found = kiln_json("maps", pid, "--json", "variable", "pause")["matches"]
    assert [int(match["address"], 16) for match in found] == [
        address_of(program, name) for name in ("variable", "pause")
    ]


def test_maps_of_a_profile_need_no_binary(subject):
    record("sh", "-c", "./subject spin 100; true")
    leaf = address_of(subject, "leaf")
    subject.unlink()
    assert kiln_json("maps", "--json")["name"] == "subject"
    found = kiln_json("maps", "profile.kiln", "leaf", hex(leaf + 1), "--json")["matches"]
    assert [(int(m["address"], 16) - leaf, m["symbol"]) for m in found] == [
        (0, "leaf"),
        (1, "leaf"),
    ]
    assert "no process 1;" in kiln("maps", "-p", 1, "profile.kiln", status=1).stderr


def test_refusals_give_the_advice_of_doctor(subject):
    need_root()
    checks = {c["name"]: c for c in kiln_json("doctor", "--json", ordinary=True)["checks"]}
    assert checks["own_processes"]["ok"] and not checks["other_users"]["ok"]
    with running(subject, "nap", "60000") as pid:
        commands = [
            ("other_users", ["maps", pid]),
            ("other_users", ["record", "-p", pid, "--duration", 0.1]),
            ("kernel", ["record", "-e", "cpu-clock:k", "--", "true"]),
            ("kernel", ["record", "-e", "context-switches", "--", "true"]),
            ("tracepoints", ["record", "-e", "sched:sched_switch", "--", "true"]),
            ("probes", ["record", "-e", "uprobe:bump", "--", subject]),
            ("kernel_symbols", ["maps", "kernel"]),
        ]
        for name, command in commands:
            if not checks[name]["ok"]:
                errors = kiln(*command, ordinary=True, status=1).stderr
                assert checks[name]["detail"] in errors and checks[name]["remedy"] in errors
