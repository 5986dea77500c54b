"""`write` and `encode`."""

import io
import os
import struct
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike, replacing
from pixfeed._util.names import Layout, SourceChannels
from pixfeed._util.tensors import as_array, widened
from pixfeed.io.containers.png_writer import png_chunks
from pixfeed.io.failures import Unreadable, codec
from pixfeed.io.opening import check_source_channels
from pixfeed.io.pixels.convert import packed
from pixfeed.io.pixels.pixel_format import LAYOUTS
from pixfeed.io.quick_read import read
from pixfeed.io.sources.source import Tensor, is_picture

if TYPE_CHECKING:
    from PIL import Image

__all__ = ["encode", "write"]

Writable: TypeAlias = Union[Array, Tensor, "Image.Image"]

EXTENSIONS = {"png": "PNG", "jpg": "JPEG", "jpeg": "JPEG", "bmp": "BMP", "tif": "TIFF", "tiff": "TIFF", "webp": "WEBP"}
_DTYPES = {
    "PNG": ("uint8", "uint16"),
    "JPEG": ("uint8",),
    "BMP": ("uint8",),
    "WEBP": ("uint8",),
    "TIFF": ("uint8", "uint16", "uint32", "int16", "int32", "float32", "float64"),
}
_LONGEST_SIDES = {"JPEG": 65500, "WEBP": 16383}
_OPTIONS = {
    "PNG": ("compression", "palette"),
    "JPEG": ("quality",),
    "BMP": (),
    "WEBP": ("quality", "lossless"),
    "TIFF": ("compression",),
}


def write(
    path: PathLike,
    image: Writable,
    *,
    container: str | None = None,
    quality: int | None = None,
    lossless: bool | None = None,
    compression: int | None = None,
    palette: ArrayLike | None = None,
    source_channels: SourceChannels = "RGB",
    source_layout: Layout = "HWC",
) -> None:
    """Save an image. An existing file is replaced whole or not at all.

    Args:
        path: Where to save it.
        image: A Pillow image, or an array or CPU tensor of (H, W), (H, W, C), (1, H, W, C), or (1, H, W) with W above
            4. C is 1 (grey), 2 (grey and alpha), 3 (RGB) or 4 (RGBA). All containers hold uint8; PNG also holds
            uint16, and TIFF also 32 bits and floats. A mask may be bool, or of any integer type whose values fit.
        container: "PNG", "JPEG", "BMP", "TIFF" or "WEBP". By default the extension of `path` says.
        quality: 1 to 100, for JPEG (default 95) and lossy WebP.
        lossless: For WebP, which is lossless unless a `quality` is given.
        compression: For PNG, 0 (none) to 9. The default is fast; 6 and above give smaller files, many times slower.
            A TIFF is deflated unless this is 0.
        palette: For PNG, up to 256 colours as (r, g, b) or (r, g, b, a). The image then holds their indices.
        source_channels: "BGR" for an array in OpenCV's order.
        source_layout: "CHW" for an array or tensor with its channels first.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, got {checks.shown(path)}")
    data = encode(
        image,
        _container_of(os.fsdecode(path)) if container is None else container,
        quality=quality,
        lossless=lossless,
        compression=compression,
        palette=palette,
        source_channels=source_channels,
        source_layout=source_layout,
    )
    with replacing(path) as file:
        file.write(data)


def encode(
    image: Writable,
    container: str,
    *,
    quality: int | None = None,
    lossless: bool | None = None,
    compression: int | None = None,
    palette: ArrayLike | None = None,
    source_channels: SourceChannels = "RGB",
    source_layout: Layout = "HWC",
) -> bytes:
    """The bytes that `write` would save in `container`: "PNG", "JPEG", "BMP", "TIFF" or "WEBP"."""
    usual = EXTENSIONS.get(container.lower().removeprefix("."), container) if isinstance(container, str) else container
    container = checks.choice("container", usual, _DTYPES)
    check_source_channels(source_channels)
    is_chw = checks.choice("source_layout", source_layout, ("HWC", "CHW")) == "CHW"
    if is_picture(image):
        pixels, palette = _from_pillow(image, palette, container)
    else:
        pixels = _one_image(image, is_chw)
        if source_channels == "BGR" and pixels.shape[2] > 2:
            pixels = packed(pixels, [2, 1, 0, 3][: pixels.shape[2]])  # type: ignore[arg-type]
    for name, value in ("quality", quality), ("lossless", lossless), ("compression", compression), ("palette", palette):
        if value is not None and name not in _OPTIONS[container]:
            takers = " and ".join(each for each, names in _OPTIONS.items() if name in names)
            raise ValueError(f"{name} applies only to {takers}, not to {container}; got {checks.shown(value)}")
    lossless = quality is None if lossless is None else checks.flag("lossless", lossless)
    quality = 95 if quality is None else checks.integer("quality", quality, least=1, most=100)
    level = None if compression is None else checks.integer("compression", compression, least=0, most=9)
    colours = None if palette is None else _palette_for(pixels, palette)
    pixels = _narrowed(pixels, container) if colours is None else pixels.astype(np.uint8, copy=False)
    _check_holds(container, pixels)

    if not pixels.flags.c_contiguous:
        pixels = packed(pixels)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if container == "TIFF":
        return _tiff(pixels, level != 0)
    if container == "PNG":
        return b"".join(png_chunks(pixels, colours, level))
    if container == "BMP" and pixels.shape[2] == 4:
        return _bmp_with_alpha(pixels)
    if container == "WEBP" and lossless:
        return _by_pillow(pixels, container, lossless=True, exact=True)
    return _by_pillow(pixels, container, quality=quality)


def _container_of(path: str) -> str:
    extension = os.path.basename(path).rpartition(".")[2].lower() if "." in os.path.basename(path) else ""
    if extension not in EXTENSIONS:
        raise ValueError(f"path must end in .{', .'.join(EXTENSIONS)}, or container= must be given; got {path!r}")
    return EXTENSIONS[extension]


def _from_pillow(picture: Any, palette: ArrayLike | None, container: str) -> tuple[Array, ArrayLike | None]:
    """Its samples, and any palette. What the container has no place for becomes RGB."""
    if picture.mode == "P" and container == "PNG":
        indices = read(picture, "index")
        if palette is None:
            # Pillow knows the several places where it may keep the palette's alphas.
            every_index = picture.resize((256, 1))
            every_index.frombytes(bytes(range(256)))
            count = max(len(picture.getpalette() or ()) // 3, int(indices.max()) + 1)
            palette = np.asarray(every_index.convert("RGBA"))[0, :count]
        return indices, palette
    if picture.mode in ("CMYK", "YCbCr", "LAB"):
        return read(picture), palette
    samples = read(picture, "native")
    return samples != 0 if picture.mode == "1" and samples.shape[2] == 1 else samples, palette


def _palette_for(indices: Array, palette: ArrayLike) -> Array:
    """As RGBA."""
    colours = checks.numbers("palette", palette)
    is_table = colours.ndim == 2 and 0 < len(colours) <= 256 and colours.shape[1] in (3, 4)
    if not is_table or not np.isin(colours, range(256)).all():
        raise ValueError(
            "palette must be 1 to 256 colours, each (r, g, b) or (r, g, b, a) in whole numbers from 0 to 255; "
            f"got {checks.shown(palette)}"
        )
    if indices.shape[2] != 1 or indices.dtype.kind not in "biu":
        raise ValueError(f"with a palette, image must be one channel of integers, got {checks.shown(indices)}")
    if (low := int(indices.min())) < 0 or (high := int(indices.max())) >= len(colours):
        raise ValueError(f"palette has {len(colours)} colours, but image holds the index {low if low < 0 else high}")
    return np.pad(colours, ((0, 0), (0, 4 - colours.shape[1])), constant_values=255).astype(np.uint8)


def _narrowed(pixels: Array, container: str) -> Array:
    """A mask in a dtype that the container holds, with the same values. uint16 is brightness, so it stays."""
    if pixels.dtype == bool and pixels.shape[2] == 1:
        return pixels if container == "PNG" else pixels * np.uint8(255)
    if pixels.dtype.kind not in "iu" or pixels.dtype.name in (*_DTYPES[container], "uint16"):
        return pixels
    low, high = int(pixels.min()), int(pixels.max())
    for dtype in _DTYPES[container]:
        if "int" in dtype and np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return pixels.astype(dtype)
    advice = "" if container == "TIFF" else "; TIFF holds any of up to 32 bits"
    raise ValueError(f"image has values from {low} to {high}, which {container} cannot hold{advice}")


def _one_image(image: Writable, is_chw: bool) -> Array:
    pixels = widened(checks.array("image", as_array("image", image)))
    if is_chw and pixels.ndim > 2:
        pixels = np.moveaxis(pixels, -3, -1)
    if pixels.ndim > 2 and len(pixels) == 1 and (pixels.ndim == 4 or (pixels.shape[2] > 4 and not is_chw)):
        pixels = pixels[0]
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if pixels.ndim == 3 and pixels.shape[2] <= 4 and pixels.size:
        return pixels
    advice = ""
    if pixels.ndim == 3 and pixels.size and len(pixels) <= 4 and not is_chw:
        advice = "; if it is (C, H, W), pass source_layout='CHW' or use chw_to_hwc, or pipe.restore if it is normalised"
    elif pixels.ndim > 2 and pixels.size:
        advice = "; if it is a batch, write one image at a time"
    raise ValueError(
        "image must have the shape (H, W), (H, W, C), (1, H, W, C) or (1, H, W), with 1 to 4 channels and no empty "
        f"side, got {checks.shown(image)}{advice}"
    )


def _check_holds(container: str, pixels: Array) -> None:
    height, width, channels = pixels.shape
    if pixels.dtype.name not in _DTYPES[container] and (pixels.dtype.kind, channels) != ("b", 1):
        holders = [each for each, dtypes in _DTYPES.items() if pixels.dtype.name in dtypes]
        advice = f"write it as {' or '.join(holders)}, or " if holders else ""
        raise ValueError(
            f"image must be {' or '.join(_DTYPES[container])} for {container}, got {checks.shown(pixels)}; "
            f"{advice}scale it to 0..255 and convert it with astype(numpy.uint8)"
        )
    if (container, channels) in (("JPEG", 2), ("JPEG", 4), ("BMP", 2)):
        raise ValueError(
            f"image must not be {'grey' if channels == 2 else 'RGB'} with alpha, which {container} cannot hold, "
            f"got {checks.shown(pixels)}; "
            "write it as PNG, or drop the alpha with image[..., :-1]"
        )
    longest = _LONGEST_SIDES.get(container, checks.MAX_SIDE)
    if max(height, width) > longest:
        raise ValueError(
            f"image must be at most {longest} pixels on a side for {container}, got {checks.shown(pixels)}; "
            "write it as PNG, or resize it"
        )


def _by_pillow(pixels: Array, container: str, **settings: Any) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels).save(file, container, **settings)
    return file.getvalue()


def _bmp_with_alpha(pixels: Array) -> bytes:
    """Pillow writes the old header, whose fourth channel readers ignore. Version 4 gives it a mask."""
    height, width, _ = pixels.shape
    header = struct.pack("<IiiHHII16x", 108, width, height, 1, 32, 3, pixels.nbytes)
    header += struct.pack("<4I4s48x", 0xFF0000, 0xFF00, 0xFF, 0xFF000000, b"BGRs")
    start = 14 + len(header)
    header = struct.pack("<2sI4xI", b"BM", start + pixels.nbytes, start) + header
    return header + packed(pixels[::-1], [2, 1, 0, 3]).data


def _tiff(pixels: Array, deflates: bool) -> bytes:
    channels = pixels.shape[2]
    if pixels.dtype == np.uint8 or (channels == 1 and pixels.dtype.name in ("uint16", "int32", "float32")):
        return _by_pillow(pixels, "TIFF", compression="tiff_adobe_deflate" if deflates else "raw")
    try:
        with codec("tifffile", f"writing {pixels.dtype} {LAYOUTS[channels]} as TIFF") as tifffile:
            tifffile.imwrite(
                file := io.BytesIO(),
                pixels[:, :, 0] if channels == 1 else pixels,
                photometric="rgb" if channels > 2 else "minisblack",
                planarconfig="contig" if channels > 1 else None,
                extrasamples=None if channels % 2 else ["unassalpha"],
                compression="zlib" if deflates else None,
                metadata=None,
            )
    except Unreadable as error:
        raise ImportError(str(error)) from None
    return file.getvalue()
