"""The page sums samples in JavaScript. For the same filters it must agree with `kiln report`."""

import json
import random
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
from chromium import open_page
from harness import kiln, kiln_json
from view_fixtures import MS, random_profile

pytestmark = pytest.mark.once
STATES = ["running", "runnable", "blocked"]
PATTERNS = ["alpha", "^beta$", "(?i)BETA", "a<int|delta", r"operator\[", "l.*n", "unknown"]

# The page drops its data once it has read it, so the test puts it back to read it again.
LOAD = """(async () => {
  for (const [id, text] of %s) document.head.append(
    Object.assign(document.createElement("template"), { id, textContent: text }));
  window.profile = await modules["model/profile.js"].loadProfile();
  return { events: profile.events.map((e) => e.name), tids: profile.threads.map((t) => t.tid) };
})()"""

SUM = """(() => {
  const app = new modules["app.js"].App(profile);
  app.state = modules["state.js"].stateFromFragment(profile, %s);
  const { sumCalls, sumLines } = modules["model/sums.js"];
  const name = (func) => profile.functions[func].name;
  const walk = (node) => app.tree().children(node).flatMap((child) => [
    [child.trail().map(name).join(";"), child.total, child.samples], ...walk(child)]);
  const alpha = profile.functions.findIndex((func) => func.name === "alpha");
  const { callers, callees } = sumCalls(app.selection(), alpha);
  const lines = sumLines(profile, app.selection(), profile.files.indexOf("a.c"), -1);
  return {
    rows: app.functionRows().filter((row) => row.samples)
      .map((row) => [name(row.func), row.self, row.total, row.samples]),
    tree: walk(app.tree().root),
    callers: callers.map((call) => [name(call.func), call.weight]),
    callees: callees.map((call) => [name(call.func), call.weight]),
    lines: [...lines].map(([number, line]) => [number, line.self, line.total]),
  };
})()"""


def random_filter(rng, ids):
    """The same choice as options of `report` and as the page's URL."""
    event = rng.choice(ids["events"])
    options, url = ["--event", event], {"event": ids["events"].index(event)}
    if rng.random() < 0.6:
        start = rng.randrange(600)
        end = start + rng.randrange(50, 800)
        options += ["--time", f"{start}ms,{end}ms"]
        url["range"] = f"{start * MS}_{end * MS}"
    if rng.random() < 0.5:
        tids = rng.sample(ids["tids"], rng.randint(1, 2))
        options += ["--thread", ",".join(map(str, tids))]
        url["threads"] = "_".join(str(ids["tids"].index(tid)) for tid in tids)
    if event == "wall" and rng.random() < 0.5:
        url["state"] = rng.randrange(3)
        options += ["--state", STATES[url["state"]]]
    for key, pattern in zip(["focus", "ignore"], rng.sample(PATTERNS, 2), strict=True):
        if rng.random() < 0.4:
            options += [f"--{key}", pattern]
            url[key] = pattern
    if rng.random() < 0.3:
        options.append("--no-inline")
        url["inline"] = "false"
    return options, url


def trails(tree):
    trail = []
    for node in tree:
        trail[node["depth"] :] = [node["function"]]
        yield [";".join(trail), node["total"], node["total_samples"]]


@pytest.mark.parametrize("seed", [1, 2])
def test_the_page_and_the_report_agree(seed):
    random_profile(seed)
    html = kiln("export", "--format", "html").stdout
    Path("page.html").write_text(html)
    page = open_page("page.html")
    page.waitForSelector("main")
    ids = page.evaluate(LOAD % json.dumps(re.findall(r'id="(header|columns)">([^<]*)<', html)))
    rng, compared = random.Random(seed), 0
    for case in range(20):
        options, url = random_filter(rng, ids)
        url["inverted"] = "true" if case % 2 else "false"
        sums = page.evaluate(SUM % json.dumps("#" + urlencode(url)))

        def report(*more, options=options):
            return kiln_json("report", "--json", *options, *more)

        def same(key, expected, sums=sums, options=options):
            assert sorted(sums[key]) == sorted(expected), options

        rows = report()["rows"]
        same("rows", ([r["function"], r["self"], r["total"], r["total_samples"]] for r in rows))
        tree = report("--tree", "--percent-limit=0", *["--inverted"] * (case % 2))["tree"]
        same("tree", trails(tree))
        lines = report("--sort", "line")["rows"]
        same("lines", ([r["line"], r["self"], r["total"]] for r in lines if r["line"]))
        if any(row["function"] == "alpha" for row in rows):
            calls = report("--callers", "alpha")
            for key in ("callers", "callees"):
                same(key, ([c["function"], c["total"]] for c in calls[key] if c["total"]))
            compared += 1
    assert compared >= 10
