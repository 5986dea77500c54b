"""Aspect ratio buckets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, Self

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.steps.fixed import Resizing

MAX_BUCKETS = 4096


def _sizes(name: str, value: Any) -> tuple[Size, ...]:
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else []
    if not 0 < len(given) <= MAX_BUCKETS or any(map(checks.is_scalar, given)):
        raise ValueError(f"{name} must list 1 to {MAX_BUCKETS} of (height, width), got {checks.shown(value)}")
    return tuple(checks.size(name, each) for each in given)


class Buckets(Resizing):
    """Resize to cover the one of `sizes` that is nearest in shape, and crop to it: at "random", or in the "center".

    Each size is (height, width). Nearest is by the logarithm of the aspect ratio, and among sizes of one shape by that
    of the area. A loader fills each batch from one bucket.
    """

    sizes: Annotated[Sequence[Size], _sizes]
    _: KW_ONLY
    crop: Literal["random", "center"] = "random"

    @property
    def _is_random(self) -> bool:  # type: ignore[override]
        return self.crop == "random"

    @classmethod
    def around(cls, side: int, *, step: int = 64, max_ratio: float = 2, **options: Any) -> Self:
        """The largest sizes within the area of a square of `side`, whose sides are multiples of `step`.

        The long side is at most `max_ratio` times the short one. `options` are those of the class.
        """
        side = checks.side("side", side)
        step = checks.integer("step", step, least=math.ceil(2 * side / MAX_BUCKETS), most=side)
        if (ratio := checks.number("max_ratio", max_ratio)) < 1:
            raise ValueError(f"max_ratio must be at least 1, got {max_ratio}")
        sizes = {(side // step * step,) * 2}
        for short in range(step, side + 1, step):
            long = int(min(side * side // short, ratio * short)) // step * step
            if (short + step) * long > side * side:  # or a larger size has the same long side
                sizes |= {(short, long), (long, short)}
        return cls(sorted(sizes), **options)
