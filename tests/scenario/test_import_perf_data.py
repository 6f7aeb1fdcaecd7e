"""perf.data and simpleperf files of kinds that this machine cannot record."""

import gzip
import random
import re
from pathlib import Path

import perf_file as pf
import pytest
from harness import folded, kiln, kiln_json, need, run
from perf_file import IN_KERNEL, IN_USER, TEXT, Event, PerfFile
from protobuf import message
from protobuf import pprof_totals as totals

A, B = 0x10000, 0x20000


def started(*events, **options):
    file = PerfFile(*events, **options)
    file.comm("app")
    file.mmap("[kernel.kallsyms]_text", TEXT, 0x1000000, TEXT, pid=-1)
    file.mmap("/lib/modules/snd-hda.ko.xz", TEXT + 0x2000000, pid=-1)
    file.mmap("/nowhere/a.so", A)
    file.mmap2("/nowhere/b.so", B)
    return file


def info(path="perf.data"):
    return kiln_json("info", "--json", path)


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("attr_size", [64, 72, 96, 144])
def test_versions_and_byte_orders(attr_size, order, pipe):
    flags = pf.SAMPLE_ID_ALL | pf.PRECISE_2 | pf.EXCLUDE_KERNEL
    file = started(Event(config=1, flags=flags), order=order, attr_size=attr_size)
    file.features[6] = file.string("s390x")
    file.sample(IN_KERNEL, TEXT + 0x2000010, TEXT + 8, IN_USER, A + 8, B + 8, period=5)
    file.sample(IN_USER, B + 8, period=7)
    path = file.save(pipe)
    assert folded(path) == {
        "app;[b.so];[a.so];[kernel.kallsyms]_[k];[snd_hda]_[k]": 1,
        "app;[b.so]": 1,
    }
    assert totals(path) == {"samples": 2, "instructions:upp": 12}


def test_records_are_put_in_time_order_across_rounds():
    file = started()
    file.sample(A + 8, time=30)
    file.add(68)
    file.sample(A + 8, time=10)
    file.mmap("/nowhere/later.so", A, time=20)
    file.add(68)
    assert folded(file.save()) == {"app;[a.so]": 1, "app;[later.so]": 1}


def test_events_with_different_layouts():
    first = Event(sample_type=pf.USUAL | pf.IDENTIFIER)
    file = started(first, Event(1, 2, pf.IP | pf.TID | pf.TIME | pf.CPU | pf.IDENTIFIER, id=9))
    file.sample(A + 8, B + 8, period=3)
    file.sample(B + 8, event=1)
    assert totals(file.save()) == {"samples": 2, "cycles": 3, "page-faults": 1000}
    assert folded("-e", "page-faults", "perf.data") == {"app;[b.so]": 1}


def test_the_default_event_of_a_hybrid_processor_is_the_busier_cores():
    layout = pf.USUAL | pf.ID
    file = started(
        Event(1, 9, layout), Event(0, 7 << 32, layout, id=2), Event(0, 4 << 32, layout, id=3)
    )
    for event, address in (1, A), (2, B), (2, B):
        file.sample(address, event=event)
    assert folded(file.save()) == {"app;[b.so]": 2}


def test_a_group_gives_each_member_what_it_counted():
    layout = {"sample_type": pf.USUAL | pf.ID | pf.READ, "read_format": 4 | 8 | 16}
    file = started(Event(**layout), Event(config=1, id=2, **layout))
    file.sample(A + 8, read=file.words(2, 100, 1, 0, 40, 2, 0))
    file.sample(B + 8, read=file.words(2, 250, 1, 0, 45, 2, 0))
    assert totals(file.save()) == {"samples": 2, "cycles": 250, "instructions": 45}
    assert info()["samples"] == 2


@pytest.mark.parametrize("depth, root", [(2, ""), (32, "[truncated];")])
def test_last_branch_records_give_the_callers(depth, root):
    file = started(Event(sample_type=pf.USUAL | pf.BRANCH_STACK, branch_type=1 << 11 | 1 << 17))
    file.sample(IN_USER, A + 8, tail=file.words(depth, 0, *[B, A, 0] * depth))
    assert folded(file.save()) == {f"app;{root}{'[b.so];' * depth}[a.so]": 1}


@pytest.mark.parametrize("exact, stack", [(0, "[b.so];[b.so];[a.so]"), (1 << 14, "[b.so];[a.so]")])
def test_the_sampled_address_is_the_innermost_frame(exact, stack):
    file = started()
    chain = [IN_KERNEL, TEXT + 8, IN_USER, B + 8, B + 16]
    body = file.words(A + 8) + file.pack("ii", 7, 7) + file.words(1, 1, len(chain), *chain)
    file.add(9, body, pf.USER_MODE | exact)
    assert folded(file.save()) == {f"app;{stack}": 1}


def test_a_chain_at_the_kernels_limit_is_truncated():
    file = started()
    file.sample(IN_USER, *[A + 8] * 127)
    file.sample(IN_USER, *[A + 8] * 126)
    file.save()
    assert info()["truncated"] == 1


def test_deferred_user_chains_are_joined():
    file = started()
    file.sample(IN_KERNEL, TEXT + 8, pf.DEFERRED, 55, time=1)
    file.sample(IN_KERNEL, TEXT + 8, pf.DEFERRED, 55, time=2)
    file.add_with_trailer(22, file.words(55, 2, A + 8, B + 8), pf.USER_MODE, time=3)
    file.sample(IN_KERNEL, TEXT + 8, pf.DEFERRED, 56, time=4)
    assert folded(file.save()) == {
        "app;[b.so];[a.so];[kernel.kallsyms]_[k]": 2,
        "app;[truncated];[kernel.kallsyms]_[k]": 1,
    }


def test_off_cpu_samples_of_perf_are_unwrapped():
    file = started(Event(1, 10, pf.IP | pf.TID | pf.TIME | pf.RAW))
    file.add(78, file.words(2, 1) + pf.padded("offcpu-time"))
    raw = file.pack("ii", 7, 7) + file.words(5000, 3, IN_USER, A + 8, B + 8, 0) + bytes(4)
    file.sample(0, pid=0, tail=file.pack("I", len(raw)) + raw)
    assert folded(file.save(pipe=True)) == {"app;[b.so];[a.so]": 5}  # microseconds
    assert totals("perf.data")["offcpu-time"] == 5000


def test_payloads_are_stepped_over_and_tracepoints_named():
    file = started(Event(2, 317))
    text = b"name: sched_switch\nID: 317\nformat:\n"
    tracing = b"\x17\x08Dtracing0.6\0" + bytes(6) + b"header_page\0" + bytes(8)
    tracing += b"header_event\0" + bytes(8) + file.pack("II", 0, 1) + b"sched\0"
    tracing = pf.padded(tracing + file.pack("IQ", 1, len(text)) + text)
    file.records.append(file.framed(66, file.pack("II", len(tracing), 0)) + tracing)
    file.records.append(file.framed(71, file.words(13, 0, 0, 0, 0)) + b"\xff" * 13)
    file.sample(A + 8, B + 8)
    assert totals(file.save(pipe=True)) == {"samples": 1, "sched:sched_switch": 1}
    assert folded("perf.data") == {"app;[b.so];[a.so]": 1}
    assert "hardware trace" in kiln("info", "perf.data").stdout


@pytest.mark.parametrize("kind", [81, 83])
def test_records_span_compressed_records(kind):
    need("zstd")
    file = started()
    for time in range(1, 3001):
        file.sample(A + 8, time=time)
    packed = run("zstd", "-c", input=b"".join(file.records), text=False).stdout
    file.records = []
    for at in range(0, len(packed), 101):
        part = packed[at : at + 101]
        file.add(kind, part if kind == 81 else file.words(len(part)) + pf.padded(part))
    assert folded(file.save()) == {"app;[a.so]": 3000}


@pytest.mark.parametrize("read_format, lost", [(0, 10), (16, 5)])
def test_lost_samples_are_counted_once(read_format, lost):
    file = started(Event(read_format=read_format))
    file.sample(A + 8)
    file.add_with_trailer(2, file.words(1, 5))
    file.add_with_trailer(13, file.words(5))
    file.save()
    assert info()["lost"] == lost


def test_a_name_that_comes_late_covers_the_first_samples():
    file = PerfFile()
    file.sample(A, time=1)
    file.comm("late", time=2)
    file.sample(A, time=3, pid=8)
    assert folded(file.save()) == {"late;[unknown]": 1, ":8;[unknown]": 1}


def test_another_machines_file_gets_no_names_from_this_one():
    file = PerfFile()
    file.comm("app")
    file.mmap("[kernel.kallsyms]_text", TEXT, 0x1000000, TEXT, pid=-1)
    libc = re.search(r"/\S*/libc\.so\S*", Path("/proc/self/maps").read_text())[0]
    file.mmap2(libc, A, 0x200000)
    file.sample(IN_KERNEL, TEXT + 0x300000, IN_USER, A + 0x90000)
    assert folded(file.save()) == {f"app;[{Path(libc).name}];[kernel.kallsyms]_[k]": 1}


def test_a_directory_with_the_kernels_symbols():
    Path("folder/kcore_dir").mkdir(parents=True)
    Path("folder/kcore_dir/kallsyms").write_text(
        f"{TEXT:x} T _text\n{TEXT + 64:x} T syscall\n{TEXT + 0x2000000:x} t beep\t[snd_hda]\n"
    )
    file = started()
    file.sample(IN_KERNEL, TEXT + 0x2000010, TEXT + 70)
    file.save(name="folder/data")
    assert folded("folder") == {"app;syscall_[k];beep_[k]": 1}


def test_a_large_compressed_file_goes_through_a_temporary_one(monkeypatch):
    file = started(Event(sample_type=pf.USUAL | pf.RAW))
    file.sample(A + 8, tail=file.pack("I", 60004) + bytes(60004))
    file.records += file.records[-1:] * 399
    Path("large.gz").write_bytes(gzip.compress(file.as_file(), 1))
    monkeypatch.setenv("TMPDIR", "spool")
    assert "TMPDIR" in kiln("info", "large.gz", status=1).stderr
    Path("spool").mkdir()
    assert folded("large.gz") == {"app;[a.so]": 400}
    assert not list(Path("spool").iterdir())


def test_a_file_cut_anywhere_opens_or_names_the_offset():
    file = started()
    file.features[3] = file.string("host")
    for time in range(1, 6):
        file.sample(A + 8, time=time)
    for data in file.as_file(), file.as_pipe():
        counts = set()
        for size in range(8, len(data), 29):
            Path("cut").write_bytes(data[:size])
            done = kiln("export", "--format", "folded", "cut", status=None)
            if done.returncode:
                assert done.returncode == 1 and re.search(r"cut: .*offset \d+", done.stderr)
            counts.add(done.stdout)
        assert {f"app;[a.so] {count}\n" for count in range(1, 5)} <= counts


def test_damage_is_reported_with_its_offset():
    file = started()
    file.sample(A + 8)
    offset = len(file.as_file())
    file.add(9, file.words(1, 2))
    assert f"offset {offset}:" in kiln("info", file.save(), status=1).stderr
    file.records[-1] = b"garbage!" * 4
    assert f"offset {offset}:" in kiln("info", file.save(), status=1).stderr


def test_text_after_a_pipes_records_is_left_out():
    file = started()
    file.sample(A + 8)
    file.records.append(b"[ perf record: Woken up 1 times to write data ]\n")
    assert folded(file.save(pipe=True)) == {"app;[a.so]": 1}
    assert not info()["cut_short"]


def test_random_damage_never_crashes():
    file = started()
    file.features[132] = symbols_as_messages(file)
    file.sample(IN_KERNEL, TEXT + 8, IN_USER, A + 8, B + 8)
    generator = random.Random(1)
    for data in [file.as_file(), file.as_pipe()] * 40:
        damaged = bytearray(data)
        for _ in range(4):
            damaged[generator.randrange(8, len(data))] = generator.choice([0, 1, 9, 128, 255])
        Path("damaged").write_bytes(damaged)
        assert kiln("info", "damaged", status=None).returncode in (0, 1)


# Path, type, the address and file offset of its code, and symbols.
FILES = [
    ("/system/a.so", 2, 0x5000, 0x4000, [(0x5000, 16, "_ZN2ns4workEi"), (0x5010, 16, "__dl_next")]),
    ("/app/base.apk!/classes.dex", 3, 0, 0, [(0x100, 8, "a.B.before"), (0x108, 8, "a.B.run")]),
    ("jit_app_cache:0-99", 2, 0, 0, [(0x30000, 64, "a.B.hot")]),
    ("[kernel.kallsyms]", 0, 0, 0, [(TEXT + 0x100, 64, "schedule")]),
]


def symbols_as_table(file):
    table = b""
    for path, kind, address, offset, symbols in FILES:
        entry = path.encode() + b"\0" + file.pack("IQI", kind, address, len(symbols))
        entry += b"".join(file.pack("QI", at, size) + n.encode() + b"\0" for at, size, n in symbols)
        entry += {2: file.words(offset), 3: bytes(4)}.get(kind, b"")
        table += file.pack("I", len(entry)) + entry
    return table


def symbols_as_messages(file):
    table = b""
    for path, kind, address, offset, symbols in FILES:
        rows = [(4, message((1, at), (2, size), (3, name))) for at, size, name in symbols]
        entry = message((1, path), (2, kind), (3, address), *rows, (6, message((1, offset))))
        table += file.pack("I", len(entry)) + entry
    return table


@pytest.mark.parametrize("feature, encode", [(128, symbols_as_table), (132, symbols_as_messages)])
def test_simpleperf_names_come_from_the_file(feature, encode):
    file = PerfFile()
    file.features[feature] = encode(file)
    file.comm("app")
    file.mmap("[kernel.kallsyms]", 0, 2**64 - 1, pid=-1)
    file.mmap2("/system/a.so", A, offset=0x4000)
    file.mmap2("/app/base.apk!/classes.dex", B, protection=1)
    file.mmap2("jit_app_cache:0-99", 0x30000, 64, offset=77, protection=0x4005)
    # simpleperf's callers point into the call, so one may be a function's first address.
    file.sample(IN_KERNEL, TEXT + 0x110, IN_USER, A + 4, 0x30010, B + 0x108, A + 0x10, A + 0x800)
    assert folded(file.save()) == {"app;[a.so];next;a.B.run;a.B.hot;ns::work;schedule_[k]": 1}


def test_simpleperf_kernel_symbols_in_a_split_record():
    file = PerfFile()
    text = f"{TEXT:x} T _text\n{TEXT + 64:x} t do_work.isra.0\n{TEXT + 128:x} T last\n".encode()
    whole = file.framed(32769, file.pack("I", len(text)) + pf.padded(text))
    file.add(32772, whole[:30])
    file.add(32772, whole[30:])
    file.add(32773)
    file.comm("app")
    file.mmap("[kernel.kallsyms]", 0, 2**64 - 1, pid=-1)
    file.sample(IN_KERNEL, TEXT + 70)
    assert folded(file.save()) == {"app;do_work_[k]": 1}


def test_simpleperf_off_cpu_samples_last_until_the_thread_runs():
    layout = pf.USUAL | pf.ID
    file = started(Event(1, 0, layout), Event(2, 91, layout, id=2))
    file.features[129] = b"event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,91\0"
    file.features[129] += b"trace_offcpu\0true\0"
    file.sample(A + 8, time=1000, period=500)
    file.sample(B + 8, time=2000, event=1)
    file.add_with_trailer(14, b"", 1 << 13, time=2001)
    file.add_with_trailer(14, b"", time=9000)
    file.sample(A + 8, time=9500, event=1)
    file.sample(A + 8, time=12500, period=500)
    assert totals(file.save()) == {"samples": 4, "cpu-clock": 1000, "off-cpu": 10000}
    assert folded("-e", "off-cpu", "perf.data") == {"app;[b.so]": 7, "app;[a.so]": 3}
