"""Profiles that a release wrote open whole. The files in tests/data are never written again."""

from harness import ROOT, folded, kiln_json


def test_version_1():
    path = ROOT / "tests/data/version-1.kiln"
    start = "shop;_start;__libc_start_main;__libc_start_call_main"
    assert folded(path) == {f"{start};main;checkout;tax": 16}
    info = kiln_json("info", "--json", path)
    assert (info["samples"], info["lost"], info["truncated"]) == (16, 0, 0)
    assert (info["command"], info["host"], info["cut_short"]) == ("./shop", "example", False)
    row = kiln_json("report", "--json", "--sort", "line,function", path)["rows"][0]
    assert (row["function"], row["file"], row["line"]) == ("tax", "./shop.c", 3)
    assert (row["inlined"], row["self"]) == (True, 16 * (10**9 // 999))
