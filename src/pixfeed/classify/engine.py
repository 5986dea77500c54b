"""The interface between a classifier and whatever runs its model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pixfeed._util.checks import Array
from pixfeed._util.names import Layout


@dataclass(frozen=True)
class InputForm:
    """The tensor that a model takes. None stands for what the model leaves open."""

    dtype: str
    layout: Layout | None = None
    channels: int | None = None
    height: int | None = None
    width: int | None = None
    batch: int | None = None


class Engine(Protocol):
    """Runs one model. Safe to call from several threads."""

    runtime: str  # in words, for people
    input: InputForm
    classes: int | None  # None where only a run can tell
    accelerated: bool

    def run(self, images: Array) -> Array:
        """The model's output for a contiguous batch, which is read in place."""


class UnloadableError(ValueError):
    """The model's file is damaged, or not a model."""


def not_a_classifier(name: str, reason: str) -> ValueError:
    return ValueError(f"{name} is not a single-image classifier: {reason}")


def shape_text(shape: Sequence[object]) -> str:
    return "(" + ", ".join("?" if side is None else str(side) for side in shape) + ")"


def summary(error: BaseException) -> str:
    """Another library's error, on one line."""
    return " ".join(str(error).split())[:400] or type(error).__name__
