"""Fixtures that tests make for themselves."""

import io
import subprocess
import sys

import numpy as np
import PIL
from PIL import Image

# The convention that the installed Pillow is an oracle for.
PILLOW_LIKE = "pillow" if int(PIL.__version__.partition(".")[0]) >= 13 else "pillow-12"
# Before 12.3, Pillow's resize gets the low byte wrong where a uint16 value overshoots 65535.
PILLOW_CLIPS_UINT16 = tuple(map(int, PIL.__version__.split(".")[:2])) >= (12, 3)


def textured(height, width, channels=3, seed=0):
    """Waves, hard edges and noise, different in every channel, so that no mistake of geometry can hide."""
    rng = np.random.default_rng([seed, height, width])
    y, x = np.mgrid[:height, :width]
    planes = []
    for _ in range(channels):
        fy, fx, phase = rng.uniform(0.02, 0.3, 3)
        squares = (y // rng.integers(3, 17) + x // rng.integers(3, 17)) % 2
        planes.append(95 + 80 * np.sin(fy * y + fx * x + 20 * phase) + 70 * squares + rng.normal(0, 14, y.shape))
    return np.stack(planes, -1).clip(0, 255).astype(np.uint8)


def to_pillow(image):
    return Image.fromarray(image[:, :, 0] if image.ndim == 3 and image.shape[2] == 1 else image)


def encode(image, container="PNG", **options):
    buffer = io.BytesIO()
    to_pillow(image).save(buffer, container, **options)
    return buffer.getvalue()


def run_python(code, *arguments, timeout=120, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def run_cli(*arguments, timeout=120, **options):
    """The real command in its own process. No mistake of a user may end in a traceback."""
    result = run_python("from pixfeed.cli import main; main()", *arguments, timeout=timeout, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def distance(first, second, decimals):
    """Kolmogorov and Smirnov's between two samples of rows, in the column where it is largest."""
    found = 0
    for one, other in zip(np.sort(np.round(first, decimals).T), np.sort(np.round(second, decimals).T), strict=True):
        points = np.concatenate([one, other])
        shares = [each.searchsorted(points, "right") / len(each) for each in (one, other)]
        found = max(found, np.abs(shares[0] - shares[1]).max())
    return found
