"""kiln push and kiln agent, against a stand-in for Pyroscope."""

import base64
import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from cgroups import inside
from harness import (
    KILN,
    agent_capabilities,
    build,
    kiln,
    kiln_json,
    need,
    ordinary_user_command,
    run,
)

pytest.importorskip("google.protobuf")
from stand_in import StandIn  # noqa: E402

SECRET = "s3cr3t-token"
BUSY = """
#include "work.h"
INLINE void inner(void) { WORK(20); }
NOINLINE void serve(void) { inner(); }
int main(void) { for (;;) serve(); }
"""
READER = """
#include "work.h"
#include <stdio.h>
static char text[1 << 24];
INLINE void inner(void) { WORK(2); }
int main(void) { for (FILE *f = fopen("/dev/zero", "r"); fread(text, 1, sizeof text, f);) inner(); }
"""


@pytest.fixture
def server():
    need("protoc")
    Path("in.folded").write_text("app;main;work 30\napp;main 5\n")
    with StandIn() as stand_in:
        yield stand_in


def pprof_raw(upload):
    need("go")
    Path("upload.pb.gz").write_bytes(upload.pprof)
    return run("go", "tool", "pprof", "-symbolize=none", "-raw", "upload.pb.gz").stdout


def uploaded_samples(server):
    total = 0
    for upload in list(server.uploads.values()):
        Path("upload.pb.gz").write_bytes(upload.pprof)
        lines = kiln("export", "--format", "folded", "upload.pb.gz").stdout.splitlines()
        total += sum(int(line.rsplit(" ", 1)[1]) for line in lines)
    return total


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def push(server, *flags, secret="", **options):
    env = {**os.environ, "KILN_PUSH_SECRET": secret}
    return kiln("push", "--server", server.url, *flags, "in.folded", env=env, **options)


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def agent(*flags, stop=signal.SIGTERM):
    with running(build(BUSY)) as target, open("agent.log", "a") as log:
        command = [KILN, "agent", "--interval", "0.2", "-F", "199", "-p", str(target.pid), *flags]
        process = subprocess.Popen(command, stderr=log)
        try:
            yield process
        finally:
            process.send_signal(stop)
            status = process.wait(30)
    assert status == (0 if stop == signal.SIGTERM else -stop), Path("agent.log").read_text()


def spooled():
    return sorted(Path("spool").glob("*.push"))


def test_push_sends_labels_tenant_and_token(server):
    push(server.up(), "--service", "shop", "--tag", "zone=α", "--tenant", "t1", secret=SECRET)
    (upload,) = server.uploads.values()
    assert upload.labels["service_name"] == "shop" and upload.labels["zone"] == "α"
    headers = server.requests[0][1]
    assert (headers["X-Scope-OrgID"], headers["Authorization"]) == ("t1", f"Bearer {SECRET}")
    assert uploaded_samples(server) == 35


def test_push_reads_a_password_file_as_people_save_it(server):
    Path("password").write_bytes(b"\xef\xbb\xbf" + SECRET.encode() + b"\r\n\r\n")
    push(server.up(), "--user", "ann", "--secret-file", "password")
    pair = base64.b64encode(f"ann:{SECRET}".encode()).decode()
    assert server.requests[0][1]["Authorization"] == f"Basic {pair}"


def test_push_backs_off_and_honours_retry_after(server):
    server.statuses = [429, 503]
    push(server.up())
    times = [when for when, _ in server.requests]
    assert len(times) == 3 and times[1] - times[0] >= 1
    assert len(server.uploads) == 1


@pytest.mark.parametrize("status", [307, 400, 401])
def test_push_stops_at_a_refusal_and_hides_the_secret(server, status):
    server.status = status
    done = push(server.up(), secret=SECRET, status=1)
    assert f"answered {status}" in done.stderr and SECRET not in done.stderr
    assert len(server.requests) == 1


def test_push_verifies_certificates(server):
    need("openssl")
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    run("openssl", "req", "-x509", *key, *subject, "-out", "ca.pem")
    Path("both.pem").write_text(Path("key.pem").read_text() + Path("ca.pem").read_text())
    with StandIn("both.pem").up() as secure:
        assert "certificate" in push(secure, secret=SECRET, status=1).stderr
        assert not secure.requests
        push(secure, "--ca-file", "ca.pem", secret=SECRET)
        assert len(secure.uploads) == 1


def test_push_refuses_what_would_leak_or_forge(server):
    url = server.up().url
    done = kiln("push", "--server", url.replace("//", f"//ann:{SECRET}@"), "in.folded", status=2)
    assert "--secret-file" in done.stderr and SECRET not in done.stderr
    assert "control character" in push(server, "--tenant", "a\r\nX: y", status=2).stderr
    assert "NAME=VALUE" in push(server, "--tag", "a-b=c", status=2).stderr
    # This spelling of the stand-in's address is not one that Kiln knows to be loopback.
    server.url = url.replace("127.0.0.1", "127.1")
    assert "in the clear" in push(server, secret=SECRET, status=2).stderr
    assert not server.requests


def test_push_splits_a_profile_that_is_too_large_for_the_server(server):
    stacks = (f"app;main;{'long' * 80}{i} 2\n" for i in range(20000))
    Path("in.folded").write_text("".join(stacks))
    push(server.up())
    assert len(server.uploads) > 1 and uploaded_samples(server) == 40000


def test_agent_uploads_symbolized_cpu_profiles(server):
    with agent("--server", server.up().url + "/"):
        wait_until(lambda: len(server.uploads) >= 3)
    upload = list(server.uploads.values())[1]
    assert upload.labels["__name__"] == "process_cpu"
    assert upload.labels["host"] == os.uname().nodename
    raw = pprof_raw(upload)
    assert "PeriodType: cpu nanoseconds" in raw and "cpu/nanoseconds" in raw
    assert re.search(r"inner \S*prog.c:3.*\n\s+serve ", raw), raw
    assert not list(Path.home().rglob("*.push"))


def test_agent_keeps_its_secret_from_the_command(server):
    env = {**os.environ, "KILN_PUSH_SECRET": SECRET}
    done = kiln("agent", "--server", server.up().url, "--", "env", env=env)
    assert "PATH=" in done.stdout and SECRET not in done.stdout


@pytest.mark.parametrize("outage", ["down", "slow", "503", "401"])
def test_every_interval_arrives_after_an_outage_and_a_restart(server, outage):
    server.delay = 2 if outage == "slow" else 0
    server.status = int(outage) if outage.isdigit() else 503
    if outage != "down":
        server.up()
    flags = ["--server", server.url, "--spool-dir", "spool", "--timeout", "1"]
    with agent(*flags, stop=signal.SIGKILL):
        wait_until(lambda: len(spooled()) >= 3)
    waiting = [path.read_bytes() for path in spooled()]
    with agent(*flags):
        wait_until(lambda: len(spooled()) > len(waiting))
        waiting = [path.read_bytes() for path in spooled()]
        server.delay, server.status = 0, 200
        if outage == "down":
            server.up()
        wait_until(lambda: len(server.uploads) > len(waiting))
    assert not spooled()
    for request in waiting:
        assert any(upload.pprof in request for upload in server.uploads.values())


def test_a_full_spool_drops_its_oldest_and_says_so(server):
    Path("spool").mkdir()
    Path("spool/notes.push").write_text("not Kiln's")
    with agent("--server", server.url, "--spool-dir", "spool", "--max-size", "0.002"):
        wait_until(lambda: "spool is full" in Path("agent.log").read_text())
        second = kiln("agent", "--server", server.url, "--spool-dir", "spool", "true", status=1)
    assert "another agent" in second.stderr
    ours = [path.stat().st_size for path in Path("spool").glob("kiln-*")]
    assert len(ours) == 1 or 0 < sum(ours) <= 2000
    assert Path("spool/notes.push").exists()


def test_agent_keeps_profiles_that_merge():
    with agent("--output-dir", "kept"):
        wait_until(lambda: len(list(Path().glob("kept/*.kiln"))) >= 3)
    files = sorted(Path("kept").iterdir())
    assert all(path.stat().st_mode & 0o777 == 0o600 for path in files)
    kiln("merge", "-o", "all.kiln", *files)
    counts = [kiln_json("info", "--json", path)["samples"] for path in files]
    assert kiln_json("info", "--json", "all.kiln")["samples"] == sum(counts) > 0
    assert "inner" in kiln("report", "all.kiln").stdout

    def shape(*inputs):
        kiln("merge", "-o", "out.kiln", *inputs)
        info = kiln_json("info", "--json", "out.kiln")
        return info["duration_ns"], info["processes"], info["threads"]

    durations = [kiln_json("info", "--json", path)["duration_ns"] for path in files]
    _, processes, threads = shape(files[1])
    assert shape(*files[:0:-1]) == shape(*files[1:]) == (sum(durations[1:]), processes, threads)
    assert shape(*files)[0] == sum(durations)
    first = kiln_json("report", "--json", "--time", f"0,{durations[0] / 1e9:.9f}", "out.kiln")
    assert abs(first["samples"] - counts[0]) <= 2
    assert shape(files[0], files[2])[0] == max(durations[0], durations[2])
    assert shape("-l", "a", "-l", "b", *files[1:3])[0] == sum(durations[1:3])


def test_the_units_capabilities_are_enough_for_another_users_service(server, cgroup):
    """The agent runs as its systemd unit would start it, but on one cgroup."""
    os.mkdir("private", 0o700)
    program = build(READER, output="private/prog")
    setpriv, *drop = ordinary_user_command()
    flags = ["--cgroup", cgroup, "--duration", "1", "-F", "499", "--spool-dir", "spool"]
    with running(*inside(cgroup, program)):
        run(setpriv, *agent_capabilities(), *drop, "agent", "--server", server.up().url, *flags)
    upload = max(server.uploads.values(), key=lambda upload: len(upload.pprof))
    assert upload.labels["cgroup"].endswith(cgroup.name)
    assert upload.labels["service_name"] == cgroup.stem
    assert re.search(r"(?s)(?=.* inner )(?=.* vfs_read )", pprof_raw(upload))


def test_a_renewed_recording_counts_each_sample_once(cgroup):
    flags = ["--interval", "0.1", "--renew", "0.1", "--duration", "1.2", "-F", "499"]
    with running(*inside(cgroup, build(BUSY))):
        kiln("agent", "--cgroup", cgroup, "--output-dir", "kept", *flags)
    files = sorted(Path("kept").iterdir())
    assert len(files) >= 3
    scripts = "".join(kiln("export", "--format", "script", path).stdout for path in files)
    times = [float(time) for time in re.findall(r" (\d+\.\d+): ", scripts)]
    assert len(times) > 20 and times == sorted(times)
    # Two recordings at once would put samples at half the spacing.
    assert sum(b - a < 0.0015 for a, b in zip(times, times[1:], strict=False)) <= len(files)
