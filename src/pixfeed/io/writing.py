"""`write` and `encode`."""

import io
import os
import struct
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike, replacing
from pixfeed._util.names import SourceChannels
from pixfeed.io.convert import packed
from pixfeed.io.failures import Unreadable, codec
from pixfeed.io.opening import check_source_channels
from pixfeed.io.pixel_format import LAYOUTS

__all__ = ["encode", "write"]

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
    "PNG": ("compression",),
    "JPEG": ("quality",),
    "BMP": (),
    "WEBP": ("quality", "lossless"),
    "TIFF": ("compression",),
}


def write(
    path: PathLike,
    image: Array,
    *,
    container: str | None = None,
    quality: int | None = None,
    lossless: bool | None = None,
    compression: int | None = None,
    source_channels: SourceChannels = "RGB",
) -> None:
    """Save an image. An existing file is replaced whole or not at all.

    Args:
        path: Where to save it.
        image: (H, W), (H, W, C), (1, H, W, C), or (1, H, W) with W above 4. C is 1 (grey), 2 (grey and alpha),
            3 (RGB) or 4 (RGBA). All containers hold uint8; PNG also holds uint16, and TIFF also 32 bits and floats.
        container: "PNG", "JPEG", "BMP", "TIFF" or "WEBP". By default the extension of `path` says.
        quality: 1 to 100, for JPEG (default 95) and lossy WebP.
        lossless: For WebP, which is lossless unless a `quality` is given.
        compression: For PNG, 0 (none) to 9 (default 6). A TIFF is deflated unless this is 0.
        source_channels: "BGR" for an array in OpenCV's order.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, got {checks.shown(path)}")
    container = _container(os.fsdecode(path), container)
    save = _saver(image, container, quality, lossless, compression, source_channels)
    with replacing(path) as file:
        save(file)


def encode(
    image: Array,
    container: str,
    *,
    quality: int | None = None,
    lossless: bool | None = None,
    compression: int | None = None,
    source_channels: SourceChannels = "RGB",
) -> bytes:
    """The bytes that `write` would save in `container`: "PNG", "JPEG", "BMP", "TIFF" or "WEBP"."""
    file = io.BytesIO()
    _saver(image, _named_container(container), quality, lossless, compression, source_channels)(file)
    return file.getvalue()


def _saver(
    image: Array,
    container: str,
    quality: int | None,
    lossless: bool | None,
    compression: int | None,
    source_channels: SourceChannels,
) -> Callable[[BinaryIO], None]:
    """Checks the arguments, before any file is made."""
    pixels = _one_image(image)
    check_source_channels(source_channels)
    if source_channels == "BGR" and pixels.shape[2] > 2:
        pixels = pixels[:, :, [2, 1, 0, 3][: pixels.shape[2]]]
    _check_holds(container, pixels)
    for name, value in ("quality", quality), ("lossless", lossless), ("compression", compression):
        if value is not None and name not in _OPTIONS[container]:
            takers = " and ".join(each for each, names in _OPTIONS.items() if name in names)
            raise ValueError(f"{name} applies only to {takers}, not to {container}; got {checks.shown(value)}")
    lossless = quality is None if lossless is None else checks.flag("lossless", lossless)
    quality = 95 if quality is None else checks.integer("quality", quality, least=1, most=100)
    level = 6 if compression is None else checks.integer("compression", compression, least=0, most=9)

    pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
    if container == "TIFF":
        return lambda file: _write_tiff(file, pixels, level)
    if container == "PNG" and pixels.dtype == np.uint16:
        return lambda file: _write_deep_png(file, pixels, level)
    if container == "BMP" and pixels.shape[2] == 4:
        return lambda file: _write_bmp_with_alpha(file, pixels)
    settings: dict[str, dict[str, Any]] = {
        "PNG": {"compress_level": level},
        "JPEG": {"quality": quality},
        "WEBP": {"lossless": True, "exact": True} if lossless else {"quality": quality},
    }
    return lambda file: _write_with_pillow(file, pixels, container, settings.get(container, {}))


def _named_container(name: str) -> str:
    usual = EXTENSIONS.get(name.lower().removeprefix("."), name) if isinstance(name, str) else name
    return checks.choice("container", usual, _DTYPES)


def _container(path: str, asked: str | None) -> str:
    if asked is not None:
        return _named_container(asked)
    extension = os.path.basename(path).rpartition(".")[2].lower() if "." in os.path.basename(path) else ""
    if extension not in EXTENSIONS:
        raise ValueError(f"path must end in .{', .'.join(EXTENSIONS)}, or container= must be given; got {path!r}")
    return EXTENSIONS[extension]


def _one_image(image: Array) -> Array:
    pixels = checks.array("image", image)
    if pixels.ndim > 2 and len(pixels) == 1 and (pixels.ndim == 4 or pixels.shape[2] > 4):
        pixels = pixels[0]
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if pixels.ndim == 3 and pixels.shape[2] <= 4 and pixels.size:
        return pixels
    advice = ""
    if pixels.ndim == 3 and pixels.size and len(pixels) <= 4:
        advice = "; if it is (C, H, W), convert it with chw_to_hwc, or with pipe.restore if it is normalised"
    elif pixels.ndim > 2 and pixels.size:
        advice = "; if it is a batch, write one image at a time"
    raise ValueError(
        "image must have the shape (H, W), (H, W, C), (1, H, W, C) or (1, H, W), with 1 to 4 channels and no empty "
        f"side, got {checks.shown(image)}{advice}"
    )


def _check_holds(container: str, pixels: Array) -> None:
    height, width, channels = pixels.shape
    if pixels.dtype.name not in _DTYPES[container]:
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


def _write_with_pillow(file: BinaryIO, pixels: Array, container: str, settings: dict[str, Any]) -> None:
    from PIL import Image

    # Given a real file, Pillow writes to its descriptor and misses a write that a full disk cuts short.
    encoded = io.BytesIO()
    Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels).save(encoded, container, **settings)
    file.write(encoded.getbuffer())


def _write_bmp_with_alpha(file: BinaryIO, pixels: Array) -> None:
    """Pillow writes the old header, whose fourth channel readers ignore. Version 4 gives it a mask."""
    height, width, _ = pixels.shape
    header = struct.pack("<IiiHHII16x", 108, width, height, 1, 32, 3, pixels.nbytes)
    header += struct.pack("<4I4s48x", 0xFF0000, 0xFF00, 0xFF, 0xFF000000, b"BGRs")
    start = 14 + len(header)
    file.write(struct.pack("<2sI4xI", b"BM", start + pixels.nbytes, start) + header)
    file.write(packed(pixels[::-1], [2, 1, 0, 3]).data)


def _write_deep_png(file: BinaryIO, pixels: Array, level: int) -> None:
    """Pillow writes 16 bits for grey only, and the container is simple enough not to need an extra."""
    from pixfeed.io.containers.png import SIGNATURE, chunk

    height, width, channels = pixels.shape
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    file.write(SIGNATURE + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 16, colour_type, 0, 0, 0)))
    deflater = zlib.compressobj(level)
    above = np.zeros(width * channels * 2, np.uint8)
    for samples in pixels:
        row = samples.astype(">u2").view(np.uint8).ravel()
        if deflated := deflater.compress(b"\2" + (row - above).tobytes()):  # filter 2: the difference from above
            file.write(chunk(b"IDAT", deflated))
        above = row
    file.write(chunk(b"IDAT", deflater.flush()) + chunk(b"IEND", b""))


def _write_tiff(file: BinaryIO, pixels: Array, level: int) -> None:
    channels = pixels.shape[2]
    if pixels.dtype == np.uint8 or (channels == 1 and pixels.dtype.name in ("uint16", "int32", "float32")):
        _write_with_pillow(file, pixels, "TIFF", {"compression": "tiff_adobe_deflate"} if level else {})
        return
    try:
        with codec("tifffile", f"writing {pixels.dtype} {LAYOUTS[channels]} as TIFF") as tifffile:
            tifffile.imwrite(
                file,
                pixels[:, :, 0] if channels == 1 else pixels,
                photometric="rgb" if channels > 2 else "minisblack",
                planarconfig="contig" if channels > 1 else None,
                extrasamples=None if channels % 2 else ["unassalpha"],
                compression="zlib" if level else None,
                metadata=None,
            )
    except Unreadable as error:
        raise ImportError(str(error)) from None
