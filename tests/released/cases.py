"""Seeded pipelines and sources that use only what version 0.1 had, and a digest of what each gives.

To record what a release gives, run `python -m tests.released.cases` with that release installed.
"""

import hashlib
import json
import random
import struct
from pathlib import Path

import numpy as np

import pixfeed as pf

STORED = Path(__file__).parent.parent / "stored"
DIGESTS = STORED / "digests-0.1.json"
CASES_PER_CONVENTION = 250
FILTERS = {
    "pillow": "bilinear bicubic lanczos box hamming nearest",
    "pillow-12": "bilinear bicubic nearest",
    "torch": "bilinear bicubic lanczos nearest nearest-exact",
    "torch-v1": "bilinear bicubic nearest",
    "opencv": "bilinear linear-exact bicubic area nearest nearest-exact",
    "tensorflow": "bilinear bicubic lanczos area nearest",
    "stb": "bicubic",
    "hasktorch": "nearest",
}


def pattern(height, width, channels=3):
    """In integers alone, so that it is the same under every NumPy."""
    y, x, c = np.ogrid[:height, :width, :channels]
    return ((x * (c + 2) + y * (5 - c)) % 160 + (x // 7 + y // 5) % 2 * 60 + (x * 31 + y * y * 17) % 35).astype(
        np.uint8
    )


def jpeg(orientation):
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 274, 3, 1, orientation, 0, 0)
    data = (STORED / "pattern.jpg").read_bytes()
    return data[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + data[2:]


def case(like, number):
    """(pipeline, source, seed). Only `random()` is used, whose stream Python keeps."""
    uniform = random.Random(f"{like} {number}").random

    def pick(*choices):
        return choices[int(uniform() * len(choices))]

    def upto(most):
        return 1 + int(uniform() * most)

    def size():
        return upto(48), upto(48)

    def fill():
        return pick(0, 114, (255, 3, 77)) if channels != "L" else 9

    def rule():
        name = pick(*FILTERS[like].split())
        optional = like.startswith(("torch", "tensorflow")) and name.startswith("bi")
        return {"interpolation": name, "antialias": pick(True, False) if optional else None}

    makers = [
        lambda: pf.Resize(size(), sizing=pick("exact", "cover", "contain", "contain-floor"), **rule()),
        lambda: pf.Resize(upto(30), max_size=pick(None, 31, 40), sizing=pick(None, "short-side-rounded"), **rule()),
        lambda: pf.Resize(None, max_size=upto(50), **rule()),
        lambda: pf.Letterbox(size(), fill=fill(), stride=pick(None, 8), upscale=pick(True, False), **rule()),
        lambda: pf.CenterCrop(size(), fill=fill(), rounding=pick(None, "even", "floor", "floor-pad-ceil")),
        lambda: pf.Crop((upto(3), upto(3), 4 + upto(9), 4 + upto(9))),
        lambda: pf.Pad(*(upto(9) - 1 for _ in range(4)), fill=fill(), mode=pick("constant", "edge", "reflect")),
        lambda: pf.PadTo((60 + upto(9), 60 + upto(9)), fill=fill()),
        pf.Flip,
        lambda: pf.RandomFlip(pick(0.5, 0.9)),
        lambda: pf.RandomCrop(size(), pad_if_needed=pick(True, True, False), fill=fill()),
        lambda: pf.RandomResizedCrop(
            size(), scale=pick((0.08, 1), (0, 0.01), (2, 3)), ratio=pick((0.75, 4 / 3), (3, 9)), **rule()
        ),
        lambda: pf.Normalize(0.4, 0.3, scale=1 / 255, arithmetic=pick(None, "fused", "double-scale", "double")),
    ]
    channels = pick("RGB", "RGB", "BGR", "L")
    steps = [pick(*makers)() for _ in range(upto(5))]
    source = pick(jpeg(upto(8)), pattern(upto(70), upto(70), pick(1, 3, 3, 4)))
    if isinstance(source, np.ndarray):
        source = pick(source, source, source * np.uint16(251), source / np.float32(3))
    if (isinstance(source, bytes) or source.dtype == np.uint8) and uniform() < 0.15:
        steps.insert(
            0, pf.Apply(lambda image, rng: image ^ np.uint8(rng.bit_generator.random_raw() % 256), moves_pixels=False)
        )
    options = {"layout": pick("CHW", "HWC"), "dtype": pick(None, None, "float16", "float32", "float64")}
    pipe = pf.Pipeline(
        steps, like=like, output_channels=channels, shrink_on_load=pick(True, False), background=None, **options
    )
    return pipe, source, (pick(number, -5, 10**200), upto(10**6))


def digest(like, number):
    pipe, source, seed = case(like, number)
    try:
        with np.errstate(over="ignore"):
            tensor, geometry = pipe(source, seed=seed, return_geometry=True)
    except ValueError:
        return "error"
    mask = np.arange(np.prod(geometry.source_size), dtype=np.int32).reshape(geometry.source_size)
    points = geometry.points_to_output([[0, 0], [3.5, 7.25]]), geometry.points_to_source([[1, 2]])
    parts = [tensor + 0, geometry.mask_to_output(mask, fill=-1), *(each + 0 for each in points)]
    described = b"".join(f"{each.dtype} {each.shape}".encode() + each.tobytes() for each in parts)
    return hashlib.sha256(described).hexdigest()[:8]


if __name__ == "__main__":
    rows = {like: " ".join(digest(like, number) for number in range(CASES_PER_CONVENTION)) for like in FILTERS}
    DIGESTS.write_text(json.dumps(rows, indent=1) + "\n")
