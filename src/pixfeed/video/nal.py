"""What the NAL units in a packet of H.264 or HEVC show without being decoded."""

from collections.abc import Iterator
from typing import Any

_HOLE = bytes(16)  # an encoder never writes even three zero bytes in a row inside a slice


class NalReader:
    """For one stream. Where it cannot tell, as with any other codec, it says False."""

    def __init__(self, codec: str, extradata: bytes) -> None:
        is_record = len(extradata) > 21 and extradata[0] == 1  # as in MP4 and Matroska; else units have start codes
        self._has_units, self._is_hevc = codec in ("h264", "hevc"), codec == "hevc"
        self._length_bytes = (extradata[21 if self._is_hevc else 4] & 3) + 1 if is_record else 0
        # With several temporal layers, a higher one may refer to any frame.
        self._may_skip = is_record and extradata[21] >> 3 & 7 == 1 if self._is_hevc else self._has_units

    def is_disposable(self, packet: Any) -> bool:
        """Whether nothing refers to this frame. FFmpeg's own skip_frame also skips damaged frames that are needed."""
        # By first byte: after any SEI messages and delimiters, a slice of the type TRAIL_N or with a nal_ref_idc of 0.
        passed_over, disposable = ((70, 78), 0) if self._is_hevc else ((6, 9), 1)
        units = self._units(bytes(packet)) if self._may_skip else ()
        return next((unit[0] for unit in units if unit[0] not in passed_over), None) == disposable

    def has_hole(self, packet: Any) -> bool:
        """Whether part of a slice was lost and reads as zeros, which FFmpeg seldom notices. Padding is no hole."""
        if not self._has_units or _HOLE not in (data := bytes(packet)):
            return False
        slices = (unit for unit in self._units(data) if (unit[0] < 64 if self._is_hevc else unit[0] & 31 <= 5))
        return any(_HOLE in unit.rstrip(b"\0") for unit in slices)

    def _units(self, data: bytes) -> Iterator[bytes]:
        if not (start := self._length_bytes):
            yield from filter(None, data.split(b"\0\0\1")[1:])
        while start < len(data) and (length := int.from_bytes(data[start - self._length_bytes : start])):
            yield data[start : start + length]
            start += length + self._length_bytes
