"""The image processors of transformers that are understood, by their names without "ImageProcessor"."""

from pixfeed.pipeline.processors.families.patches import PATCHES
from pixfeed.pipeline.processors.families.plain_table import PLAIN
from pixfeed.pipeline.processors.families.tile_table import TILES

FAMILIES = PLAIN | PATCHES | TILES
