"""The steps that make one picture of several samples, and the rest of YOLO's training recipe."""

from dataclasses import KW_ONLY
from typing import Annotated

from pixfeed.steps.augment.base import Augmentation
from pixfeed.steps.fields import ByteFill, Range, Share, Side, Sides, factors, integer, number
from pixfeed.steps.fixed import Resizing


class Mosaic(Resizing):
    """A first step: four samples, with long sides of `size`, meet at a random point of a canvas twice that size.

    A loader draws the other three; `pipe.transform` takes lists of four. With probability 1 - `p` the sample lies
    alone in the middle of the canvas. `grid=True` is DEIM's: the short sides become `size`, each picture lies in the
    corner of one of four equal cells, and a sample that is alone stays as it is.
    """

    _is_random = True
    _role = "mosaic"
    size: Side
    _: KW_ONLY
    p: Share = 1.0
    fill: ByteFill = 114
    grid: bool = False


class DetectionMixUp(Augmentation, kw_only=True):
    """With probability `p`, put another sample through the steps before this one, blend the two, and keep all objects.

    The shares come from Beta(`alpha`, `alpha`). The sample itself has the larger, and gives the class map.
    """

    _role = "blend"
    p: Share = 1.0
    alpha: Annotated[int, integer(1, 1000)] = 32


class YOLOAffine(Augmentation):
    """YOLO's random warp: scale the picture about its centre, and put that near the centre of an output of `size`.

    `scale` is a range, or one number for 1 - scale to 1 + scale. The others reach either way: `translate` as a share of
    `size`, and `degrees` and `shear` in degrees. An object is dropped if its box has a side of 2 pixels or less, is 100
    times as long as wide, or shows no more than `min_visibility` of its area.
    """

    _takes_bands = True
    size: Sides
    _: KW_ONLY
    scale: Annotated[float | Range, factors(1)] = 0.5
    translate: Share = 0.1
    degrees: Annotated[float, number(0, 180)] = 0.0
    shear: Annotated[float, number(0, 40)] = 0.0
    perspective: Annotated[float, number(0, 0.01)] = 0.0
    fill: ByteFill = 114
    min_visibility: Share = 0.1


class RandomHSV(Augmentation, kw_only=True):
    """YOLO's colour gains, in OpenCV's 8-bit HSV.

    Hue turns by up to `hue` of a full turn either way. Saturation and value are multiplied by 1 plus or minus up to
    `saturation` and `value`.
    """

    hue: Share = 0.015
    saturation: Share = 0.7
    value: Share = 0.4
