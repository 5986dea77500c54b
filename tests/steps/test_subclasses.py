"""Users' subclasses of steps."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pytest

import pixfeed as pf
import pixfeed.albumentations as A
from tests.support import textured

IMAGE = textured(37, 52)
T = TypeVar("T")


class Squash(pf.Resize):
    def __init__(self, height, width):
        super().__init__((height, width), interpolation="bicubic")


@dataclass(frozen=True)
class Doubled(pf.CenterCrop):
    def __post_init__(self):
        object.__setattr__(self, "size", np.multiply(self.size, 2).tolist())
        super().__post_init__()


class FromBytes(pf.Normalize):
    def __init__(self, mean, std, **options):
        super().__init__(mean / 255, std / 255, **options)


class Sometimes(pf.RandomApply):
    def __init__(self, *steps):
        super().__init__(steps, p=0.9)


class Mirror(A.HorizontalFlip):
    def __init__(self):
        super().__init__(p=0.1)


@pytest.mark.parametrize(
    ("own", "plain"),
    [
        (Squash(9, 14), pf.Resize((9, 14), interpolation="bicubic")),
        (Doubled(5), pf.CenterCrop(10)),
        (FromBytes(128, 64), pf.Normalize(128 / 255, 64 / 255)),
        (Sometimes(Squash(9, 14)), pf.RandomApply([pf.Resize((9, 14), interpolation="bicubic")], p=0.9)),
        (A.OneOf([Mirror()], p=1), A.OneOf([A.HorizontalFlip(p=0.1)], p=1)),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_subclass_builds_its_settings_once(own, plain):
    for like in "pillow", "opencv":
        ours, expected = (pf.Pipeline([step]).replace(like=like)(IMAGE, seed=1) for step in (own, plain))
        np.testing.assert_array_equal(ours, expected)


def test_a_subclass_may_be_forced_to_apply():
    np.testing.assert_array_equal(Mirror()(image=IMAGE, force_apply=True)["image"], IMAGE[:, ::-1])


def test_other_bases_hear_of_a_subclass():
    registry = {}

    class Registered:
        def __init_subclass__(cls, name, **options):
            super().__init_subclass__(**options)
            registry[name] = cls

    class Tagged(pf.Flip, Registered, Generic[T], name="tagged"):
        pass

    assert registry == {"tagged": Tagged}
    assert Tagged[int]().direction == "horizontal"
