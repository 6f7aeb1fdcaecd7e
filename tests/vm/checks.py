"""What needs a machine of its own: tools/test-vm runs these in each guest."""

import json
import lzma
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from guest import Guest
from harness import agent_capabilities, assert_share, folded, kiln, kiln_json, run, share
from image import Image

CHAIN = r"^subject;_start;.*main;spin;middle;leaf"
# The emulated timer interrupt is slow, so the default rate would leave the guest little time.
RECORD = "kiln record -F 199"
CLOCK = f"{RECORD} -e cpu-clock"
RESET = """
killall -q subject || true
sysctl -w kernel.perf_event_paranoid=2 kernel.kptr_restrict=0
echo 1 >/sys/devices/system/cpu/cpu1/online
rm -rf /tmp/*
"""
START = "subject {} >started & until [ -s started ]; do sleep 0.1; done"


@pytest.fixture(scope="module", params=os.environ.get("KILN_GUESTS", "x86_64").split())
def booted(request):
    guest = Guest(Image(request.param))
    guest.first_paranoid = int(guest.run("sysctl -n kernel.perf_event_paranoid").stdout)
    yield guest
    guest.close()


@pytest.fixture
def guest(booted):
    booted.run(RESET)
    return booted


def recorded(guest, script, *export_flags, **options):
    """The stacks of the profile that the script leaves, read on the host."""
    guest.run(script, **options)
    guest.fetch("profile.kiln")
    return folded(*export_flags)


def of_thread(stacks, name):
    return Counter({stack: n for stack, n in stacks.items() if stack.startswith(f"{name};")})


def module_file(guest, name):
    path = guest.image.module(name)
    data = path.read_bytes()
    Path(f"{name}.ko").write_bytes(lzma.decompress(data) if path.suffix == ".xz" else data)
    return f"{name}.ko"


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def insmod(name):
    return f"insmod $(find /lib/modules -name '{name}.ko*')"


def doctor(guest, status=0):
    report = json.loads(guest.run("kiln doctor --json", ordinary=True, status=status).stdout)
    return {check["name"]: check for check in report["checks"]}


def test_default_event_unwinds_without_frame_pointers(guest):
    stacks = recorded(guest, f"{RECORD} -- subject spin 2000", ordinary=True)
    assert_share(stacks, CHAIN, 0.6)
    assert share(stacks, "truncated") < 0.05
    assert share(stacks, r"_\[k\]") == 0
    event = "cycles" if guest.image.name == "arm64" else "cpu-clock"
    assert event in kiln("info").stdout
    assert re.search(rf"^  {event} ", guest.run("kiln list hw sw").stdout, re.M)


def test_kernel_frames_sit_on_the_user_stack(guest):
    stacks = recorded(guest, f"{CLOCK} -- subject read 800")
    assert_share(stacks, r"_start;.*main;read_zeros;.*read;.*ksys_read_\[k\];vfs_read_\[k\];", 0.6)


# tcrypt hashes with wp512 while it loads, then fails to load by design.
@pytest.mark.parametrize("ending", ["true", "sleep 1.5; rmmod wp512"], ids=["stays", "unloaded"])
def test_module_loaded_during_a_machine_wide_run(guest, ending):
    guest.run("rmmod wp512 || true")
    hashing = f"for i in 1 2 3 4; do {insmod('tcrypt')} mode=307 || true; done"
    stacks = recorded(guest, f'{CLOCK} -a -- sh -c "{insmod("wp512")}; {hashing}; {ending}"')
    assert_share(of_thread(stacks, "insmod"), r"do_init_module.*wp512_process_buffer_\[k\]", 0.1)
    found = kiln_json("maps", "-k", "profile.kiln", "wp512_process_buffer", "--json")["matches"]
    assert [match["map"]["path"] for match in found] == ["[wp512]"]
    assert found[0]["map"]["build_id"] == build_id(module_file(guest, "wp512"))
    assert ("wp512.ko" if "rmmod" in ending else "kallsyms") in found[0]["map"]["symbol_source"]
    assert re.search(r"\[wp512\] +wp512_process_buffer", kiln("report").stdout)


def test_maps_of_the_kernel_follow_kaslr(guest):
    guest.run(f"grep -q wp512 /proc/modules || {insmod('wp512')}")
    names = ["vfs_read", "wp512_process_buffer"]
    lines = guest.run(f"grep -wE '{'|'.join(names)}' /proc/kallsyms").stdout.splitlines()
    addresses = [int(line.split()[0], 16) for line in lines]
    queries = " ".join(names + [hex(address + 4) for address in addresses])
    found = json.loads(guest.run(f"kiln maps kernel --json {queries}").stdout)["matches"]
    assert [int(match["address"], 16) for match in found[:2]] == addresses
    assert [(m["symbol"], m["symbol_offset"]) for m in found[2:]] == [(n, 4) for n in names]
    assert found[1]["map"]["build_id"] == build_id(module_file(guest, "wp512"))
    image = found[0]["map"]
    assert int(image["start"], 16) not in (0xFFFFFFFF81000000, 0xFFFF800008000000), "no KASLR"

    recorded(guest, f"{CLOCK} -- subject read 600")
    stored = kiln_json("maps", "-k", "profile.kiln", "vfs_read", "--json")["matches"][0]
    assert int(stored["address"], 16) == addresses[0] - int(image["start"], 16)
    assert stored["map"]["build_id"] == image["build_id"]


@pytest.mark.parametrize("when", ["before", "during"])
def test_bpf_program_is_named(guest, when):
    script = {
        "before": f"{START.format('bpf 100000')}; sleep 1; {CLOCK} -p $! --duration 1.5",
        "during": f"{CLOCK} -- subject bpf 1200",
    }[when]
    assert_share(recorded(guest, script), r"run_bpf;.*bpf_prog_[0-9a-f]{16}_count_up_\[k\]", 0.3)


def test_chosen_cpus(guest):
    script = f"""cp /bin/subject other
        taskset 1 ./other spin 100000 & other=$!
        taskset 2 {START.format("spin 100000")}
        {CLOCK} -C 1 --duration 1.5; kill $other"""
    stacks = recorded(guest, script)
    assert_share(stacks, CHAIN, 0.4)
    assert share(stacks, "^other;") == 0


def test_cpu_goes_offline_and_comes_back(guest):
    online = "/sys/devices/system/cpu/cpu1/online"
    work = f"""echo 0 >{online}; subject spin 500; echo 1 >{online}; sleep 1.5
        taskset 2 subject deep 500"""
    stacks = recorded(guest, f"{CLOCK} -a -- sh -c '{work}'")
    assert share(stacks, CHAIN) * stacks.total() > 40
    assert share(stacks, "descend;leaf") * stacks.total() > 40


def test_offline_cpu_at_the_start(guest):
    guest.run("echo 0 >/sys/devices/system/cpu/cpu1/online")
    assert_share(
        of_thread(recorded(guest, f"{CLOCK} -a -- subject spin 1000"), "subject"), CHAIN, 0.7
    )
    assert "no online CPU" in guest.run(f"{CLOCK} -C 1 --duration 0.1", status=None).stderr


def test_cgroup(guest):
    first = f"mkdir /sys/fs/cgroup/first; {CLOCK} --cgroup first --duration 0.1"
    # Without an init system, some kernels refuse the first cgroups until Kiln's advice is taken.
    if (refusal := guest.run(first, status=None)).returncode:
        guest.run(refusal.stderr.partition("Fix: ")[2].replace("sudo ", ""))
    script = f"""mkdir -p /sys/fs/cgroup/system.slice/web.service
        cp /bin/subject other
        ./other spin 100000 & other=$!
        {START.format("spin 100000")}
        echo $! >/sys/fs/cgroup/system.slice/web.service/cgroup.procs
        {CLOCK} -a --duration 1 -o all.kiln
        {CLOCK} --cgroup web.service --duration 1; kill $other"""
    assert_share(recorded(guest, script), CHAIN, 0.8)
    guest.fetch("all.kiln")
    assert "/system.slice/web.service" in kiln("report", "--sort", "cgroup", "all.kiln").stdout
    assert share(folded("all.kiln"), "^other;") > 0.1
    assert share(folded("--cgroup", "/system.slice/web.service", "all.kiln"), "^subject;") == 1


def test_binary_on_an_overlay_in_a_container(guest):
    script = f"""grep -q overlay /proc/filesystems || {insmod("overlay")}
        mkdir lower upper work root lower/opt; cp -a /lib* lower; cp /bin/subject lower/opt
        unshare -m sh -c 'mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work x root
            exec chroot root /opt/{START.format("spin 100000' ")}
        {CLOCK} -p $! --duration 1"""
    assert_share(recorded(guest, script), CHAIN, 0.8)


def weight_of(event):
    return kiln_json("report", "--json", "--event", event)["weight"]


def test_throttled_weights_are_made_up(guest):
    """The kernel lets through at most two samples in each tick of eight periods."""
    limit = "sysctl -qw kernel.perf_event_max_sample_rate"
    command = "kiln record -e cpu-clock -c 500000 -- subject spin 1000"
    guest.run(f"{limit}=500; cat /proc/uptime >times; {command}; cat /proc/uptime >>times")
    start, _, end, _ = map(float, guest.run(f"{limit}=9999; cat times").stdout.split())
    guest.fetch("profile.kiln")
    weight = weight_of("cpu-clock")
    assert max(2 * 500000 * folded().total(), 0.6e9) < weight < (end - start) * 1e9


def test_multiplexed_weights_are_scaled(guest):
    """Twelve events share seven counters. QEMU counts one cycle a nanosecond."""
    if guest.image.name != "arm64":
        pytest.skip("only the arm64 guest has a PMU")
    events = ",".join(f"cycles/name=c{i}/" for i in range(12))
    guest.run(f"kiln record -c 20000000 -e cpu-clock,{events} -- subject spin 3000")
    guest.fetch("profile.kiln")
    mean = sum(weight_of(f"c{i}") for i in range(12)) / 12
    assert 0.8 < mean / weight_of("cpu-clock") < 1.2


def test_deep_stacks(guest):
    stacks = recorded(guest, f"{CLOCK} -- subject deep 800")
    assert_share(stacks, r"^subject;_start;.*main;deep;(descend;){251}leaf", 0.7)


@pytest.mark.parametrize("ordinary", [False, True])
def test_wall_clock(guest, ordinary):
    stacks = recorded(guest, f"{RECORD} --wall -- subject nap 1000", ordinary=ordinary)
    assert 0.9e6 < share(stacks, "main;nap;") * stacks.total() < 2e6


@pytest.mark.parametrize(
    ("event", "frames"),
    [
        ("syscalls:sys_enter_getppid", "bump;.*getppid"),
        ("uprobe:bump", "bump_often;bump$"),
        ("kprobe:__task_pid_nr_ns", r"bump;.*getppid.*__task_pid_nr_ns_\[k\]"),
    ],
)
def test_every_call_is_counted(guest, event, frames):
    stacks = recorded(guest, f"kiln record -e {event} -- subject bumps 20")
    assert sum(n for stack, n in stacks.items() if re.search(frames, stack)) == 60, stacks


def test_kptr_restrict_is_explained(guest):
    guest.run("sysctl -w kernel.kptr_restrict=2")
    stacks = recorded(guest, f"{CLOCK} -- subject read 500")
    assert_share(stacks, r"read_zeros;.*kernel.*_\[k\]$", 0.6)
    remedy = "sudo sysctl kernel.kptr_restrict=1"
    assert remedy in kiln("report").stdout
    assert remedy in guest.run("kiln maps kernel", status=1).stderr
    assert remedy in guest.run("kiln doctor").stdout


def test_each_fix_that_doctor_names_works(guest):
    assert guest.first_paranoid == 3
    guest.run("sysctl -w kernel.perf_event_paranoid=3")
    for check, flags, status in [
        ("own_processes", "", 1),
        ("kernel", "-e cpu-clock:k", 0),
        ("machine", "-a", 0),
    ]:
        found = doctor(guest, status)[check]
        assert not found["ok"]
        command = f"{RECORD} {flags} -- subject read 300"
        assert found["remedy"] in guest.run(command, ordinary=True, status=1).stderr
        guest.run(found["remedy"].removeprefix("sudo "))
        assert doctor(guest)[check]["ok"]
        stacks = recorded(guest, command, ordinary=True)
        assert (share(stacks, r"vfs_read_\[k\]") > 0) if flags else stacks


def test_agent_on_the_whole_machine_with_its_units_capabilities(guest):
    if not guest.image.native:
        pytest.skip("the cross-built guest has no setpriv")
    user = (
        f"full-setpriv {' '.join(agent_capabilities())} --reuid=65534 --regid=65534 --clear-groups"
    )
    agent = f"{user} kiln agent -F 99 --duration 2 --output-dir kept"
    guest.run("sysctl -w kernel.perf_event_paranoid=3")
    assert "perf_event_paranoid" in guest.run(agent, status=1).stderr
    guest.run("sysctl -w kernel.perf_event_paranoid=2")
    stacks = recorded(guest, f"{START.format('spin 100000')}; {agent}; cp kept/*.kiln profile.kiln")
    assert_share(of_thread(stacks, "subject"), CHAIN)
