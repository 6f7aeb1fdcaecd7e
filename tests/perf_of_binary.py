"""Starts a perf.data file whose samples are in a real binary, of any architecture."""

import re
import subprocess

from perf_file import USER_MODE, PerfFile, padded

BUILD_IDS = 2  # the number of that feature


def perf_of_binary(binary, event):
    """The binary is not position-independent, so addresses are those of its file."""
    made = PerfFile(event)
    headers = subprocess.check_output(["readelf", "-lnW", binary], text=True)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", headers)[1])
    entry = made.pack("i24s", -1, build_id) + padded(str(binary))
    made.features[BUILD_IDS] = made.framed(0, entry, USER_MODE)
    code = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", headers)
    offset, start, size = (int(text, 16) for text in code.groups())
    made.mmap2(str(binary), start, size, offset)
    return made
