"""`read` against Pillow, from encoded bytes to an upright RGB array, for each common container."""

import functools
import io

import numpy as np
from PIL import Image, ImageOps

import pixfeed as pf
from benchmarks.harness import arguments, best_times, jpeg_paths, machine, print_table

SIZE = (2000, 1500)


def with_pillow(data: bytes) -> np.ndarray:
    picture = Image.open(io.BytesIO(data))
    ImageOps.exif_transpose(picture, in_place=True)
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def main() -> None:
    options = arguments(__doc__).parse_args()
    photo = Image.open(jpeg_paths(options.photos)[0]).convert("RGB").resize(SIZE)
    sideways = Image.Exif()
    sideways[274] = 6
    kinds = {
        "JPEG": ("JPEG", {"quality": 90}),
        "JPEG, orientation 6": ("JPEG", {"quality": 90, "exif": sideways}),
        "JPEG, progressive": ("JPEG", {"quality": 90, "progressive": True}),
        "PNG": ("PNG", {}),
        "WebP": ("WEBP", {}),
        "GIF": ("GIF", {}),
        "BMP": ("BMP", {}),
        "TIFF": ("TIFF", {}),
        "TIFF, LZW": ("TIFF", {"compression": "tiff_lzw"}),
    }
    rows = []
    for name, (container, settings) in kinds.items():
        buffer = io.BytesIO()
        photo.save(buffer, container, **settings)
        data = buffer.getvalue()
        contenders = {"pixfeed": functools.partial(pf.read, data), "Pillow": functools.partial(with_pillow, data)}
        ours, theirs = best_times(contenders, options.rounds).values()
        difference = np.abs(pf.read(data) - with_pillow(data).astype(int)).max()
        rows.append([name, f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{theirs / ours:.2f}x", difference])
    header = ["file", "pixfeed, ms", "Pillow, ms", "speed", "largest difference"]
    print_table(f"One {SIZE[0]}x{SIZE[1]} photo, one thread. {machine()}", header, rows)


if __name__ == "__main__":
    main()
