"""A real Chromium, started once for a whole run and driven through Playwright.

    page = open_page("graph.svg")
    page.click("#reset")
    page.keyboard.press("Escape")
    assert page.evaluate("document.title") == "..."
    assert page.log()["errors"] == []

A page has the methods of Playwright's Page for JavaScript, with JSON arguments and results.
`log()` gives the script errors and the URLs requested. Opening a page closes the one before.
"""

import atexit
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def why_no_browser():
    for tool in ("node", "chromium"):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    if not (ROOT / "node_modules" / "playwright-core").exists():
        return "node_modules is missing: run `npm ci`"
    return None


@functools.cache
def driver():
    home = tempfile.mkdtemp(prefix="kiln-chromium-")
    process = subprocess.Popen(
        ["node", ROOT / "tests" / "browser" / "driver.js", shutil.which("chromium")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        cwd=home,
        env={**os.environ, "HOME": home},
    )
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    atexit.register(process.communicate)
    return process


class Remote:
    """A member of the page, reached by attribute names."""

    def __init__(self, *path):
        self._path = path

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return Remote(*self._path, name)

    def __call__(self, *args):
        print(json.dumps({"path": self._path, "args": args}), file=driver().stdin, flush=True)
        reply = json.loads(driver().stdout.readline() or '{"error": "the driver has ended"}')
        if "error" in reply:
            raise RuntimeError(f"{'.'.join(self._path)}: {reply['error']}")
        return reply["value"]


def new_page():
    page = Remote()
    page.openTab()
    return page


def open_page(path, fragment=""):
    """Loads a file in a new tab, or skips the test if there is no browser."""
    if reason := why_no_browser():
        import pytest  # Benchmarks use this module without pytest.

        pytest.skip(reason)
    page = new_page()
    page.goto(Path(path).resolve().as_uri() + fragment)
    return page
