"""A video file's frames, by number or by time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pixfeed import _core
from pixfeed import video as parts  # its modules are loaded on first use, since every pipeline imports this one
from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.pickling import public
from pixfeed.errors import DecodeError, LimitError
from pixfeed.io.failures import NamingErrors
from pixfeed.io.sources.source import Source, resolve
from pixfeed.io.sources.yuv import av_orientation, av_planes, frame_rgb, frame_size
from pixfeed.video.files import VideoFile

MOST_FRAMES = 2**16  # in one clip


@public()
class Video:
    """A video file, given as a path, bytes or a binary file object. It needs the `video` extra.

    `video[3]` is an upright uint8 RGB frame, (height, width, 3). A list or a slice gives (frames, height, width, 3).
    A bad file raises DecodeError. A frame of more than `max_pixels`, or a request for more in all, raises LimitError.
    Threads may share it, and there is nothing to close.
    """

    def __init__(self, source: Any, *, max_pixels: int = checks.MAX_PIXELS) -> None:
        self._max_pixels = checks.integer("max_pixels", max_pixels, least=1)
        self._source, self.name = resolved = source if isinstance(source, Source) else resolve(source)
        if not resolved.is_encoded:
            raise TypeError(f"source must be a video's path, bytes or binary file, got {checks.shown(self._source)}")
        with NamingErrors(self.name), parts.container.ffmpeg_errors():
            self._file = VideoFile(self._source)
            self._key = (self._file.key, self._max_pixels)
            # What is not a file on disk is kept only as long as this object.
            self._decoders = parts.cache.decoders if self._file.key else parts.cache.Cache(parts.cache.DECODER_PIXELS)
            index = parts.cache.indexes.get(self._key)
            if index is None:
                container = parts.container.Container(self._file, self._max_pixels, check=True)
                index = parts.index.build_index(container)
                self._keep(parts.decoder.Decoder(container, index))
                if self._file.key:
                    parts.cache.indexes.put(self._key, index, index.nbytes)
        self._index = index

    def __getstate__(self) -> dict[str, Any]:
        return {"source": self._source, "max_pixels": self._max_pixels}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Video.__init__(self, **state)

    def __repr__(self) -> str:
        return f"<Video {self.name}: {len(self)} frames of {self.codec}, {self.fps:.4g} a second>"

    def __len__(self) -> int:
        return len(self._index.times)

    @property
    def height(self) -> int:
        """Of the upright frames."""
        return self._first_frame()[0]

    @property
    def width(self) -> int:
        """Of the upright frames."""
        return self._first_frame()[1]

    @property
    def fps(self) -> float:
        """Frames a second; their mean, where they are uneven."""
        return self._index.fps

    @property
    def duration(self) -> float:
        """In seconds. The last frame is taken to last as long as the others do on average."""
        return len(self) / self.fps

    @property
    def codec(self) -> str:
        """FFmpeg's name for it, such as "h264", "hevc", "vp9", "av1" or "mpeg4"."""
        return self._index.codec

    @property
    def seconds(self) -> Array:
        """When each frame appears. The first appears at 0, even in a file whose clock starts later."""
        return np.asarray((self._index.times - self._index.times[0]) * self._index.tick)

    def __getitem__(self, indices: Any) -> Array:
        if checks.is_scalar(indices):
            return self[[indices]][0]  # type: ignore[no-any-return]
        numbers = frame_numbers(checked_indices(indices), len(self), self.name)
        if not numbers:
            return np.empty((0, self.height, self.width, 3), np.uint8)
        frames = None
        for frame, places in self._decoded(numbers, self._max_pixels):
            frames = np.empty((len(numbers), *frame_size(frame), 3), np.uint8) if frames is None else frames
            if planes := av_planes(frame):
                _core.yuv_to_rgb(planes, frames[places[0]])
            else:
                with NamingErrors(self.name):
                    frames[places[0]] = frame_rgb(frame)
            if places[1:]:
                frames[places[1:]] = frames[places[0]]
        return frames  # type: ignore[return-value]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def at(self, seconds: Any) -> Array:
        """The frame on show at this time, or the frames at a list of times."""
        if checks.is_scalar(seconds):
            return self[self._numbers_at(checked_seconds([seconds]))[0]]
        return self[self._numbers_at(checked_seconds(seconds))]

    def _numbers_at(self, seconds: Sequence[float]) -> list[int]:
        index, wanted = self._index, np.array(seconds, float)
        # Times are rounded, by containers to their ticks and by datasets to float32 or to four decimals.
        slack = max(index.tick / 2 if index.tick <= 1e-3 else 0, 6e-5) + abs(wanted) * 2.0**-23
        for time in wanted[(wanted < -slack) | (wanted >= self.duration)][:1]:
            raise ValueError(f"seconds must be at least 0 and under {self.duration:.6g} for {self.name}, got {time}")
        ticks = index.times[0] + np.floor((wanted + slack) / index.tick).astype(np.int64)
        return (np.searchsorted(index.times, ticks, "right") - 1).tolist()  # type: ignore[no-any-return]

    def _first_frame(self) -> tuple[int, int, str, int]:
        if self._index.first_frame is None:
            self._frames([0], self._max_pixels)
        return self._index.first_frame  # type: ignore[return-value]

    def _frames(self, numbers: Sequence[int], max_pixels: int) -> list[Any]:
        """As av.VideoFrames."""
        found = {place: frame for frame, places in self._decoded(numbers, max_pixels) for place in places}
        return [found[place] for place in range(len(numbers))]

    def _decoded(self, numbers: Sequence[int], max_pixels: int | None) -> Iterator[tuple[Any, list[int]]]:
        """Each different frame once, in the video's order, with its places in `numbers`.

        `max_pixels` bounds them all together. It is None for a caller who keeps only a few at a time.
        """
        check_clip(self.name, len(numbers), self._index.pixels, max_pixels)
        places: dict[int, list[int]] = {}
        for place, number in enumerate(numbers):
            places.setdefault(number, []).append(place)
        order, first = sorted(places), None
        with NamingErrors(self.name), parts.container.ffmpeg_errors():
            decoder = self._decoders.get(self._key, remove=True)
            decoder = decoder or parts.decoder.Decoder(
                parts.container.Container(self._file, self._max_pixels, check=False), self._index
            )
            for number, frame in zip(order, decoder.frames(order), strict=True):
                size = frame_size(frame)
                if first is None:
                    first = size
                    check_clip(self.name, len(numbers), size[0] * size[1], max_pixels)
                self._check_same_size(first, size)
                if number == 0:
                    self._index.first_frame = (*size, frame.format.name, av_orientation(frame))
                yield frame, places[number]
        self._keep(decoder)  # not after an error, which leaves it in an unknown state

    def _check_same_size(self, first: tuple[int, ...], later: tuple[int, ...]) -> None:
        if later != first:
            raise DecodeError(self.name, f"its frames change from {first} to {later} pixels")

    def _keep(self, decoder: "parts.decoder.Decoder") -> None:
        cost = max(decoder.index.pixels, parts.cache.DECODER_PIXELS // parts.cache.MOST_OPEN_FILES)
        self._decoders.put(self._key, decoder, cost)


def check_clip(name: str, count: int, pixels: int, max_pixels: int | None) -> None:
    if max_pixels and count * pixels > max_pixels:
        cause = f"{count} frames of {pixels} pixels are past the limit max_pixels={max_pixels}"
        raise LimitError(name, f"{cause}; read fewer at a time, or raise it")


def checked_indices(indices: Any) -> tuple[int, ...] | slice:
    if isinstance(indices, slice):
        return indices
    values = indices.tolist() if hasattr(indices, "tolist") else indices
    if not isinstance(values, list | tuple | range):
        raise TypeError(f"indices must be a list of integers or a slice, got {checks.shown(indices)}")
    return tuple(each if type(each) is int else checks.integer("indices", each) for each in values)


def checked_seconds(seconds: Any) -> tuple[float, ...]:
    values = seconds.tolist() if hasattr(seconds, "tolist") else seconds
    if not isinstance(values, list | tuple | range):
        raise TypeError(f"seconds must be a list of numbers, got {checks.shown(seconds)}")
    return tuple(checks.number("seconds", each.item() if hasattr(each, "item") else each) for each in values)


def frame_numbers(indices: Sequence[int] | slice, count: int, name: str) -> Sequence[int]:
    """Negative indices count from the end."""
    if isinstance(indices, slice):
        return range(count)[indices]
    for index in indices:
        if not -count <= index < count:
            raise IndexError(f"index {index} is out of range for {name}, which has {count} frames")
    return [index % count for index in indices]
