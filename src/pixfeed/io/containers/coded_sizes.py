"""The (height, width) that AV1 and HEVC data give for their own pictures."""

import io
from collections.abc import Iterator

_AV1_SEQUENCE_HEADER, _AV1_FRAMES, _HEVC_SEQUENCE_HEADER = 1, (3, 6), 33
_LONGEST_START = 512  # bytes of a header, up to its size


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def take(self, count: int) -> int:
        self._left -= count
        if self._left < 0:
            raise EOFError
        return self._value >> self._left & (1 << count) - 1

    def golomb(self) -> int:
        zeros = 0
        while not self.take(1):
            zeros += 1
        return (1 << zeros) - 1 + self.take(zeros)


def av1_sizes(coded: bytes | memoryview, first_only: bool = False) -> Iterator[tuple[int, int]]:
    """The largest frame that each sequence header allows (AV1, sections 5.3 and 5.5)."""
    position = 0
    while position + 1 < len(coded):
        kind, has_extension, has_size = coded[position] >> 3 & 15, coded[position] >> 2 & 1, coded[position] & 2
        position += 1 + has_extension
        size = 0 if has_size else len(coded)
        for shift, byte in enumerate(coded[position : position + 8] if has_size else b""):
            size, position = size | (byte & 127) << 7 * shift, position + 1
            if byte < 128:
                break
        if kind == _AV1_SEQUENCE_HEADER:
            yield _av1_size(_Bits(bytes(coded[position : position + min(size, _LONGEST_START)])))
        elif first_only and kind in _AV1_FRAMES:
            return
        position += size


def _av1_size(bits: _Bits) -> tuple[int, int]:
    if bits.take(5) & 1:  # a still picture's short header
        bits.take(5)
    else:
        delay_bits = 0
        if bits.take(1):  # timing
            if bits.take(65) & 1:
                bits.golomb()
            delay_bits = 1 + (bits.take(47) >> 42) if bits.take(1) else 0
        has_display_delays = bits.take(1)
        for _ in range(1 + bits.take(5)):  # operating points
            bits.take(bits.take(17) & 31 > 7)
            bits.take(2 * delay_bits + 1 if delay_bits and bits.take(1) else 0)
            bits.take(4 if has_display_delays and bits.take(1) else 0)
    width_bits, height_bits = 1 + bits.take(4), 1 + bits.take(4)
    width = 1 + bits.take(width_bits)
    return 1 + bits.take(height_bits), width


def hevc_sizes(configuration: bytes, coded: bytes) -> Iterator[tuple[int, int]]:
    """From each sequence parameter set, in an hvcC box or among the coded data (H.265, section 7.3.2.2)."""
    units, file = [], io.BytesIO(configuration[23:])
    while array := file.read(3):
        units += [file.read(int.from_bytes(file.read(2))) for _ in range(min(int.from_bytes(array[1:]), 64))]
    file = io.BytesIO(coded)
    while length := file.read(1 + (configuration[21] & 3)):
        units.append(file.read(int.from_bytes(length)))
    for unit in units:
        if unit and unit[0] >> 1 == _HEVC_SEQUENCE_HEADER and unit[1] < 8:  # of the base layer
            bits = _Bits(unit[2:_LONGEST_START].replace(b"\0\0\3", b"\0\0"))
            layers = bits.take(8) >> 1 & 7
            bits.take(96)
            present = [bits.take(2) for _ in range(8 if layers else 0)][:layers]
            bits.take(sum(88 * (flags >> 1) + 8 * (flags & 1) for flags in present))
            bits.golomb()
            bits.take(bits.golomb() == 3)
            width = bits.golomb()
            yield bits.golomb(), width
