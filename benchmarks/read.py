"""`read` against OpenCV, Pillow and torchcodec, from encoded bytes to an upright RGB array, by container."""

import functools
import io
from collections.abc import Callable

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from torchcodec.decoders import decode_image

import pixfeed as pf
from benchmarks.harness import arguments, best_times, jpeg_paths, machine, print_table

SIZES = (500, 375), (2000, 1500)
FOR_TORCHCODEC = ("JPEG", "PNG", "WEBP", "GIF")


def with_pillow(data: bytes) -> np.ndarray:
    picture = Image.open(io.BytesIO(data))
    ImageOps.exif_transpose(picture, in_place=True)
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def contenders_for(data: bytes, container: str) -> dict[str, Callable[[], object]]:
    """Each gets the bytes in the form that it takes without a copy."""
    array = np.frombuffer(data, np.uint8).copy()
    contenders: dict[str, Callable[[], object]] = {
        "pixfeed": functools.partial(pf.read, data),
        "OpenCV": functools.partial(cv2.imdecode, array, cv2.IMREAD_COLOR_RGB),
        "Pillow": functools.partial(with_pillow, data),
    }
    if container in FOR_TORCHCODEC:
        contenders["torchcodec"] = functools.partial(decode_image, torch.from_numpy(array))
    return contenders


def main() -> None:
    options = arguments(__doc__).parse_args()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    sideways = Image.Exif()
    sideways[274] = 6
    kinds = {
        "JPEG": ("JPEG", {"quality": 90}),
        "JPEG, orientation 6": ("JPEG", {"quality": 90, "exif": sideways}),
        "JPEG, progressive": ("JPEG", {"quality": 90, "progressive": True}),
        "PNG": ("PNG", {}),
        "WebP": ("WEBP", {}),
        "WebP, lossless": ("WEBP", {"lossless": True, "method": 0}),
        "GIF": ("GIF", {}),
        "BMP": ("BMP", {}),
        "TIFF": ("TIFF", {}),
        "TIFF, LZW": ("TIFF", {"compression": "tiff_lzw"}),
    }
    peers = "OpenCV", "Pillow", "torchcodec"
    for width, height in SIZES:
        photo, rows = Image.open(jpeg_paths(options.photos)[0]).convert("RGB").resize((width, height)), []
        for name, (container, settings) in kinds.items():
            photo.save(buffer := io.BytesIO(), container, **settings)
            data = buffer.getvalue()
            times = best_times(contenders_for(data, container), options.rounds, repeat=5 if width < 1000 else 1)
            ours, difference = times["pixfeed"], np.abs(pf.read(data) - with_pillow(data).astype(int)).max()
            cells = [f"{times[peer] * 1e3:.3g} ({times[peer] / ours:.2f}x)" if peer in times else "" for peer in peers]
            rows.append([name, f"{ours * 1e3:.3g}", *cells, difference])
        header = ["file", "pixfeed", *peers, "largest difference from Pillow"]
        print_table(f"One {width}x{height} photo, ms on one thread. {machine()}", header, rows)


if __name__ == "__main__":
    main()
