"""From a clip's source to the sources of its frames."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.engine.keys import Key, random_words
from pixfeed.errors import LimitError
from pixfeed.io.options import ReadOptions
from pixfeed.io.sources.source import is_picture, resolve, source_name
from pixfeed.io.sources.yuv import YUVFrame
from pixfeed.steps.clips import ClipStep
from pixfeed.video.files import VideoFile
from pixfeed.video.frames import Frames, open_clip
from pixfeed.video.frames import is_clip as is_clip
from pixfeed.video.video import MOST_FRAMES, Video, check_clip


def frames_of(
    source: Any, name: str, step: ClipStep | None, key: Key, options: ReadOptions, size_of: Callable[[Any], Size]
) -> list[Any]:
    """The frames that `step` chooses, or else all. A video's are decoded here; `size_of` measures any other."""
    whole, numbers = open_clip(source, options, name)
    if (count := step.frames if step else len(numbers)) > MOST_FRAMES:
        raise LimitError(name, f"a clip of {count} frames is past the limit of {MOST_FRAMES}")
    if step:
        draw = random_words(key, f"clip {key.view}", 1).item() if step._is_random else 0
        numbers = [numbers[place] for place in step._choose(len(numbers), draw)]
    if isinstance(whole, Video):
        return whole._frames(numbers, options.max_pixels)
    height, width = size_of(whole[numbers[0]])
    check_clip(name, count, height * width, options.max_pixels)
    return [whole[number] for number in numbers]


def first_frame(source: Any, options: ReadOptions) -> Any:
    whole, numbers = open_clip(source, options, source_name(source))
    return whole._frames([0], options.max_pixels)[0] if isinstance(whole, Video) else whole[numbers[0]]


def snapshot_of_clip(source: Any) -> Any:
    """The clip as it is now, whatever its owner does with its arrays and files next."""
    if isinstance(source, Frames):
        frames = copy.copy(source)
        frames.source = snapshot_of_clip(source.source)
        return frames
    if type(source) in (list, tuple):
        return list(map(snapshot_of_clip, source))
    if isinstance(source, Video):
        return source
    content = (resolved := resolve(source)).content
    if hasattr(content, "read"):
        file = VideoFile(content)
        return resolved._replace(content=file.open().read(file.size))
    is_mutable = isinstance(content, np.ndarray | bytearray | YUVFrame) or is_picture(content)
    return copy.deepcopy(content) if is_mutable else source
