"""`read`. A regular file with the default options goes straight to its decoder, and imports nothing else."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, cast

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import small_file
from pixfeed._util.names import Background, Layout, SourceChannels, Truncated
from pixfeed.io.native import FORMS, WHITE, decode_native, open_native

if TYPE_CHECKING:
    from pixfeed.io.sources.source import SourceLike

_MODES = ("RGB", "BGR", "RGBA", "L", "native", "index")
_AUTO, _RAISE = "auto", "raise"  # compared by identity, which an array given in their place cannot upset


def read(
    source: "SourceLike",
    mode: Literal["RGB", "BGR", "RGBA", "L", "native", "index"] = "RGB",
    *,
    orient: bool = True,
    background: Background = "auto",
    truncated: Truncated = "raise",
    max_pixels: int = checks.MAX_PIXELS,
    containers: Iterable[str] | None = None,
    source_channels: SourceChannels = "RGB",
    value_range: tuple[float, float] | None = None,
    color: Literal["srgb"] | None = None,
    page: int | None = None,
    source_layout: Layout = "HWC",
) -> Array:
    """An image as a new (height, width, channels) array. An animation gives its first frame.

    Args:
        source: A path, encoded bytes, a binary file object, an array or CPU tensor, a Pillow image, a data URL, or
            Hugging Face's {"bytes", "path"}.
        mode: "RGB", "BGR", "RGBA" or "L" (grey) give uint8: deeper integers keep their 8 highest bits, and floats
            go from 0..1 to 0..255. "native" gives every stored band, and "index" a palette image's indices.
        orient: Apply the EXIF orientation of an encoded source.
        background: A grey level or an RGB colour to composite transparent pixels over. "auto" is white, but keeps
            alpha in the modes that have it. None drops alpha, as Pillow does, or in mode "RGBA" keeps it.
        truncated: "pad" returns what there is of a file that is cut short, instead of raising.
        max_pixels: A larger image raises LimitError before it is decoded.
        containers: The containers to accept, such as ("JPEG", "PNG"). None accepts all.
        source_channels: "BGR" for an array in OpenCV's order.
        value_range: The stored values (low, high) that become 0 and 255, for data that does not fill its type's range.
        color: "srgb" applies the embedded colour profile, if there is one.
        page: Which picture of a TIFF to read, from 0. A file with several of full size needs it.
        source_layout: "CHW" for an array or tensor with its channels first.

    Raises:
        DecodeError: The file is missing, damaged or not an image.
        ValueError: The picture would be lost or incomplete without `background`, `value_range` or `page`.
    """
    # Checking the options would take longer than decoding a small file.
    is_usual = (
        orient is True
        and background is _AUTO
        and truncated is _RAISE
        and max_pixels is checks.MAX_PIXELS
        and (containers is None and value_range is None and color is None and page is None)
        and (source_channels, source_layout) == ("RGB", "HWC")
    )
    checks.choice("mode", mode, _MODES)
    data = small_file(source) if is_usual and isinstance(source, str | os.PathLike) else source
    if is_usual and type(data) is bytes and mode in FORMS and (pixels := _read_upright(data, mode)) is not None:
        return pixels

    from pixfeed.io import options, reading
    from pixfeed.io.sources.source import Source, source_name

    if data is not None and data is not source:
        source = Source(data, source_name(source))
    given = orient, background, truncated, max_pixels, cast(Any, containers), value_range, color, page
    checked = reading.DEFAULTS if is_usual else options.ReadOptions(*given)
    return reading.read_as(source, mode, checked, source_channels, source_layout)


def _read_upright(data: bytes, mode: str) -> Array | None:
    """None unless the file is regular. The general route looks at a deep one's values, and names any fault."""
    if file := open_native(data):
        is_plain = file.orientation and not file.deep and file.height * file.width <= checks.MAX_PIXELS
        pixels = decode_native(file, FORMS[mode], 1, WHITE) if is_plain else None
        if pixels is None or file.orientation == 1:
            return pixels
        from pixfeed.io.pixels.convert import packed, upright

        return packed(upright(pixels, file.orientation))
    if data[8:15] == b"WEBPVP8" and data.startswith(b"RIFF"):
        import pixfeed.io.containers.webp as webp

        return webp.read_upright(data, mode)
    return None
