import os
import shutil
import tempfile

import pytest
from cgroups import own_cgroup
from harness import BUILD


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """Each test runs in a folder of its own that an ordinary user can write to, as its home."""
    folder = tempfile.mkdtemp(prefix="kiln-test-")
    os.chmod(folder, 0o777)
    monkeypatch.chdir(folder)
    monkeypatch.setenv(
        "RUSTUP_HOME", os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    )
    monkeypatch.setenv("GOCACHE", str(BUILD / "go-cache"))
    monkeypatch.setenv("HOME", folder)
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    yield
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def cgroup():
    with own_cgroup() as folder:
        if not folder:
            pytest.skip("needs root, and perf events on cgroup v2")
        yield folder
