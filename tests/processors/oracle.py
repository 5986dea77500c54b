"""Compares pixfeed's processors with transformers', result by result."""

import copy
import functools
import io

import numpy as np
from PIL import Image

from tests.support import encode, textured, to_pillow

# These resize floats, which is promised to within 1e-4.
RESIZE_FLOATS = {"DINOv3ViT", "DepthPro", "RfDetr", "NemotronH_Omni_Reasoning_V3", "PPOCRV5ServerDet"}


def picture(height, width, channels=3):
    return to_pillow(textured(height, width, channels))


@functools.cache
def requests():
    """By name. Odd sizes, so that every rounding matters."""
    landscape, portrait, tiny, square = picture(123, 166), picture(201, 78), picture(5, 7), picture(56, 56)
    palette = io.BytesIO()
    picture(50, 71).quantize(16).save(palette, "PNG", transparency=3)
    return {
        "landscape": landscape,
        "portrait": portrait,
        "tiny": tiny,
        "very wide": picture(14, 411),
        "grey": picture(61, 83, 1),
        "transparent": picture(61, 83, 4),
        "palette": Image.open(palette),
        "transparent array": textured(47, 39, 4),
        "array, channels first": textured(47, 39).transpose(2, 0, 1),
        "two alike": [square, square.rotate(90)],
        "mixed batch": [landscape, portrait, square],
        "prompts": [[landscape, square], [portrait]],
        "a prompt without images": [[square], [], [portrait]],
    }


def files():
    return {"JPEG": encode(textured(97, 131), "JPEG"), "PNG": encode(textured(61, 83, 4))}


def original(config, suffix=""):
    """As AutoImageProcessor would make it from a file that holds `config`."""
    import transformers

    config = copy.deepcopy(config)
    name = config.get("image_processor_type") or config["feature_extractor_type"].replace(
        "FeatureExtractor", "ImageProcessor"
    )
    return getattr(transformers, name.removesuffix("Fast") + suffix).from_dict(config)


def difference(ours, theirs, tolerance=0):
    """What differs between two results or parts of them, or None. Types of containers and of arrays count."""
    if hasattr(theirs, "keys"):
        if set(ours) != set(theirs):
            return f"keys {sorted(ours)} against {sorted(theirs)}"
        return next(
            (f"{key}: {found}" for key in ours if (found := difference(ours[key], theirs[key], tolerance))), None
        )
    if isinstance(theirs, list | tuple):
        if not isinstance(ours, list | tuple) or len(ours) != len(theirs):
            return f"{type(ours).__name__} against a list of {len(theirs)}"
        return next(filter(None, (difference(a, b, tolerance) for a, b in zip(ours, theirs, strict=True))), None)
    if getattr(theirs, "ndim", 0) == 0 and not hasattr(ours, "dtype"):
        return None if ours == theirs else f"{ours} against {theirs}"
    if type(ours) is not type(theirs) or (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        forms = [
            (type(each).__name__, getattr(each, "shape", ""), getattr(each, "dtype", "")) for each in (ours, theirs)
        ]
        return f"{forms[0]} against {forms[1]}"
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if np.array_equal(ours, theirs):
        return None
    distance = np.abs(ours.astype(float) - theirs).max()
    # The promise is for normalised values. On 0..255, float32 itself is coarser.
    return None if distance <= tolerance * max(1, np.abs(theirs).max() / 8) else f"values differ by {distance}"


def outcome(call):
    """The result, or the error."""
    try:
        return call()
    except Exception as error:
        return error


def assert_same(ours, theirs, tolerance=0):
    found = difference(ours, theirs, tolerance)
    assert found is None, found
