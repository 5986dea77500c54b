"""When each frame is shown, and where decoding may start. A header's frame count is never trusted.

There are three ways to learn it, each slower and more general than the last: from an MP4's tables, from the packets'
timestamps, and by decoding. Times are in the stream's ticks.
"""

import array
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.video.container import Container

NO_TIME = -(2**63)

_KEY = np.dtype([("packet", "i8"), ("frame", "i8"), ("position", "i8"), ("time", "i8")])
_PACKET = np.dtype([(name, "i8") for name in ("pts", "dts", "position", "size", "key", "discard", "corrupt")])
_ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1", "mpeg4", "mjpeg", "prores", "ffv1", "rawvideo")
_PROGRESSIVE = 1  # the highest field order that is not interlaced
_EMPTY_MPEG4_BYTES = 20  # a smaller packet may be a placeholder, which gives no frame
_TAIL = 32  # more packets than a codec reorders


@dataclass(eq=False)
class Index:
    times: Array  # of the frames, rising
    # For each keyframe: its packet's number, the number of frames in earlier packets, and its byte and time to seek.
    keys: Array
    stamps: Array | None  # each packet's frame's time, or NO_TIME; None where the packets' own are known to be right
    tick: float  # in seconds
    fps: float
    pixels: int  # in a frame, by the header
    codec: str
    container: str
    # Once it is decoded: its upright height and width, its pixel format, and its orientation as in EXIF.
    first_frame: tuple[int, int, str, int] | None = None

    @functools.cached_property
    def can_seek(self) -> bool:
        """Whether each keyframe has a byte and a time of its own. An edit list may show one twice."""
        positions = self.keys["position"]
        return bool(positions[0] >= 0 and (positions[1:] > positions[:-1]).all() and self.keys["time"].min() > NO_TIME)

    def keyframes_of(self, numbers: Sequence[int]) -> list[int]:
        """For each frame, the place in `keys` of the last keyframe from which it may be decodable."""
        return (np.searchsorted(self.keys["frame"], numbers, "right") - 1).tolist()  # type: ignore[no-any-return]

    @property
    def nbytes(self) -> int:
        return 1024 + self.times.nbytes + self.keys.nbytes + (0 if self.stamps is None else self.stamps.nbytes)


def build_index(container: Container) -> Index:
    """`container` must be at its start."""
    found = None
    if container.format == "mov" and _has_plain_packets(container):
        found = _from_tables(container)
        if found is None:
            container.rewind()
    times, keys, stamps = found or _from_packets(container)
    tick = float(container.stream.time_base)
    fps, pixels = _fps(container.stream, times, tick), container.codec.width * container.codec.height
    return Index(times, keys, stamps, tick, fps, pixels, container.codec_name, container.format)


def _has_plain_packets(container: Container) -> bool:
    return container.codec_name in _ONE_FRAME_A_PACKET and container.codec.field_order <= _PROGRESSIVE


def _from_tables(container: Container) -> tuple[Array, Array, None] | None:
    """Without reading the frames. The tables give decoding times, which fix the others only in a regular file."""
    rows = ((each.timestamp, each.pos, each.size, each.flags) for each in container.stream.index_entries)
    dts, positions, sizes, flags = np.fromiter(rows, np.dtype((np.int64, 4))).T
    steps, first = np.diff(dts), next(container.packets(), None)
    is_key, is_discarded = flags & 1 > 0, flags & 2 > 0
    if len(dts) <= _TAIL or first is None or first.pts is None or not is_key[0] or is_discarded.any():
        return None
    if steps.min() <= 0 or (container.codec.has_b_frames and steps.min() != steps.max()):
        return None
    if sizes.min() < (_EMPTY_MPEG4_BYTES if container.codec_name == "mpeg4" else 1):
        return None
    times = dts + (first.pts - dts[0])
    # A file that was cut between reordered frames, or that has fragments beyond its tables, shows that at its end.
    container.input.seek(int(times[-_TAIL]), stream=container.stream, any_frame=True)
    tail = list(itertools.islice(container.packets(), 4 * _TAIL))
    last = sorted(packet.pts for packet in tail if packet.pts is not None)[-_TAIL // 2 :]
    if last != times[-_TAIL // 2 :].tolist() or tail[-1].pos != positions[-1] or tail[-1].is_corrupt:
        return None
    numbers = np.flatnonzero(is_key)
    return times, _keys(numbers, numbers, positions[numbers], times[numbers]), None


def _from_packets(container: Container) -> tuple[Array, Array, Array]:
    values = array.array("q")
    for each in container.packets():
        known = (NO_TIME if value is None else value for value in (each.pts, each.dts, each.pos))
        values.extend((*known, each.size, each.is_keyframe, each.is_discard, each.is_corrupt))
    packets = np.frombuffer(values, _PACKET)
    if container.format in ("mov", "avi"):
        listed = sum(entry.size > 0 for entry in container.stream.index_entries)
        if len(packets) < listed:
            raise cut_short(f"it holds {len(packets)} of the {listed} frames that it lists")
    numbers = np.flatnonzero(packets["key"])
    if not len(numbers):
        raise Unreadable("the video has no keyframe" if len(packets) else "the video has no frames")
    stamps = _stated_times(container, packets, numbers[0])
    if stamps is None:
        stamps = _decoded_times(container, packets, numbers[0])
    is_shown = stamps != NO_TIME
    if not is_shown.any():
        raise Unreadable("the video has no frames")
    earlier, chosen = np.cumsum(is_shown) - is_shown, packets[numbers]
    seek_times = chosen["dts" if container.format == "avi" else "pts"]
    return np.sort(stamps[is_shown]), _keys(numbers, earlier[numbers], chosen["position"], seek_times), stamps


def _keys(*columns: Array) -> Array:
    return np.stack(columns, axis=1).astype(np.int64).view(_KEY)[:, 0]


def _stated_times(container: Container, packets: Array, start: int) -> Array | None:
    """None where packets and frames may not match one to one, or the timestamps do not give the frames' order."""
    is_avi, codec = container.format == "avi", container.codec_name
    if not _has_plain_packets(container) or (codec == "mpeg4" and packets["size"].min() < _EMPTY_MPEG4_BYTES):
        return None
    # AVI stores only the order of decoding. FFmpeg works out the other order for MPEG-4, and guesses for the rest.
    if is_avi and container.codec.has_b_frames and codec != "mpeg4":
        return None
    stamps = packets["dts" if is_avi and not container.codec.has_b_frames else "pts"].copy()
    is_shown = (packets["discard"] == 0) & (np.arange(len(packets)) >= start)
    shown = stamps[is_shown]
    order = np.argsort(shown, kind="stable")
    is_reordered_far = (abs(order - np.arange(len(order))) > _TAIL).any()
    if (shown == NO_TIME).any() or (shown[order][1:] == shown[order][:-1]).any() or is_reordered_far:
        return None
    if packets["corrupt"].any():
        raise Unreadable(f"the video is corrupt: data is missing from packet {packets['corrupt'].argmax()}")
    if (shown < stamps[start]).any():  # frames before the first keyframe may refer to ones that are not in the file
        first = next(_shown_packets(container, start), None)
        is_shown &= first is not None and stamps >= stamps[first]
    return np.where(is_shown, stamps, NO_TIME)


def _decoded_times(container: Container, packets: Array, start: int) -> Array:
    order = np.array([*dict.fromkeys(_shown_packets(container, start))], int)
    times = np.sort(packets["dts"][order]) if container.format == "avi" else packets["pts"][order]
    if (times == NO_TIME).any() or (times[1:] <= times[:-1]).any():  # as in two recordings joined end to end
        ticks = 1 / ((container.stream.guessed_rate or 25) * container.stream.time_base)
        times = np.round(np.arange(len(order)) * max(float(ticks), 1))
    stamps = np.full(len(packets), NO_TIME)
    stamps[order] = times
    return stamps


def _shown_packets(container: Container, start: int) -> Iterator[int]:
    """Decodes from packet `start` on, and gives the number of each frame's packet."""
    container.rewind()
    for number, packet in itertools.islice(enumerate(itertools.chain(container.packets(), [None])), start, None):
        if packet is not None:
            packet.pts = number  # which the decoder copies to the frame
        yield from (frame.pts for frame in container.decode(packet) if frame.pts is not None)


def _fps(stream: Any, times: Array, tick: float) -> float:
    """The stated rate where the frames keep to it, since their own times are rounded. Otherwise their mean rate."""
    gaps, span = len(times) - 1, (int(times[-1]) - int(times[0])) * tick
    for rate in stream.average_rate, stream.guessed_rate:
        if rate and abs(gaps / rate - span) <= min(tick, 1e-3):
            return float(rate)
    return gaps / span if gaps else 25.0
