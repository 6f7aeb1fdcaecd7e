"""The HTML page, in Chromium."""

import re
import time

import pytest
from chromium import open_page
from harness import kiln, kiln_json
from made_profile import MadeProfile
from view_fixtures import (
    HOSTILE_NAMES,
    deep_profile,
    hostile_profile,
    recorded_profile,
    small_profile,
    wall_profile,
)

pytestmark = pytest.mark.once
BOX_HEIGHT = 19


class Page:
    def __init__(self, *options, fragment=""):
        kiln("export", "--format", "html", "-o", "page.html", *options)
        self.tab = open_page("page.html", fragment)
        self.tab.waitForSelector("main")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        log = self.tab.log()
        assert log["errors"] == []
        assert {url.rsplit("/", 1)[-1].split("#")[0] for url in log["requests"]} == {"page.html"}

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def text(self, selector):
        return " ".join(self.tab.innerText(selector).split())

    def texts(self, selector):
        found = self.tab.evaluate(
            f"[...document.querySelectorAll({selector!r})].map((e) => e.innerText)"
        )
        return [" ".join(text.split()) for text in found]

    def rows(self):
        return self.texts("main .rows .row")

    def names(self):
        return self.tab.evaluate(
            "[...document.querySelectorAll('main .rows .name')].map((e) => e.textContent)"
        )

    def point(self, selector, across, down):
        box = self.tab.evaluate(
            f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()"
        )
        return box["x"] + across * box["width"], box["y"] + down

    def flame(self, across, depth):
        return self.point(".flame canvas", across, (depth + 0.5) * BOX_HEIGHT)

    def frame_at(self, across, depth):
        self.tab.mouse.move(*self.flame(across, depth))
        return (self.texts(".tooltip .title") or [None])[0]

    def color_at(self, across, depth):
        return self.tab.evaluate(
            f"""(canvas => [...canvas.getContext("2d").getImageData(
                {across} * canvas.width, {depth * BOX_HEIGHT + 3}, 1, 1).data]
            )(document.querySelector(".flame canvas"))"""
        )

    def select_time(self, start, end):
        self.tab.mouse.move(*self.point(".axis", start, 35))
        self.tab.mouse.down()
        self.tab.mouse.move(*self.point(".axis", end, 35), {"steps": 2})
        self.tab.mouse.up()


def test_flame_graph_zooms_and_back_undoes_it():
    small_profile()
    with Page() as page:
        assert [page.frame_at(x, 2) for x in (0.2, 0.6, 0.9)] == ["parse", "render", "work"]
        assert "total 20.0% 250 ms" in page.text(".tooltip")
        page.tab.mouse.click(*page.flame(0.6, 2))
        assert [page.frame_at(x, 2) for x in (0.01, 0.99)] == ["render", "render"]
        assert [page.frame_at(x, 3) for x in (0.18, 0.22)] == ["sys_write", None]
        assert "render 40.0% total, 32.0% self" in page.text(".status")
        page.tab.goBack()
        assert page.frame_at(0.01, 2) == "parse"

        page.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "Enter")
        assert page.frame_at(0.02, 2) == "work"
        page.press("Escape", "i")
        assert [page.frame_at(0.01, depth) for depth in (1, 2)] == ["render", "main"]


def test_inlined_and_kernel_frames_look_different():
    small_profile()
    with Page() as page:
        called, inlined, kernel = (page.color_at(*at) for at in [(0.2, 2), (0.2, 3), (0.47, 3)])
        assert called[0] > called[2] + 60 and kernel[2] > kernel[0] + 60
        assert sum(inlined) > sum(called) + 60
        page.press("l")
        assert page.frame_at(0.2, 3) is None
        page.press("d")
        assert sum(page.color_at(0.2, 2)) < sum(called) - 150


def test_search_gives_the_matched_share_and_can_filter():
    small_profile()
    with Page() as page:
        before = page.color_at(0.2, 2)
        page.press("/")
        page.tab.keyboard.type("parse|scan")
        assert page.text(".matched") == "40.0% matched"
        assert page.color_at(0.2, 2) != before
        for text, answer in [("Parse", "no match"), ("(", "no match"), ("^s", "52.0% matched")]:
            page.tab.fill("input[type=search]", text)
            assert page.text(".matched") == answer
        page.press("Enter", "3")
        assert page.names() == ["scan", "sys_write", "start_thread"]
        page.tab.click("text=Drop")
        assert page.names() == ["render", "parse", "main"]
        page.tab.click(".chip")
        assert len(page.names()) == 7


def test_timeline_filters_every_view():
    small_profile()
    with Page("--with-source") as page:
        page.select_time(0.55, 0.85)
        assert [page.frame_at(x, 2) for x in (0.01, 0.99)] == ["render", "work"]
        page.press("2")
        assert page.names() == ["main", "render", "start_thread", "work"]
        page.tab.click(".tracks >> text=worker")
        page.press("3")
        assert page.names() == ["work", "start_thread"]
        page.tab.click(".tracks .label >> text=app", {"modifiers": ["Control"]})
        page.press("4")
        assert [row for row in page.rows() if "%" in row][0].endswith(
            "20 int line_20; // private text"
        )
        page.tab.mouse.click(*page.point(".axis", 0.1, 35))
        assert page.text(".summary").startswith("1,250 samples")

        page.tab.focus(".axis")
        page.press("ArrowRight", "Shift+ArrowRight")
        assert page.text(".summary").startswith("150 samples")


def test_the_timeline_marks_the_selected_function():
    small_profile()
    violet = """[0.25, 0.75].map((across) => {
        const canvas = document.querySelectorAll(".tracks canvas")[1];
        const { data } = canvas.getContext("2d").getImageData(across * canvas.width, 15, 1, 1);
        return data[2] > data[0] && data[0] > data[1]; })"""
    with Page() as page:
        assert page.tab.evaluate(violet) == [False, False]
        page.tab.mouse.click(*page.flame(0.6, 2))
        deadline = time.monotonic() + 30
        while page.tab.evaluate(violet) != [False, True]:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_call_tree_and_function_table():
    small_profile()
    with Page(fragment="#view=tree") as page:
        assert page.rows()[:3] == [
            "80.0% 1.00 s main app",
            "40.0% 500 ms 16.0% parse app",
            "24.0% 300 ms 24.0% scan inlined app",
        ]
        page.press("ArrowDown", "ArrowDown", "ArrowLeft")
        assert "scan" not in page.names()
        assert page.texts(".callers .call") == ["40.0% main"]
        assert page.texts(".callees .call") == ["24.0% scan"]
        page.press("f")
        assert page.rows()[0] == "100.0% 500 ms 40.0% parse app"
        page.press("Escape", "3")
        assert page.names()[:3] == ["render", "scan", "work"]
        page.tab.click(".head >> text=Total")
        assert page.names()[0] == "main"
        page.tab.click(".head >> text=Function")
        page.tab.click(".head >> text=Function")
        assert page.names()[:2] == ["work", "sys_write"]
        page.tab.click(".callees .call")
        assert page.text(".details h2") == "sys_write"


def test_source_has_heat_and_text_only_on_request():
    small_profile()
    with Page("--with-source", fragment="#view=source") as page:
        assert (
            page.text("main [aria-selected=true]") == "40.0% 32.0% 20 int line_20; // private text"
        )
        assert "24.0% 12 int line_12; // private text" in page.rows()
    with Page(fragment="#view=source") as page:
        assert "40.0% 32.0% 20 // in render" in page.rows()
        assert "--with-source" in page.text(".warning")


def test_events_states_and_notes():
    small_profile(lost=140)
    with Page() as page:
        assert "140 samples were lost" in page.text(".notes")
        page.tab.selectOption("[aria-label=Event]", "page-faults")
        page.press("Tab", "3")
        assert page.rows()[0] == "100.0% 10 100.0% 10 parse app"
        page.tab.click(".notes")
        assert "lower rate" in page.text(".remedy")
    wall_profile()
    with Page(fragment="#view=functions") as page:
        assert page.rows()[0].startswith("80.0% 800 ms")
        page.tab.selectOption("[aria-label=State]", "runnable")
        assert page.names() == ["compute", "main"]
        assert "10.0% of the profile" in page.text(".summary")


def test_types_agree_with_the_command_and_follow_the_timeline():
    recorded_profile()

    def share_of_node(*options):
        report = kiln_json("types", "--json", *options)
        typed = sum(field["samples"] for field in report["fields"] if field["type"] == "node")
        return pytest.approx(100 * typed / report["samples"], abs=0.06)

    def shown_share(page):
        return float(next(row for row in page.rows() if row.endswith("% node")).split("%")[0])

    with Page(fragment="#view=types") as page:
        assert shown_share(page) == share_of_node()
        assert page.text(".layout h2") == "struct node"
        assert "9 7 hole" in page.texts(".field")
        assert page.texts(".cache-line") == ["cache line 0", "cache line 2"]
        assert any(re.search(r"% .*(next|hits) .*prog.c:\d", row) for row in page.texts(".field"))
        half = kiln_json("info", "--json")["duration_ns"] // 2
        page.tab.evaluate(f"location.hash += '&range=0_{half}'")
        page.tab.waitForSelector(".chip")
        assert shown_share(page) == share_of_node("--time", f"0,{half}ns")
    with Page("--no-types", fragment="#view=types") as page:
        assert "No data types" in page.text("main")


def test_the_url_holds_the_state():
    small_profile()
    with Page() as page:
        page.select_time(0.1, 0.95)
        page.press("x", "i", "d", "2", "ArrowDown", "ArrowRight", "ArrowRight", "/", "a")
        page.tab.waitForURL("**search=a*")
        before = page.text("body")
        page.tab.reload()
        page.tab.waitForSelector("main")
        assert page.text("body") == before
        assert page.tab.getAttribute("html", "data-theme") == "dark"
    nonsense = "#view=x&event=9&range=5_1&threads=7&zoom=a&func=-3&root=1e9&sort=__proto__&span=1"
    with Page(fragment=nonsense) as page:
        page.press("3")
        assert len(page.names()) == 7


def test_hostile_names_stay_text():
    hostile_profile()
    with Page("--with-source") as page:
        page.frame_at(0.05, 2)
        page.press("3")
        names = page.names()
        assert set(HOSTILE_NAMES[:5] + HOSTILE_NAMES[-2:]) <= set(names)
        assert r"bad \xff byte" in names and not any("\u202e" in name for name in names)
        for _ in HOSTILE_NAMES:
            page.press("ArrowDown", "4", "3")
        page.press("f", "2", "5", "6", "?")
        assert page.tab.evaluate("[window.ran ?? 0, document.images.length]") == [0, 0]


def test_a_stack_10000_deep():
    deep_profile()
    with Page() as page:
        page.tab.evaluate("document.querySelector('.flame').scrollTop = 1e9")
        page.press("2", "End")
        assert page.names()[-1] == "bottom"
        assert page.tab.getAttribute("main [aria-selected=true]", "aria-level") == "10000"
        assert page.point("main [aria-selected=true] .name", 0, 0)[0] < 800
        page.press("1", "Enter")
        assert "bottom 100.0% total" in page.text(".status")
        page.press("i", "2", "ArrowDown", "*", "End")
        assert page.names()[-1] == "main"


def test_a_node_with_100000_children_and_no_times():
    with open("wide.folded", "w") as file:
        file.writelines(f"app;main;child_{i} {1 + (i == 777)}\n" for i in range(100_000))
    with Page("wide.folded", fragment="#view=tree") as page:
        assert page.names()[:2] == ["main", "child_777"]
        page.press("End")
        assert page.names()[-1] == "child_99999"
        assert not page.tab.isVisible(".timeline")


def test_an_empty_profile_says_so():
    MadeProfile().write()
    with Page() as page:
        page.press("2", "3", "4", "5", "f", "/", "a", "Enter")
        assert page.text("main").startswith("No samples")
