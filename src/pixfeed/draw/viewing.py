"""Any source as 8-bit RGB for people to look at."""

import numpy as np
from PIL import Image

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import SourceChannels
from pixfeed.draw.canvas import checked_image, to_pillow
from pixfeed.draw.colors import Rgba
from pixfeed.io import read
from pixfeed.io.failures import MissingOptionError
from pixfeed.io.opening import check_source_channels
from pixfeed.io.pixels.convert import composited, to_grey
from pixfeed.io.sources.source import SourceLike, resolve


def viewable(name: str, source: SourceLike, background: Rgba, source_channels: SourceChannels) -> Image.Image:
    """The source as an RGB picture, with `background` behind what is transparent."""
    check_source_channels(source_channels)
    source = resolve(source)
    if not isinstance(source.content, np.ndarray):
        rgba = read(source, "RGBA")
        try:
            return to_pillow(read(rgba, background=background[:3]))
        except MissingOptionError:  # ink of the background's own colour
            return to_pillow(read(rgba, background=0 if sum(background[:3]) > 382 else 255))
    pixels = _to_bytes(name, checked_image(name, source.content))
    channels = pixels.shape[2]
    if source_channels == "BGR" and channels > 2:
        pixels = pixels[:, :, [2, 1, 0, 3][:channels]]
    picture = to_pillow(pixels)
    if channels in (2, 4):
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, background[:3]), picture.convert("RGBA"))
    return picture.convert("RGB")


def over_contrast(rgba: Array, paper: int) -> Array:
    """RGB, over black or white `paper`; or over the other, if what can be seen would vanish on it."""
    alpha = rgba[:, :, 3]
    if alpha.min() == 255:
        return read(rgba)
    weight = alpha.sum(dtype=np.int64)
    level = (to_grey(rgba[:, :, :3])[:, :, 0] * alpha.astype(np.uint16)).sum(dtype=np.int64) / max(1, weight)
    paper = 255 - paper if weight and abs(level - paper) < 64 else paper
    return composited(rgba, (paper, paper, paper))


def fitted(size: Size, room: tuple[float, float]) -> Size:
    """`size` scaled, up or down, until it just fits in `room`."""
    scale = min(room[0] / size[0], room[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def scaled(picture: Image.Image, size: Size) -> Image.Image:
    """Much enlarged pixels stay square, so that small inputs are seen as they are."""
    height, width = size
    growth = height / picture.height, width / picture.width
    blocky = min(growth) >= 1 and max(growth) >= 2
    method = Image.Resampling.NEAREST if blocky else Image.Resampling.HAMMING
    return picture.resize((width, height), method, reducing_gap=3)


def _to_bytes(name: str, pixels: Array) -> Array:
    """uint16 is scaled, and other values within 0..1 too. The rest are stretched from least to greatest."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got {checks.shown(pixels)}")
    values = pixels.astype(np.float64)
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        low, high = 0, 65535
    elif low >= 0 and high <= 1:
        low, high = 0, 1
    elif low == high:
        low, high = 0, 255
    values = np.nan_to_num(values, nan=low).clip(low, high)
    return np.asarray(np.rint((values - low) / (high - low) * 255), np.uint8)
