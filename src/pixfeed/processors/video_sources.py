"""A call's videos, as transformers sees them: how they are listed and sampled, and where their frames come from."""

import functools
import os
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed.errors import LimitError
from pixfeed.io.listing import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS
from pixfeed.io.sources.source import is_picture, source_name
from pixfeed.io.sources.yuv import frame_size, is_frame
from pixfeed.processors import sources
from pixfeed.processors.config import Config
from pixfeed.processors.families.frame_sampling import Timing
from pixfeed.processors.pictures import Origin, Picture, Request
from pixfeed.processors.results import Features
from pixfeed.video.frames import Frames, is_clip, open_clip
from pixfeed.video.video import MOST_FRAMES, Video

_METADATA = ("total_num_frames", "fps", "width", "height", "duration", "video_backend", "frames_indices")


class OpenVideo(NamedTuple):
    frames: list[sources.Opened]  # those that were sampled
    metadata: Features  # the fields of transformers' VideoMetadata


def listed(videos: Any) -> list[Any]:
    """One video, or lists of them. A list of pictures is one video."""
    if getattr(videos, "ndim", None) == 5:
        return list(videos)
    if not isinstance(videos, list | tuple):
        return [[videos] if _is_picture(videos) else videos]
    if not videos:
        raise ValueError("videos must hold at least one video, and a video at least one frame; got an empty list")
    return [list(videos)] if _is_picture(videos[0]) else [video for each in videos for video in listed(each)]


def is_video(source: Any) -> bool:
    return is_clip(source) or source_name(source).lower().endswith(VIDEO_EXTENSIONS)


def _is_picture(value: Any) -> bool:
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value).lower().endswith(IMAGE_EXTENSIONS)
    return getattr(value, "ndim", None) == 3 or is_picture(value) or is_frame(value)


def _listed_metadata(metadata: Any) -> list[Any]:
    if isinstance(metadata, list | tuple):
        return [one for each in metadata for one in _listed_metadata(each)]
    if not isinstance(metadata, Mapping) or "total_num_frames" not in list(metadata) or set(metadata) - set(_METADATA):
        raise ValueError(
            f"video_metadata must give total_num_frames, and only {_METADATA}; got {checks.shown(metadata)}"
        )
    return [metadata]


def opened(videos: Any, metadata: Any, config: Config, reading: sources.Reading, threads: int) -> list[OpenVideo]:
    """Chooses each video's frames, and numbers them all in one sequence. They are decoded when they are asked for."""
    videos, result, first = listed(videos), [], 0
    stated = [None] * len(videos) if metadata is None else _listed_metadata(metadata)
    if len(stated) != len(videos):
        raise ValueError(f"video_metadata must have an entry for each of the {len(videos)} videos, got {len(stated)}")
    runs: list[_Run] = []
    for place, (video, given) in enumerate(zip(videos, stated, strict=True)):
        if not reading.paths:
            sources.refuse_path(video.source if isinstance(video, Frames) else video, f"videos[{place}]")
        name = sources.named(f"videos[{place}]", video)
        whole, numbers = open_clip(video, sources.for_files(reading.options), name)
        is_chosen = isinstance(video, Frames) and (video.indices, video.seconds) != (None, None)
        facts = _facts(whole, given)
        if config.flag("do_sample_frames") and not is_chosen:
            numbers = _sampled(config, facts, len(whole), name)
        if len(numbers) > MOST_FRAMES:
            raise LimitError(name, f"{len(numbers)} frames are past the limit of {MOST_FRAMES}; sample fewer")
        if given is None or isinstance(whole, Video) or config.flag("do_sample_frames"):
            facts["frames_indices"] = list(numbers)
        if isinstance(whole, Video):
            origin = Origin(first, name, (whole.height, whole.width), reading.like, reading.options.max_pixels)
            frames = _decoded_later(whole, list(numbers), Picture(origin, origin.size, 3), runs, threads)
        else:
            frames = [_opened_frame(whole[number], first + at, name, reading) for at, number in enumerate(numbers)]
        if len(forms := {each.picture[1:4] for each in frames}) > 1:
            raise ValueError(f"{name} must have frames of one size and kind, got {sorted(form[:2] for form in forms)}")
        if given is None or isinstance(whole, Video):
            facts["height"], facts["width"] = frames[0].picture.size
        result.append(OpenVideo(frames, facts))
        first += len(frames)
    return result


def request(videos: list[OpenVideo]) -> Request:
    firsts = [(video.frames[0].picture, len(video.frames)) for video in videos]
    return Request([first._replace(origin=first.origin._replace(frames=count)) for first, count in firsts])


def _facts(whole: Any, given: Mapping[str, Any] | None) -> Features:
    facts = Features(dict.fromkeys(_METADATA), total_num_frames=len(whole))
    if isinstance(whole, Video):
        facts.update(fps=whole.fps, duration=whole.duration, video_backend="pyav")
    else:
        facts.update(given or {})
    return facts


def _sampled(config: Config, facts: Features, available: int, name: str) -> list[int]:
    count = checks.integer("video_metadata's total_num_frames", facts["total_num_frames"], least=1, most=available)
    fps, duration = (facts[key] and checks.number(f"video_metadata's {key}", facts[key]) for key in ("fps", "duration"))
    try:
        numbers, assumed = config.family.sampler(config, Timing(count, fps or None, duration))  # type: ignore[misc]
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if not numbers or not 0 <= min(numbers) <= max(numbers) < count:
        raise ValueError(f"{name}: at {count} frames it is too short for this processor's sampling")
    facts["fps"] = facts["fps"] or assumed
    return numbers


def _opened_frame(frame: Any, number: int, name: str, reading: sources.Reading) -> sources.Opened:
    # transformers makes arrays of a video's Pillow images, and composites those with other rounding.
    frame = np.asarray(frame) if is_picture(frame) and frame.mode == "RGBA" else frame
    return sources.opened(number, frame, reading, False, name)


class _Run:
    """Frames that follow one keyframe. One thread at a time decodes them, only as far as they are asked for."""

    def __init__(self, video: Video, numbers: list[int], size: checks.Size) -> None:
        self._video, self._numbers, self._size = video, numbers, size
        self._decoded = video._decoded(numbers, None)
        self._ready: dict[int, Any] = {}
        self._lock = threading.Lock()
        self._error: Exception | None = None

    def frame(self, place: int) -> Any:
        with self._lock:
            try:
                while place not in self._ready and self._error is None:
                    frame, places = next(self._decoded)
                    self._video._check_same_size(self._size, frame_size(frame))
                    self._ready.update(dict.fromkeys(places, frame))
                    if self._numbers[places[0]] == max(self._numbers):
                        next(self._decoded, None)  # which frees the decoder for the next run
            except Exception as error:
                self._error = error
            if place not in self._ready:
                raise self._error  # type: ignore[misc]
            return self._ready.pop(place)


def _decoded_later(
    video: Video, numbers: list[int], picture: Picture, runs: list[_Run], threads: int
) -> list[sources.Opened]:
    """The frames of `threads` runs take turns, so that each thread has one to decode and few frames are held."""
    by_keyframe: dict[int, list[int]] = {}
    for at, keyframe in enumerate(video._index.keyframes_of(numbers)):
        by_keyframe.setdefault(keyframe, []).append(at)
    frames = {}
    for places in by_keyframe.values():
        run = _Run(video, [numbers[at] for at in places], picture.size)
        for place, at in enumerate(places):
            frames[at] = sources.Opened(picture, functools.partial(run.frame, place), (len(runs) // threads, place))
        runs.append(run)
    return [frames[at] for at in range(len(numbers))]
