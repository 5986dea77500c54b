"""The array that is drawn on. Only the pixels under a shape pass through Pillow."""

import numpy as np
from PIL import Image

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.draw.arguments import Box, Point
from pixfeed.draw.colors import Rgba

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def checked_image(name: str, image: Array) -> Array:
    """A (height, width, channels) view of grey or colour pixels, with or without alpha."""
    pixels = checks.image(name, image, is_layout_known=True)
    if pixels.shape[2] not in MODES:
        raise ValueError(
            f"{name} must be (height, width, channels) with 1 to 4 channels, got {checks.shown(image)}; "
            "pipe.restore(tensor) turns a model's input into an image"
        )
    return pixels


def to_pillow(pixels: Array) -> Image.Image:
    return Image.fromarray(np.ascontiguousarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels))


class Canvas:
    """`picture` is what the caller gets back: the image itself if `inplace`, otherwise a copy."""

    def __init__(self, image: Array, inplace: bool, *, grey_to_color: bool = False) -> None:
        pixels = checked_image("image", image)
        if pixels.dtype != np.uint8:
            raise TypeError(
                f"image must be uint8, got {checks.shown(image)}; "
                "pipe.restore(tensor) turns a model's input into an image"
            )
        if checks.flag("inplace", inplace):
            if not image.flags.writeable:
                raise ValueError("inplace=True needs a writable image, got a read-only array")
            self.picture = image
        elif grey_to_color and pixels.shape[2] < 3:
            self.picture = pixels.take([0, 0, 0, 1][: pixels.shape[2] + 2], axis=2)
        else:
            self.picture = np.array(image, order="C")
        self._pixels = np.atleast_3d(self.picture)
        self.height: int = pixels.shape[0]
        self.width: int = pixels.shape[1]
        self._mode = MODES[self._pixels.shape[2]]

    def visible(self, box: Box) -> Box | None:
        """The part of `box` that is inside the image, if any."""
        x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], self.width), min(box[3], self.height)
        return (x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None

    def fill(self, box: Box, color: Rgba) -> None:
        if not (part := self.visible(box)):
            return
        x1, y1, x2, y2 = part
        if color[3] == 255:
            self._pixels[y1:y2, x1:x2] = np.asarray(Image.new("RGBA", (1, 1), color).convert(self._mode))
        else:
            self.paint(Image.new("L", (x2 - x1, y2 - y1), color[3]), (x1, y1), color)

    def paint(self, opacity: Image.Image, corner: Point, color: Rgba) -> None:
        """Lay `color` over the image through a mask, which lies inside the image and stands in for its alpha."""
        x, y = corner
        region = self._pixels[y : y + opacity.height, x : x + opacity.width]
        layer = Image.new("RGBA", opacity.size, color)
        layer.putalpha(opacity)
        blended = Image.alpha_composite(to_pillow(region).convert("RGBA"), layer)
        region[:] = np.asarray(blended.convert(self._mode)).reshape(region.shape)
