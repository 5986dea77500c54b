"""How far each convention is from the library it imitates, and how far shrink_on_load moves values (0..255 scale).

Needs torchvision, OpenCV, TensorFlow, a C compiler and stb's headers.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode, functional, v2

import pixfeed as pf
from benchmarks import harness
from pixfeed.ops.conventions import CONVENTIONS

SIZES = [(224, 224), (97, 301), (640, 533)]
OPENCV_FLAGS = {"bilinear": "LINEAR", "bicubic": "CUBIC"}

Peer = Callable[[np.ndarray, tuple[int, int], str, bool], np.ndarray]


def torch_peer(resize: Callable[..., torch.Tensor]) -> Peer:
    def run(image: np.ndarray, size: tuple[int, int], name: str, antialias: bool) -> np.ndarray:
        tensor = torch.from_numpy(image).permute(2, 0, 1)
        return resize(tensor, list(size), InterpolationMode(name), antialias=antialias).permute(1, 2, 0).numpy()

    return run


def stb_peer(folder: str) -> Peer:
    command = f"cc -O2 -DNDEBUG -shared -fPIC -DSTB_IMAGE_RESIZE_IMPLEMENTATION -xc - -lm -o {folder}/stb.so"
    subprocess.run(command.split(), input=b"#include <stb/stb_image_resize.h>", check=True)
    resize = ctypes.CDLL(f"{folder}/stb.so").stbir_resize_uint8

    def run(image: np.ndarray, size: tuple[int, int], *_: object) -> np.ndarray:
        result = np.empty((*size, 3), np.uint8)
        resize(image.ctypes, image.shape[1], image.shape[0], 0, result.ctypes, size[1], size[0], 0, 3)
        return result

    return run


def by_opencv(image: np.ndarray, size: tuple[int, int], name: str, _: bool) -> np.ndarray:
    flag = OPENCV_FLAGS.get(name, name.upper().replace("-", "_"))
    return cv2.resize(image, size[::-1], interpolation=getattr(cv2, f"INTER_{flag}"))


def convention_rows(images: list[np.ndarray], folder: str) -> Iterator[list[object]]:
    peers: list[tuple[str, type, Peer]] = [
        (
            "pillow",
            np.uint8,
            lambda x, size, name, _: Image.fromarray(x).resize(size[::-1], Image.Resampling[name.upper()]),
        ),
        ("torch", np.uint8, torch_peer(v2.functional.resize)),
        ("torch", np.float32, torch_peer(v2.functional.resize)),
        ("torch-v1", np.uint8, torch_peer(functional.resize)),
        ("opencv", np.uint8, by_opencv),
        (
            "tensorflow",
            np.uint8,
            lambda x, size, name, on: tf.image.resize(x, size, name.replace("zos", "zos3"), antialias=on),
        ),
        ("stb", np.uint8, stb_peer(folder)),
    ]
    for like, dtype, peer in peers:
        for name, settings in CONVENTIONS[like].interpolations.items():
            if (like, name) == ("torch-v1", "lanczos"):  # v1 has it for Pillow images only
                continue
            for antialias in settings:
                largest = share = 0.0
                for index, image in enumerate(images):
                    source, size = image.astype(dtype), SIZES[index % len(SIZES)]
                    ours = pf.resize(source, size, interpolation=name, antialias=antialias, like=like)
                    difference = np.abs(np.asarray(peer(source, size, name, antialias), np.float64) - ours)
                    largest, share = max(largest, difference.max()), share + (difference > 0).mean() / len(images)
                yield [like, dtype.__name__, name, antialias, f"{largest:.2g}", f"{share:.3%}"]


def shrink_row(paths: list[Path]) -> list[object]:
    exact = pf.Pipeline([pf.Resize(256), pf.CenterCrop(224)])
    difference = np.abs(exact.replace(shrink_on_load=True).batch(paths) - exact.batch(paths).astype(np.int16))
    moved = difference[difference.any((1, 2, 3))]
    figures = [f"{moved.mean():.2f}", np.percentile(moved, 99), moved.max()] if len(moved) else [0, 0, 0]
    return [paths[0].parent.name, f"{len(moved)} of {len(paths)}", *figures]


def main() -> None:
    photos = harness.arguments(__doc__).parse_args().photos
    paths = harness.jpeg_paths(photos)
    with tempfile.TemporaryDirectory() as folder:
        rows = list(convention_rows([pf.read(path) for path in paths[:60]], folder))
    harness.print_table(
        "Resize", ["like", "dtype", "filter", "antialias", "largest difference", "values that differ"], rows
    )
    sets = [harness.jpeg_paths(folder) for folder in (photos, photos.parent / "camera") if folder.is_dir()]
    harness.print_table(
        "shrink_on_load", ["files", "changed", "mean", "99th percentile", "largest"], [*map(shrink_row, sets)]
    )


if __name__ == "__main__":
    main()
