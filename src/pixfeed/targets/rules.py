"""A pipeline's options that concern targets."""

from typing import Any, NamedTuple

from pixfeed._core import Sampling
from pixfeed._util import checks

MASK_NEAREST = {None: None, "torch": Sampling.torch_nearest, "torch-exact": Sampling.torch_nearest_exact}


class TargetRules(NamedTuple):
    """None is unstated."""

    mask_fill: int | None = None
    mask_nearest: str | None = None
    orient: bool | None = None

    @classmethod
    def checked(cls, mask_fill: Any, mask_nearest: Any, orient: Any) -> "TargetRules":
        return cls(
            None if mask_fill is None else checks.integer("mask_fill", mask_fill, least=-(2**31), most=2**31 - 1),
            checks.choice("mask_nearest", mask_nearest, MASK_NEAREST),
            None if orient is None else checks.flag("orient", orient),
        )
