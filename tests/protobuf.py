"""Protocol buffers, for tests that make or read the files of other tools."""

import gzip
from collections import defaultdict

from harness import kiln


def varint(number):
    number &= 2**64 - 1
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(*fields):
    """Takes (number, value) pairs. A list is packed."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
            continue
        if isinstance(value, list):
            value = b"".join(map(varint, value))
        value = value.encode() if isinstance(value, str) else value
        data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def read_varints(data):
    number = shift = 0
    for at, byte in enumerate(data):
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield number, at + 1
            number = shift = 0


def fields(data):
    """The values of a message by field number."""
    found, data = defaultdict(list), memoryview(data)
    while data:
        varints = read_varints(data)
        (key, _), (value, size) = next(varints), next(varints)
        length = value if key & 7 == 2 else 0
        found[key >> 3].append(bytes(data[size : size + length]) if key & 7 == 2 else value)
        data = data[size + length :]
    return found


def pprof_totals(path):
    """The total of each sample type in Kiln's export of a file to pprof."""
    exported = kiln("export", "--format", "pprof", "-o", "-", path, text=False).stdout
    profile = fields(gzip.decompress(exported))
    names = [profile[6][fields(kind)[1][0]].decode() for kind in profile[1]]
    rows = [[value for value, _ in read_varints(fields(sample)[2][0])] for sample in profile[2]]
    return dict(zip(names, map(sum, zip(*rows, strict=True)), strict=True))
