"""Deep stacks: whole with BPF, and marked as cut without it."""

import pytest
from harness import assert_share, kiln, need_root, record, share
from recording import info, target


@pytest.fixture
def bpf():
    need_root()
    kiln("record", "true")
    if not info()["capture"].startswith("BPF"):
        pytest.skip("this build or kernel cannot use BPF")


@pytest.mark.parametrize(
    "mode, number, pattern",
    [
        ("deep", 1100, ";main;mode_deep;(down;){1100}spin"),
        ("deep_thread", 1100, ";deep_worker;(down;){1100}spin"),
        ("untouched", 100, ";main;mode_untouched;spin"),
        ("altstack", 100, ";main;mode_altstack;interrupt_on;.*;handler;spin"),
        ("disarmed", 100, ";main;mode_disarmed;interrupt_on;.*;handler;spin"),
        ("altstack_in_frame", 100, ";main;mode_altstack_in_frame;interrupt_on;.*;handler;spin"),
    ],
)
@pytest.mark.usefixtures("bpf")
def test_whole_with_bpf(mode, number, pattern):
    stacks = record(*target(mode, number), flags=["-F", "299"])
    assert_share(stacks, pattern, 0.8)
    assert share(stacks, r"\[truncated\].*;spin") == 0


@pytest.mark.usefixtures("bpf")
def test_past_the_limit_with_bpf():
    stacks = record(*target("deep", 300), flags=["--stack-size", "100000"])
    assert_share(stacks, r"^targets;\[truncated\];(down;)+spin")


@pytest.mark.parametrize("how", [{"ordinary": True}, {"flags": ["--no-bpf"]}], ids=str)
def test_cut_without_bpf(how):
    stacks = record(*target("deep", 300), **how)
    assert_share(stacks, r"^targets;\[truncated\];(down;){50,70}spin")
    summary = info()
    assert summary["capture"].startswith("kernel copy")
    assert summary["truncated"] == round(share(stacks, r"\[truncated\]") * stacks.total())


def test_untouched_pages_stop_only_the_first_copies():
    stacks = record(*target("small_untouched", 300), ordinary=True)
    assert_share(stacks, ";main;mode_small_untouched;spin", 0.5)
