"""Encodes protocol buffers, for tests that need files of other tools."""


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
