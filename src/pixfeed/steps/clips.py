"""First steps that choose a clip's frames from a video. A video that is too short repeats its last frame."""

from collections.abc import Sequence

import numpy as np

from pixfeed.steps.base import Step
from pixfeed.steps.fields import Side


class ClipStep(Step):
    _role = "clip"
    frames: Side

    def _choose(self, count: int, draw: int) -> Sequence[int]:
        """The numbers of the frames to take out of `count`. `draw` is a uniform 64-bit word."""
        raise NotImplementedError


class _StridedClip(ClipStep, kw_only=True):
    stride: Side = 1

    def _choose(self, count: int, draw: int) -> Sequence[int]:
        spare = max(count - 1 - (self.frames - 1) * self.stride, 0)
        start = draw * (spare + 1) >> 64 if self._is_random else spare // 2
        return [min(start + place * self.stride, count - 1) for place in range(self.frames)]


class RandomClip(_StridedClip):
    """`frames` frames, `stride` apart, from a uniformly random start. A first step.

    A video that is too short starts at its first frame and repeats its last.
    """

    _is_random = True


class CenterClip(_StridedClip):
    """`frames` frames, `stride` apart, around the middle of a video. A first step.

    A video that is too short starts at its first frame and repeats its last.
    """


class UniformClip(ClipStep):
    """`frames` frames spread evenly from a video's first to its last. A first step.

    They are those of torchvision's UniformTemporalSubsample. A video that is too short repeats frames evenly.
    """

    def _choose(self, count: int, draw: int) -> Sequence[int]:
        # As torch.linspace does: from both ends, in float32, rounding once.
        step, places = float(np.float32(count - 1) / np.float32(max(self.frames - 1, 1))), np.arange(self.frames)
        exact = np.where(places < max(self.frames // 2, 1), step * places, count - 1 - step * places[::-1])
        return [min(int(place), count - 1) for place in exact.astype(np.float32)]
