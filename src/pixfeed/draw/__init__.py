"""Drawing on NumPy images. Each function returns the picture; `inplace=True` draws on the input."""

from pixfeed.draw.detections import boxes
from pixfeed.draw.lettering import text
from pixfeed.draw.overlays import masks, points
from pixfeed.draw.shapes import line, rectangle
from pixfeed.draw.sheet import grid
from pixfeed.draw.terminal import ascii

__all__ = ["ascii", "boxes", "grid", "line", "masks", "points", "rectangle", "text"]
