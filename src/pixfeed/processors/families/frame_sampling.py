"""The frames that each video processor takes. The float arithmetic is transformers', since it decides ties."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed.processors.settings import Settings
from pixfeed.steps.clips import UniformClip
from pixfeed.video.video import MOST_FRAMES

_ASSUMED_FPS = 24  # what some classes take for frames in memory that come without a rate


class Timing(NamedTuple):
    """Frames in memory have a rate and a duration only if the caller gives video_metadata."""

    length: int  # in frames
    fps: float | None
    duration: float | None

    def known_fps(self) -> float:
        if self.fps is None:
            raise ValueError(
                "sampling by time needs the video's rate: pass video_metadata with fps, duration and total_num_frames, "
                "or do_sample_frames=False for frames that are already chosen"
            )
        return self.fps

    def known_duration(self) -> float:
        return self.duration or round((self.length - 1) / self.known_fps()) + 1


class Sampled(NamedTuple):
    numbers: list[int]
    fps: float | None = None  # the rate that was assumed, which the class then reports


Sampler = Callable[[Settings, Timing], Sampled]


def _rate(settings: Settings) -> float:
    if settings["fps"] is None:
        raise ValueError("do_sample_frames needs fps or num_frames")
    if not 0 < (fps := settings.number("fps")) <= MOST_FRAMES:
        raise ValueError(f"fps must be above 0 and at most {MOST_FRAMES}, got {fps}")
    return fps


def _asked(settings: Settings) -> int | None:
    return None if settings["num_frames"] is None else settings.integer("num_frames", most=MOST_FRAMES)


def _available(count: int, video: Timing) -> int:
    if not 0 < count <= video.length:
        raise ValueError(f"the settings num_frames and fps ask for {count} frames of a video of {video.length}")
    return count


def _spread(last: int, count: int, first: int = 0) -> list[int]:
    return np.linspace(first, last, count, dtype=int).tolist()  # type: ignore[no-any-return]


def _stepped(start: float, video: Timing, count: int) -> Sampled:
    """As torch.arange does on x86: in pairs of vectors of 8, each from a start that is rounded to float32."""
    step = video.length / _available(count, video)
    places = np.arange(math.ceil((video.length - start) / step))
    lanes = np.where(places < len(places) // 16 * 16, places % 8, 0)
    values = (start + step * (places - lanes)).astype(np.float32) + step * lanes
    return Sampled(values.astype(np.float32).astype(int).tolist())


def _in_pairs(numbers: list[int]) -> Sampled:
    numbers = list(dict.fromkeys(numbers))
    return Sampled(numbers + numbers[-1:] * (len(numbers) % 2))


def evenly(settings: Settings, video: Timing) -> Sampled:
    count = _asked(settings)
    if count is None and settings["fps"] is not None:
        count = max(int(video.length / video.known_fps() * _rate(settings)), 1)
    count = _available(count or video.length, video)
    return Sampled([place * video.length // count for place in range(count)])


def qwen2(settings: Settings, video: Timing) -> Sampled:
    depth = settings.integer("temporal_patch_size")
    if count := _asked(settings):
        return _stepped(0, video, round(count / depth) * depth)
    most = min(settings.integer("max_frames"), video.length) // depth * depth
    wanted = min(max(video.length / video.known_fps() * _rate(settings), settings.integer("min_frames")), most)
    return _stepped(0, video, math.floor(wanted / depth) * depth)


def qwen3(settings: Settings, video: Timing) -> Sampled:
    least, most = (settings.integer(name, most=MOST_FRAMES) for name in ("min_frames", "max_frames"))
    count, fps = _asked(settings), None
    if count is None and settings["fps"] is not None:
        fps = video.fps or _ASSUMED_FPS
        count = min(max(int(video.length / fps * _rate(settings)), least), most, video.length)
    count = count or min(max(video.length, least), most)
    return Sampled(np.linspace(0, video.length - 1, count).round().astype(int).tolist(), fps)


def internvl(settings: Settings, video: Timing) -> Sampled:
    count = _available(_asked(settings) or int(video.length / video.known_fps() * _rate(settings)), video)
    shift = settings["initial_shift"]
    start = video.length / count / 2 if shift is True else checks.number("initial_shift", shift or 0)
    return _stepped(start, video, count)


def smolvlm(settings: Settings, video: Timing) -> Sampled:
    """It leaves out a second at each end of a long video."""
    fps, rate, most = video.known_fps(), _rate(settings), settings.integer("num_frames", most=MOST_FRAMES)
    duration, first, last = video.known_duration(), 0, video.length - 1
    if duration - 2 > most * rate and int(fps) < min(int(video.length - fps), last):
        first, last = int(fps), min(int(video.length - fps), last)
    return Sampled(sorted(set(_spread(last, max(min(round(rate * duration), most), 1), first))))


def perception(settings: Settings, video: Timing) -> Sampled:
    if settings["num_frames"] is None:
        return evenly(settings, video)
    gaps = settings.integer("num_frames", least=2, most=MOST_FRAMES) - 1
    return Sampled([int(place * (video.length - 1) / gaps) for place in range(gaps + 1)])


def muse(settings: Settings, video: Timing) -> Sampled:
    fps, depth = video.fps or _ASSUMED_FPS, settings.integer("temporal_patch_size")
    count = min(int(video.length * _rate(settings) / fps), settings.integer("num_frames"), video.length)
    count = min(max(count // depth, 1) * depth, video.length)
    return Sampled(list(UniformClip(count)._choose(video.length, 0)), fps)


def embedding_gemma(settings: Settings, video: Timing) -> Sampled:
    numbers = list(range(video.length))
    if settings["fps"] is not None and video.fps is not None and video.duration is not None:
        step, count = video.fps / _rate(settings), max(int(video.duration * _rate(settings)), 1)
        numbers = np.minimum((np.arange(count) * step).astype(int), video.length - 1).tolist()
    strategy = checks.choice("overflow_strategy", settings["overflow_strategy"], ("uniform", "truncate", None))
    if strategy and len(numbers) > (most := settings.integer("max_frames")):
        numbers = numbers[:most] if strategy == "truncate" else [numbers[n] for n in _spread(len(numbers) - 1, most)]
    return Sampled(numbers)


def glm4(settings: Settings, video: Timing) -> Sampled:
    fps, rate, duration = video.known_fps(), _rate(settings), video.known_duration()
    longest = settings.number("max_duration")
    if duration <= longest:
        places = np.arange(max(math.floor(duration * rate), 1)) * fps / rate
    elif int(longest * rate) >= video.length:
        places = np.arange(video.length, dtype=float)
    else:
        places = np.linspace(0, duration, int(longest * rate)) * fps
    return _in_pairs(np.minimum(np.ceil(places).astype(int), video.length - 1).tolist())


def glm46(settings: Settings, video: Timing) -> Sampled:
    """Its rate falls with the video's length."""
    duration, depth = video.known_duration(), settings.integer("temporal_patch_size")
    rate = 3 if duration <= 30 else 1 if duration <= 300 else 0.5
    count = min(int(min(duration, 2400) * rate * depth), 640)
    if video.length < count:
        return _in_pairs(_spread(video.length - 1, count))
    return _by_clock(video, count, 1 / (depth * rate), int(duration))


def glmga(settings: Settings, video: Timing) -> Sampled:
    duration, rate = video.known_duration(), _rate(settings)
    count = min(int(duration * rate), settings.integer("max_frames", most=MOST_FRAMES))
    if video.length < count:
        return _in_pairs([math.floor(place * video.length / count) for place in range(count)])
    return _by_clock(video, count, 1 / rate, duration - 1 / rate)


def _by_clock(video: Timing, count: int, gap: float, end: float) -> Sampled:
    """The first frame after each `gap` seconds, if that makes `count` of them. Otherwise they are spread evenly."""
    frame_time, numbers, due = 1 / video.known_fps(), [], 0.0
    for number in range(video.length):
        if number * frame_time >= due:
            numbers.append(number)
            if (due := due + gap) >= end:
                break
    if len(numbers) != count:
        numbers = _spread(numbers[-1] if len(numbers) < count else video.length - 1, count)
    return _in_pairs(numbers)


EXCLUSIVE = (evenly, qwen2, qwen3, internvl, perception)  # these go by num_frames or by fps, never both
