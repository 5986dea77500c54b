"""The image processors of transformers that are understood, by their names without "ImageProcessor"."""

from pixfeed.processors.families.patches import PATCHES
from pixfeed.processors.families.plain_table import PLAIN
from pixfeed.processors.families.tile_table import TILES
from pixfeed.processors.families.video_table import VIDEOS

__all__ = ["FAMILIES", "VIDEOS"]

FAMILIES = PLAIN | PATCHES | TILES
