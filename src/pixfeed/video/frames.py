"""A clip as a source: frames of a video, a folder or list of pictures, or an array."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed._util.pickling import public
from pixfeed._util.tensors import as_array
from pixfeed.errors import DecodeError
from pixfeed.io import listing
from pixfeed.io.failures import NamingErrors
from pixfeed.io.options import ReadOptions
from pixfeed.io.sources.source import resolve, source_name
from pixfeed.video.video import Video, checked_indices, checked_seconds, frame_numbers


@public()
class Frames:
    """A clip, which stands wherever a pipeline takes a picture. Nothing is read until then.

    `source` is a video (a path, bytes, a binary file or a Video), a folder of pictures in the order of their numbers,
    a list of pictures, or an array of (frames, height, width, channels). `indices`, a list or a slice, chooses frames;
    so do `seconds`, for a video. With neither it is all of them. A clip step then chooses among these.
    """

    def __init__(self, source: Any, indices: Any = None, *, seconds: Any = None) -> None:
        if indices is not None and seconds is not None:
            raise ValueError("give indices or seconds, not both")
        self.indices = None if indices is None else checked_indices(indices)
        self.seconds = None if seconds is None else checked_seconds(seconds)
        self.source = list(source) if isinstance(source, list) or type(source) is tuple else as_array("source", source)
        if isinstance(self.source, Frames):
            raise TypeError("source must not itself be a Frames; give its source, with the indices of both combined")
        if isinstance(self.source, np.ndarray) and not (self.source.ndim == 4 and self.source.size):
            raise ValueError(
                f"source must be (frames, height, width, channels) and not empty, got {checks.shown(source)}"
            )
        if () in (self.indices, self.seconds) or (isinstance(self.source, list) and not self.source):
            raise ValueError("a clip needs at least one frame, but its source, indices or seconds are empty")

    @property
    def name(self) -> str:
        """What errors call it."""
        return source_name(self.source[0] if isinstance(self.source, list) else self.source)

    def __repr__(self) -> str:
        chosen = f", seconds={checks.shown(self.seconds)}" if self.seconds else f", {checks.shown(self.indices)}"
        return f"Frames({self.name}{'' if self.indices is self.seconds else chosen})"


class Clip(NamedTuple):
    """An opened clip: these `numbers` of the frames in `whole`."""

    whole: Any  # a Video, a list of pictures or an array
    numbers: Sequence[int]


def is_clip(source: Any) -> bool:
    return isinstance(source, Frames | Video)


def open_clip(source: Any, options: ReadOptions, name: str) -> Clip:
    """`source` is a Frames, or what one takes. No frame is decoded."""
    frames = source if isinstance(source, Frames) else Frames(source)
    whole = frames.source
    if isinstance(whole, str | os.PathLike) and os.path.isdir(whole):
        with NamingErrors(name):
            whole = frame_files(os.fsdecode(whole))
        if not whole:
            raise DecodeError(name, "the folder has no pictures to take as frames")
    elif not isinstance(whole, list | np.ndarray):
        if options.containers is not None:
            raise DecodeError(name, f"it would be read as a video, and containers allows only {options.containers}")
        whole = whole if isinstance(whole, Video) else Video(resolve(whole, name=name), max_pixels=options.max_pixels)
    if frames.seconds is None:
        numbers = frame_numbers(frames.indices or slice(None), len(whole), name)
    elif isinstance(whole, Video):
        numbers = whole._numbers_at(frames.seconds)
    else:
        raise ValueError(f"seconds are for a video file; give indices for the pictures of {name}")
    if not numbers:
        raise ValueError(f"indices must choose a frame of the {len(whole)} in {name}, got {frames.indices}")
    return Clip(whole, numbers)


def frame_files(folder: str) -> list[str]:
    """The pictures directly inside, with "2.jpg" before "10.jpg"."""
    paths = listing.paths(folder, listing.scan(folder)[0])
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path[len(folder) :]))
