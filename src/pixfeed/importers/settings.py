"""What the importers share."""

from typing import Any

from pixfeed._util import checks
from pixfeed._util.configs import PILLOW_FILTERS, crop_share, refuse_unknown, section
from pixfeed._util.configs import Values as Settings
from pixfeed._util.names import Arithmetic
from pixfeed.steps.fixed import Normalize

__all__ = ["PILLOW_FILTERS", "Settings", "crop_share", "refuse_unknown", "section", "unit_normalize"]


def unit_normalize(mean: Any, std: Any, arithmetic: Arithmetic | None = None) -> Normalize:
    """Statistics that apply on the 0..1 scale, even where a mean above 1 makes them look as if they did not."""
    scale = 1 / 255 if max(checks.per_channel("mean", mean)) > 1 else None
    return Normalize(mean, std, scale=scale, arithmetic=arithmetic)
