"""Which packets of H.264 and HEVC hold a frame that no other frame refers to, and so need not be decoded.

FFmpeg's own switch for this, skip_frame, also passes over a damaged frame that others do refer to.
"""

import functools
from collections.abc import Callable
from typing import Any


def disposable_test(codec: str, extradata: bytes) -> Callable[[Any], bool]:
    """A function of a packet. Where it cannot tell, it says False."""
    is_record = len(extradata) > 21 and extradata[0] == 1  # as in MP4 and Matroska; elsewhere units have start codes
    if codec == "h264":  # after any SEI messages and delimiters, a slice whose nal_ref_idc is 0
        return functools.partial(_starts_with, 1, (6, 9), (extradata[4] & 3) + 1 if is_record else 0)
    # Likewise a slice of the type TRAIL_N. With several temporal layers, a higher one may refer to it.
    if codec == "hevc" and is_record and extradata[21] >> 3 & 7 == 1:
        return functools.partial(_starts_with, 0, (70, 78), (extradata[21] & 3) + 1)
    return lambda packet: False


def _starts_with(header: int, passed_over: tuple[int, ...], length_bytes: int, packet: Any) -> bool:
    """Whether the first NAL unit that is not passed over has this first byte."""
    data, at = memoryview(packet), 0
    if not length_bytes:
        units = bytes(data[:256]).split(b"\0\0\1")[1:]
        return next((unit[0] for unit in units if unit and unit[0] not in passed_over), None) == header
    while at + length_bytes < len(data) and data[at + length_bytes] in passed_over:
        at += length_bytes + int.from_bytes(data[at : at + length_bytes])
    return at + length_bytes < len(data) and data[at + length_bytes] == header and any(data[at : at + length_bytes])
