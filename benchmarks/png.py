"""PNG reading and writing beside kornia-rs, OpenCV, Pillow and libdeflate, on files from several encoders."""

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
from PIL import Image, ImageDraw, ImageFilter, ImageFont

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


def compare_writers(groups: Mapping[str, Sequence[Image.Image]], rounds: int) -> None:
    """Each writer has its default settings, and gets the image in the form that it works on."""

    def with_pillow(picture: Image.Image) -> bytes:
        picture.save(buffer := io.BytesIO(), "PNG", icc_profile=None)
        return buffer.getvalue()

    rows = []
    for group, pictures in groups.items():
        arrays = [np.asarray(picture) for picture in pictures]
        bgr = [np.ascontiguousarray(array[:, :, ::-1] if array.ndim == 3 else array) for array in arrays]
        writers = {
            "pixfeed": lambda arrays=arrays: [pf.encode(array, "PNG") for array in arrays],
            "Pillow": lambda pictures=pictures: [with_pillow(picture) for picture in pictures],
            "OpenCV": lambda bgr=bgr: [cv2.imencode(".png", array)[1] for array in bgr],
        }
        times = harness.best_times(writers, rounds)
        sizes = {name: sum(map(len, write())) for name, write in writers.items()}
        cells = [
            f"{time / len(arrays) * 1e3:.3g} ({time / times['pixfeed']:.1f}x), size {sizes[name] / sizes['Pillow']:.2f}"
            for name, time in times.items()
        ]
        rows.append([group, *cells])
    harness.print_table("Writing, ms an image, and size as a share of Pillow's", ["", *writers], rows)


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

    faded = [photo.convert("RGBA") for photo in photos[:8]]
    for photo in faded:
        photo.putalpha(Image.radial_gradient("L").resize(photo.size))
    compositing: Contenders = {
        "pixfeed, over white": lambda file: pf.read(file.data),
        "background=None": lambda file: pf.read(file.data, background=None),
        'mode "RGBA"': lambda file: pf.read(file.data, "RGBA"),
    }
    compare("Transparency", {"photos with alpha": [by_pillow(photo) for photo in faded]}, compositing, options.rounds)

    masks = [
        photo.convert("L").filter(ImageFilter.BoxBlur(20)).point(lambda level: level // 40) for photo in photos[:8]
    ]
    compare_writers({"photos": photos, "masks": masks, "1080p text": [page]}, min(options.rounds, 3))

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
