"""The PNG fast path beside kornia-rs, OpenCV, Pillow and libdeflate, on files from several encoders."""

import io
import os
import random
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple
from unittest import mock

import cv2
import deflate
import kornia_rs
import numpy as np
import png
from PIL import Image, ImageDraw, ImageFont

import pixfeed as pf
from benchmarks import harness
from benchmarks.peers import REFERENCE, imagenet_peers

WITHOUT = "PIXFEED_FAST_PNG=0"


class File(NamedTuple):
    data: bytes
    size: tuple[int, int]
    stream: bytes


Contenders = Mapping[str, Callable[[File], object]]


def described(data: bytes) -> File:
    stream = b"".join(body for kind, body in png.Reader(bytes=data).chunks() if kind == b"IDAT")
    return File(data, Image.open(io.BytesIO(data)).size[::-1], stream)


def by_pillow(picture: Image.Image) -> File:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", icc_profile=None)
    return described(buffer.getvalue())


def by_opencv(picture: Image.Image, *settings: int) -> File:
    return described(cv2.imencode(".png", np.asarray(picture)[:, :, ::-1], settings)[1].tobytes())


def page_of_text() -> Image.Image:
    words = [word for word in (pf.read.__doc__ or "").split() if word.isalpha()]
    lines = textwrap.wrap(" ".join(random.Random(0).choices(words, k=2500)), 220)[:43]
    page = Image.new("RGB", (1920, 1080), "white")
    ImageDraw.Draw(page).multiline_text((30, 20), "\n".join(lines), "black", ImageFont.load_default(18), spacing=6)
    return page


def compare(title: str, groups: Mapping[str, Sequence[File]], contenders: Contenders, rounds: int) -> None:
    """The first contender is pixfeed, and each other's time is followed by pixfeed's lead over it."""

    def one_pass(name: str, files: Sequence[File]) -> None:
        with mock.patch.dict(os.environ, PIXFEED_FAST_PNG="0" if name == WITHOUT else "1"):
            for file in files:
                contenders[name](file)

    rows = []
    for group, files in groups.items():
        passes = {name: lambda name=name, files=files: one_pass(name, files) for name in contenders}
        ours, *others = (time / len(files) * 1e3 for time in harness.best_times(passes, rounds).values())
        rows.append([group, f"{ours:.3g}", *(f"{time:.3g} ({time / ours:.2f}x)" for time in others)])
    harness.print_table(f"{title}, ms an image", ["", *contenders], rows)


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--count", type=int, default=25, help="how many of the photos to use")
    options = parser.parse_args()
    paths = harness.jpeg_paths(options.photos)
    photos = [Image.open(path).convert("RGB") for path in paths[:: max(1, len(paths) // options.count)]]
    encoded_photos = {
        "photos by Pillow": [by_pillow(photo) for photo in photos],
        "photos by OpenCV": [by_opencv(photo) for photo in photos],
        "photos by OpenCV at level 3": [by_opencv(photo, cv2.IMWRITE_PNG_COMPRESSION, 3) for photo in photos],
    }
    page = page_of_text()
    groups = encoded_photos | {
        "1080p text by Pillow": [by_pillow(page)] * 3,
        "1080p text by OpenCV": [by_opencv(page)] * 3,
        "32x32 photos by Pillow": [by_pillow(photo.resize((32, 32))) for photo in photos] * 10,
    }
    print(harness.machine())

    readers: Contenders = {
        "pixfeed": lambda file: pf.read(file.data),
        "kornia-rs": lambda file: kornia_rs.io.decode_image_png_u8(file.data, file.size, "rgb"),
        "OpenCV": lambda file: cv2.imdecode(np.frombuffer(file.data, np.uint8), cv2.IMREAD_COLOR_RGB),
        "Pillow": lambda file: np.asarray(Image.open(io.BytesIO(file.data))),
        WITHOUT: lambda file: pf.read(file.data),
    }
    for files in groups.values():
        assert all(np.array_equal(read(files[0]), pf.read(files[0].data)) for read in readers.values())
    compare("read", groups, readers, options.rounds)

    imagenet, reference = pf.Pipeline.preset("imagenet"), imagenet_peers()[REFERENCE]
    to_tensor: Contenders = {"pixfeed": lambda file: imagenet(file.data), REFERENCE: lambda file: reference(file.data)}
    compare("To the imagenet tensor", encoded_photos, to_tensor, options.rounds)

    # A pipeline inflates and checks the whole file, however little of it is wanted.
    one_pixel = pf.Pipeline([pf.Crop((0, 0, 1, 1))])
    inflaters: Contenders = {
        "pixfeed: a crop of one pixel, with the CRC": lambda file: one_pixel(file.data),
        "libdeflate": lambda file: deflate.zlib_decompress(file.stream, file.size[0] * (1 + 3 * file.size[1])),
    }
    compare("Inflating", groups, inflaters, options.rounds)


if __name__ == "__main__":
    main()
