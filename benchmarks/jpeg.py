"""The JPEG fast path beside libjpeg-turbo and the loaders built on it: time and working memory."""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pyvips
import simplejpeg
from PIL import Image
from torchvision import transforms

import pixfeed as pf
from benchmarks import harness
from benchmarks.peers import REFERENCE, imagenet_peers, normalized

Contenders = Mapping[str, Callable[[bytes], object]]

IMAGENET = pf.Pipeline.preset("imagenet").replace(orient=False)
WITHOUT = "pixfeed, PIXFEED_FAST_JPEG=0"

# Linux resets the peak when 5 is written to clear_refs.
MEMORY_PROBE = """
import re, sys
from pathlib import Path
import pixfeed as pf

def kibibytes(name):
    return int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

pipe = pf.Pipeline.preset("imagenet")
pipe(Path(sys.argv[2]).read_bytes())
data = Path(sys.argv[1]).read_bytes()
Path("/proc/self/clear_refs").write_text("5")
before = kibibytes("VmRSS")
pipe(data)
print((kibibytes("VmHWM") - before) / 1024)
"""


def compare(title: str, files: list[bytes], peers: Contenders, ours: Callable[[bytes], object], rounds: int) -> None:
    contenders = {**peers, WITHOUT: ours, "pixfeed": ours}

    def one_pass(name: str) -> None:
        with mock.patch.dict(os.environ, PIXFEED_FAST_JPEG="0" if name == WITHOUT else "1"):
            for data in files:
                contenders[name](data)

    times = harness.best_times({name: lambda name=name: one_pass(name) for name in contenders}, rounds)
    rows = [[name, f"{time / len(files) * 1e3:.3f}", f"{time / times['pixfeed']:.2f}x"] for name, time in times.items()]
    harness.print_table(f"{title}, {len(files)} files", ["", "ms", "pixfeed's lead"], rows)


def decoders() -> Contenders:
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    return {
        "libjpeg-turbo (simplejpeg)": lambda data: simplejpeg.decode_jpeg(data, fastdct=False, fastupsample=False),
        "OpenCV": lambda data: cv2.imdecode(np.frombuffer(data, np.uint8), flags),
    }


def shrinking_peers() -> Contenders:
    pyvips.concurrency_set(1)
    pyvips.cache_set_max(0)
    resize_and_crop = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)])

    def by_draft(data: bytes) -> np.ndarray:
        picture = Image.open(io.BytesIO(data))
        picture.draft("RGB", (256, 256))
        return normalized(np.asarray(resize_and_crop(picture.convert("RGB"))))

    def by_pyvips(data: bytes) -> np.ndarray:
        image = pyvips.Image.thumbnail_buffer(data, 256, height=256, crop="centre", no_rotate=True)
        return normalized(np.atleast_3d(image.crop(16, 16, 224, 224).numpy()).repeat(3 // image.bands, 2))

    return {"Pillow's draft": by_draft, "pyvips": by_pyvips}


def memory(photo: bytes) -> None:
    tile, rows = pf.read(photo), []
    with tempfile.TemporaryDirectory() as folder:
        large, tiny = Path(folder, "large.jpg"), Path(folder, "tiny.jpg")
        tiny.write_bytes(simplejpeg.encode_jpeg(tile[:16, :16].copy()))
        for height, width in (3000, 4000), (9500, 12650):
            pixels = np.pad(
                tile[:height, :width], ((0, height - len(tile)), (0, width - tile.shape[1]), (0, 0)), "wrap"
            )
            large.write_bytes(simplejpeg.encode_jpeg(pixels, quality=90, colorsubsampling="420"))
            command = [sys.executable, "-c", MEMORY_PROBE, large, tiny]
            peaks = [subprocess.check_output(command, env={**os.environ, "PIXFEED_FAST_JPEG": on}) for on in "10"]
            sizes = large.stat().st_size / 2**20, *map(float, peaks)
            rows.append([f"{height * width / 1e6:.0f}", *(f"{size:.1f}" for size in sizes)])
    header = ["megapixels", "file", "pixfeed", WITHOUT]
    harness.print_table("Peak memory of the imagenet pipeline beyond the file's bytes, MiB", header, rows)


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--camera", type=Path, help="a folder of large JPEG files (default: camera, beside the photos)")
    options = parser.parse_args()
    folders = {"photos": options.photos, "camera": options.camera or options.photos.parent / "camera"}
    groups = {
        name: [path.read_bytes() for path in harness.jpeg_paths(folder)]
        for name, folder in folders.items()
        if folder.is_dir()
    }
    print(harness.machine())
    for name, files in groups.items():
        compare(
            f"read, the whole image: {name}",
            files,
            decoders(),
            lambda data: pf.read(data, orient=False),
            options.rounds,
        )
    if camera := groups.get("camera"):
        exact = {REFERENCE: imagenet_peers()[REFERENCE]}
        compare("Camera files to the imagenet tensor", camera, exact, IMAGENET, options.rounds)
        shrinking = IMAGENET.replace(shrink_on_load=True)
        compare("The same with shrink_on_load", camera, shrinking_peers(), shrinking, options.rounds)
    if sys.platform == "linux":
        memory(groups["photos"][0])


if __name__ == "__main__":
    main()
