"""The profiles that the tests of the page and of the terminal UI share."""

import random
from pathlib import Path

from harness import build, kiln
from made_profile import BLOCKED, KERNEL, RUNNABLE, Frame, MadeProfile

MS = 1_000_000
SOURCE = "".join(f"int line_{number}; // private text\n" for number in range(1, 41))

HOSTILE_NAMES = [
    "</script><script>window.ran = 1</script>",
    '<img src=x onerror="window.ran = 1">',
    "<!--<script>",
    "\"'`${window.ran = 1}`&amp;",
    "__proto__",
    "\x1b]0;title\x07\x1b[2Jwiped",
    "right\u202eto left",
    "bad \udcff byte",
    "漢字の関数",
    "%s%n",
]


def small_profile(**options):
    """One second on a thread: half in parse, with scan inlined, then half in render and the kernel.

    A second thread does 250 ms of work during the second half. 10 page faults are in parse.
    """
    file = str(Path("app.c").resolve())
    Path(file).write_text(SOURCE)
    main, parse = Frame("main", 30, file), Frame("parse", 12, file)
    render = [Frame("main", 31, file), Frame("render", 20, file)]
    stacks = [
        (300, [main, parse, Frame("scan", 4, file, inlined=True)]),
        (200, [main, Frame("parse", 13, file)]),
        (400, render),
        (100, [*render, Frame("sys_write", module=KERNEL)]),
    ]
    profile = MadeProfile(**options)
    for time, stack in enumerate(stack for count, stack in stacks for _ in range(count)):
        profile.add(stack, time * MS)
    for time in range(500, 1000, 2):
        profile.add(["start_thread", "work"], time * MS, thread=("worker", 11))
    for time in range(10):
        profile.add([main, parse], time * MS, weight=1, event="page-faults")
    return profile.write()


CHASE = """
#include <stdlib.h>
#include <time.h>
struct node { struct node *next; char tag; long cold[15]; long hits; };
__attribute__((noinline)) void chase(struct node *node, long steps)
{
	while (steps--) {
		node->hits++;
		node = node->next;
	}
}
int main(void)
{
	enum { COUNT = 1 << 15 };
	struct node *nodes = calloc(COUNT, sizeof *nodes);
	for (long i = 0; i < COUNT; i++)
		nodes[i].next = &nodes[(i * 1021 + 1) % COUNT];
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
		chase(nodes, 100000);
}
"""


def recorded_profile():
    """A real recording of a program that waits for the fields of `struct node`."""
    kiln("record", "--", build(CHASE))


def wall_profile():
    profile = MadeProfile()
    profile.add(["main", "compute"], 0, 100 * MS, event="wall")
    profile.add(["main", "compute"], 100 * MS, 100 * MS, event="wall", state=RUNNABLE)
    profile.add(["main", "wait"], 200 * MS, 800 * MS, event="wall", state=BLOCKED)
    return profile.write()


def hostile_profile():
    profile = MadeProfile(command=HOSTILE_NAMES[0] + HOSTILE_NAMES[5])
    for i, name in enumerate(HOSTILE_NAMES):
        frame = Frame(name, 1, file=name, module=name)
        profile.add(["main", frame], i * MS, thread=(name, 20 + i))
    profile.add(["main"], 0, event=HOSTILE_NAMES[1])
    return profile.write()


def deep_profile(depth=10_000):
    profile = MadeProfile()
    profile.add(["main", *(f"level_{i % 7}" for i in range(depth - 2)), "bottom"], 0)
    return profile.write()


def random_profile(seed):
    """Recursion, inlining, empty stacks, weightless samples, three threads and three events."""
    rng = random.Random(seed)
    profile = MadeProfile()
    names = ["alpha", "beta", "Beta", "gamma<int>", "operator[]", "delta", "epsilon"]
    for tid in (10, 11, 12):
        time = 0
        for _ in range(400):
            frames = [
                Frame(
                    rng.choice(names),
                    rng.randint(1, 4),
                    "a.c",
                    inlined=i > 0 and rng.random() < 0.3,
                )
                for i in range(rng.randint(0, 7))
            ]
            event = rng.choice(["cpu-clock", "wall", "page-faults"])
            weight = rng.choice([0, 1, 3 * MS, rng.randrange(9 * MS)])
            state = rng.randrange(3) if event == "wall" else 0
            profile.add(frames, time, weight, (f"thread-{tid}", tid), event, state)
            time += rng.randint(1, 5) * MS
    return profile.write()
