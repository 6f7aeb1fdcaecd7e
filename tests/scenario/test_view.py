"""`kiln view` as it starts a browser, and what a page's file holds."""

import base64
import gzip
import os
import re
import stat
from pathlib import Path

import pytest
from harness import kiln
from made_profile import Frame, MadeProfile
from view_fixtures import hostile_profile, small_profile

NOTE_ARGUMENT = "sh -c 'echo \"$0\" >opened'"


def header_of(html):
    packed = re.search(r'id="header">([^<]*)<', html)[1]
    return gzip.decompress(base64.b64decode(packed)).decode()


def export(*options):
    return kiln("export", "--format", "html", *options).stdout


def view(*options, status=0, **variables):
    environment = {**os.environ, "DISPLAY": ":99", "XDG_CACHE_HOME": "", **variables}
    return kiln("view", *options, env=environment, status=status, umask=0, start_new_session=True)


def test_view_opens_a_page_that_only_its_owner_can_read():
    small_profile()
    view(BROWSER=NOTE_ARGUMENT)
    page = Path(Path("opened").read_text().strip())
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700
    assert "private text" in header_of(page.read_text())

    view(BROWSER=NOTE_ARGUMENT)
    assert len(list(page.parent.iterdir())) == 2
    os.utime(page, (0, 0))
    view(BROWSER=NOTE_ARGUMENT)
    assert not page.exists() and len(list(page.parent.iterdir())) == 2


@pytest.mark.parametrize("browser", ["false", "no-such-browser"])
def test_a_browser_that_fails_is_reported(browser):
    small_profile()
    message = view(BROWSER=browser, status=1).stderr
    assert browser in message and ".html" in message and "--tui" in message


def test_without_a_display_or_a_terminal_the_error_says_what_to_use():
    small_profile()
    message = view(DISPLAY="", WAYLAND_DISPLAY="", status=1).stderr
    assert "terminal" in message and "kiln report" in message


def test_an_exported_page_has_source_text_only_on_request():
    small_profile()
    html = export()
    assert "private text" not in html + header_of(html)
    assert "private text" in header_of(export("--with-source"))


def test_source_that_has_moved_is_found_by_a_map():
    small_profile()
    os.mkdir("moved")
    os.rename("app.c", "moved/app.c")
    assert "private text" not in header_of(export("--with-source"))
    assert "private text" in header_of(export("--with-source", f"--source-map={os.getcwd()}=moved"))


def test_what_is_filtered_out_is_not_in_the_page():
    small_profile()
    header = header_of(export("--thread", "worker", "--with-source"))
    assert '"work"' in header
    assert not re.search("render|app.c|private text|page-faults", header)


def test_source_that_is_no_regular_file_is_not_read():
    os.mkfifo("pipe.c")
    profile = MadeProfile()
    for path in ("pipe.c", "/dev/zero", "/", "missing.c"):
        profile.add([Frame("main", 1, path)], 0)
    profile.write()
    header = header_of(export("--with-source"))
    assert header.count('"problem"') == 4 and '"text"' not in header


def test_no_name_is_in_the_markup():
    def markup():
        return re.sub(r'(id="\w+">)[\w+/=]*<', r"\1<", export())

    small_profile()
    plain = markup()
    hostile_profile()
    assert markup() == plain
