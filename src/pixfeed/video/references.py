"""Which packets of H.264 and HEVC hold a frame that no other frame refers to, and so need not be decoded.

FFmpeg's own switch for this, skip_frame, also passes over a damaged frame that others do refer to.
"""

from collections.abc import Callable, Iterator
from typing import Any

_HEAD_BYTES = 256  # a frame's first slice starts within these, unless much metadata comes before it


def disposable_test(codec: str, extradata: bytes) -> Callable[[Any], bool]:
    """A function of a packet. Where it cannot tell, it says False."""
    is_record = len(extradata) > 6 and extradata[0] == 1  # as in MP4 and Matroska; elsewhere units have start codes
    if codec == "h264":
        length_bytes = (extradata[4] & 3) + 1 if is_record else 0
        # After any SEI messages and delimiters comes a slice whose nal_ref_idc is 0.
        return lambda packet: next((each for each in _headers(packet, length_bytes) if each not in (6, 9)), None) == 1
    # With several temporal layers, a higher one may refer to any frame of a lower one.
    if codec == "hevc" and is_record and len(extradata) > 21 and extradata[21] >> 3 & 7 == 1:
        length_bytes = (extradata[21] & 3) + 1
        # Likewise, then a slice of the type TRAIL_N.
        return lambda packet: next((each for each in _headers(packet, length_bytes) if each not in (70, 78)), None) == 0
    return lambda packet: False


def _headers(packet: Any, length_bytes: int) -> Iterator[int]:
    """The first byte of each NAL unit."""
    head, at = bytes(memoryview(packet)[:_HEAD_BYTES]), 0
    if not length_bytes:
        yield from (unit[0] for unit in head.split(b"\0\0\1")[1:] if unit)
        return
    while at + length_bytes < len(head) and (length := int.from_bytes(head[at : at + length_bytes])):
        yield head[at + length_bytes]
        at += length_bytes + length
