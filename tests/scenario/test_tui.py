"""`kiln view --tui`, in tmux."""

import os
import random
import signal

import pytest
from harness import KILN, need
from made_profile import MadeProfile
from terminal import Terminal
from view_fixtures import (
    deep_profile,
    hostile_profile,
    random_profile,
    recorded_profile,
    small_profile,
    wall_profile,
)


def view(*options, **settings):
    need("tmux")
    terminal = Terminal(KILN, "view", *options, **settings)
    terminal.expect("q quit")
    return terminal


def leave(terminal, *keys):
    terminal.press(*keys or "q").expect("exit 0, modes kept", without="Functions")
    assert (terminal.ask("alternate_on"), terminal.ask("cursor_flag")) == ("0", "1")


def test_functions_sort_search_and_filter():
    small_profile()
    with view() as terminal:
        terminal.expect(
            r"32.0% +400 ms +40.0% +render +app\n.*scan \(inlined\)", r"sys_write \[k\]"
        )
        terminal.press("s").expect(r"by total.*\n.* main")
        terminal.press("/", "^", "s", "Enter").expect(
            "52.0% matched", "start_thread", without="render"
        )
        terminal.press("x").expect("950 samples", without="scan")
        terminal.press("Escape").expect("render")
        terminal.press("Escape").expect("1,250 samples")
        terminal.press("I").expect(r"40.0% +500 ms +40.0% +parse", without="scan")
        terminal.press("e").expect("10 samples of page-faults", without="render")
        terminal.press("e", "7", "Down", "Enter").expect(r"100.0% +work", "thread 11")
        terminal.press("?").expect("invert the tree")
        leave(terminal)


def test_callers_and_callees():
    small_profile()
    with view("--tui") as terminal:
        terminal.press("Enter").expect(
            r"40.0%.*caller +main.*\n.*render.*\n +8.0%.*callee +sys_write"
        )
        terminal.press("Up", "Enter").expect(
            r"callee +parse", r"callee +render", without="caller +m"
        )
        terminal.press("Left").expect("callee +sys_write")


def test_tree_opens_closes_inverts_and_finds():
    small_profile()
    with view() as terminal:
        terminal.press("2").expect(r"▾ main.*\n.*▾ parse.*\n.*scan")
        terminal.press("Left").expect("▸ main", without="parse")
        terminal.press("/", "write", "Enter").expect(r"▾ render.*\n.*sys_write")
        terminal.press("i").expect(r"callers are below.*\n +32.0%.*▸ render")
        terminal.press("Down", "*").expect(r"▾ scan.*\n.*▾ parse.*\n.*main")


def test_flame_graph_zooms():
    small_profile()
    with view(LC_ALL="C", NO_COLOR="1") as terminal:
        terminal.press("4").expect(r"^\|parse {34}\|render {33}\|work")
        terminal.press("Down", "Down", "Right", "Enter")
        terminal.expect(r"^\|render *\n\|sys_write", "40.0% total", without="parse")
        terminal.press("Escape").expect("parse")


def test_annotation_and_types():
    recorded_profile()
    with view(width=120) as terminal:
        terminal.expect("chase")
        terminal.press("a").expect(r"node->hits\+\+", r"\d% .* [0-9a-f]{4} ", r"node\.next")
        terminal.press("s").expect(r"\d%.* node(->hits| = node)", without=r"node\.next")
        terminal.press("Escape").expect(r"Function \(by")
        terminal.press("6").expect(r"\d% +node +144 B", "Not attributed")
        terminal.press("Enter").expect("struct node: 144 bytes", r"\(hole\)", "cache line 2")
        terminal.press("Escape").expect("Not attributed")
        leave(terminal)


def test_annotation_without_the_binary_says_why():
    small_profile()
    with view() as terminal:
        terminal.press("a").expect("cannot annotate render: ", without="Reading")


def test_wall_clock_states_and_notes():
    wall_profile()
    with view() as terminal:
        terminal.expect(r"80.0% +800 ms .* wait")
        terminal.press("b", "b").expect("100 ms of wall, runnable", without="wait")
    small_profile(lost=140)
    with view() as terminal:
        terminal.expect("Notes!")
        terminal.press("8").expect("140 samples were lost", "lower rate")


def test_hostile_names_stay_text():
    hostile_profile()
    with view(width=140) as terminal:
        title = terminal.ask("pane_title")
        screen = terminal.expect(r"\\x1b\]0;title\\x07\\x1b\[2Jwiped", r"bad \\xff byte", "%s%n")
        assert "漢字の関数" in screen and "\u202e" not in screen
        terminal.press(*"2345678").expect("10 samples")
        assert terminal.ask("pane_title") == title


def test_deep_and_empty_profiles():
    deep_profile()
    with view() as terminal:
        terminal.press("2", "End").expect(r"100.0% +bottom +app")
        terminal.press("4").expect("^▏bottom")
        terminal.press("i", "End").expect("^▏main")
    MadeProfile().write()
    with view() as terminal:
        terminal.press(*"2345678fxeb1", "Enter", "Down").expect("No samples")
        leave(terminal)


def test_the_profile_may_come_on_standard_input():
    small_profile()
    need("tmux")
    with Terminal("sh", "-c", 'cat profile.kiln | "$0" view -', KILN) as terminal:
        terminal.expect("render")
        leave(terminal, "C-c")


def test_random_keys_and_sizes_do_no_harm():
    random_profile(1)
    rng = random.Random(7)
    keys = [
        *"12345678/?acfxisIebnN*gG",
        *["Up", "Down", "Left", "Right", "Enter", "BSpace", "Tab", "PgDn"] * 3,
    ]
    with view() as terminal:
        for width, height in [(200, 60), (31, 7), (5, 2), (72, 9), (40, 40), (120, 20)]:
            terminal.resize(width, height)
            terminal.expect(rf"\A Kiln .{{{width - 7},{width - 6}}}$" if width > 5 else "^Too s")
            terminal.press(*rng.choices(keys, k=150), "Enter")
        terminal.press("1").expect(
            r"Function \(by|No samples", r"\A Kiln .{113}\n(.*\n){18}\? help"
        )
        leave(terminal)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGQUIT])
def test_a_signal_restores_the_terminal(ending):
    small_profile()
    with view() as terminal:
        os.kill(terminal.command_pid(), ending)
        terminal.expect("exit 0, modes kept")
        assert terminal.ask("alternate_on") == "0"


def test_a_terminal_that_cannot_draw_is_refused():
    small_profile()
    need("tmux")
    with Terminal("env", "TERM=dumb", KILN, "view") as terminal:
        terminal.expect("type 'dumb'", "exit 1, modes kept")
