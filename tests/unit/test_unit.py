"""Runs each cmocka test in a process of its own, so that a crash is one failure."""

import pytest
from harness import BUILD, run

UNIT_TESTS = BUILD / "unit-tests"


@pytest.mark.parametrize("name", run(UNIT_TESTS, "--list").stdout.split())
def test_unit(name):
    done = run(UNIT_TESTS, name, status=None)
    output = done.stdout + done.stderr
    assert done.returncode == 0, output
    if "[  SKIPPED ]" in output:
        pytest.skip(output)
    assert "[       OK ]" in output
