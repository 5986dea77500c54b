"""Decoding chosen frames, and as little else as they need."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from pixfeed.io.failures import Unreadable
from pixfeed.video.container import Container
from pixfeed.video.index import NO_TIME, Index


class Decoder:
    """Remembers where it stopped, so that reading a video in order decodes each frame once."""

    def __init__(self, container: Container, index: Index) -> None:
        self._container, self.index = container, index
        self._stop()

    def _stop(self) -> None:
        self._packets: Iterator[Any] = iter(())
        self._next_packet = -1  # its number; -1 once the decoder has been emptied
        self._key_time = self._taken = self._newest_sent = self._newest_decoded = NO_TIME
        self._ready: collections.deque[Any] = collections.deque()
        self._newest_before: dict[int, int] = {}  # for a frame's time, the latest time of those that it may refer to

    def frames(self, numbers: Sequence[int]) -> Iterator[Any]:
        """An av.VideoFrame for each of these numbers, which rise."""
        times, keys = self.index.times[numbers].tolist(), self.index.keys
        wanted = set(times)
        for number, time, key in zip(numbers, times, self.index.keyframes_of(numbers), strict=True):
            # Frames with gaps between them are seldom followed by the next ones, so the decoder need not stay ready.
            frame, is_final = None, time == times[-1] and numbers[-1] - numbers[0] >= len(numbers)
            if time > self._taken and (keys["packet"][key] <= self._next_packet or time <= self._newest_decoded):
                frame = self._decode_until(time, wanted, times[-1], is_final)
            # A frame may refer to ones before its keyframe, and a file may mark keyframes that are none.
            back = 1
            while frame is None:
                self._seek(key)
                if self._key_time <= time:
                    frame = self._decode_until(time, wanted, times[-1], is_final)
                if frame is None and key == 0:
                    raise Unreadable(f"the video is corrupt: frame {number} cannot be decoded")
                key, back = max(key - back, 0), 2 * back
            yield frame

    def _seek(self, key: int) -> None:
        self._stop()
        container, keys = self._container, self.index.keys
        number, _, position, _ = keys[key].tolist()

        def is_before(packet: Any) -> bool:
            # Some containers give several frames the same position.
            return (packet.pos or 0, packet.is_keyframe) < (position, True)

        # Containers differ in where a seek lands, so the keyframe is recognised by its byte.
        for _, _, byte, time in keys[max(key - 1, 0) : key + 1][::-1].tolist() if self.index.can_seek else ():
            by_byte = container.format == "mpegts"
            container.input.seek(byte if by_byte else time, stream=container.stream, unsupported_byte_offset=by_byte)
            self._packets = itertools.dropwhile(is_before, container.packets())
            if (first := next(self._packets, None)) is not None and first.pos == position:
                break
        else:
            container.rewind()
            self._packets = itertools.islice(container.packets(), number, None)
            if (first := next(self._packets, None)) is None:
                raise Unreadable("the video is corrupt: a keyframe cannot be read")
        self._packets, self._next_packet = itertools.chain([first], _read_ahead(self._packets), [None]), number
        if key > 0 and not first.is_discard:
            self._key_time = self._time_of(first)

    def _time_of(self, packet: Any) -> int:
        stamps = self.index.stamps
        return int(packet.pts if stamps is None else stamps[self._next_packet])

    def _decode_until(self, time: int, wanted: set[int], last: int, is_final: bool) -> Any:
        """The frame of this time, or None if the decoder passes over it."""
        ready = self._ready
        while True:
            while ready and ready[0].pts < time:
                self._newest_before.pop(ready.popleft().pts, None)
            # Damage shows only on the frame that has it, so wait for the frames that this one may refer to.
            if ready and self._newest_decoded >= self._newest_before.get(time, time):
                break
            if is_final and time in self._newest_before and self._next_packet >= 0:
                self._packets = iter([None])
            packet = next(self._packets, False)
            if packet is False:
                break
            if packet is None:
                self._next_packet = -1
            elif not self._is_needed(packet, wanted, last):
                continue
            for frame in self._container.decode(packet):
                if frame.pts is not None:
                    ready.append(frame)
                    self._newest_decoded = frame.pts
        self._taken = time
        self._newest_before.pop(time, None)
        return ready.popleft() if ready and ready[0].pts == time else None

    def _is_needed(self, packet: Any, wanted: set[int], last: int) -> bool:
        """Also gives the packet the time that the index has for it, which the decoder copies to its frame."""
        packet.pts = time = self._time_of(packet)
        self._next_packet += 1
        if NO_TIME < time < self._key_time and self._container.codec_name == "h264":
            return False  # it may refer to frames before the keyframe. Other decoders drop such a frame themselves
        if time in wanted or time > last:  # the next call may want a later frame
            self._newest_before[time] = max(self._newest_sent, time)
        elif self._container.nal.is_disposable(packet):
            return False
        self._newest_sent = max(self._newest_sent, time)
        return True


def _read_ahead(packets: Iterator[Any]) -> Iterator[Any]:
    """In growing groups. Decoding a frame empties the CPU's caches, so reading packets one at a time is slow."""
    count = 1
    while group := list(itertools.islice(packets, count)):
        yield from group
        count = min(2 * count, 16)
