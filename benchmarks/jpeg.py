"""The JPEG fast path beside libjpeg-turbo and the loaders built on it: time and working memory."""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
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
from pixfeed import _core
from pixfeed.io.native import decode_native, open_native

Contenders = Mapping[str, Callable[[bytes], object]]

IMAGENET = pf.Pipeline.preset("imagenet").replace(orient=False)
WITHOUT = "pixfeed, PIXFEED_FAST_JPEG=0"
PARTS = ("baseline", "progressive", "portable", "camera", "memory")

# Makes one pass over the files for each byte that it is sent.
OTHER_BUILD = """
import pickle, sys
import pixfeed as pf

pipe = pf.Pipeline.preset("imagenet").replace(orient=False)
files = pickle.load(sys.stdin.buffer)
while sys.stdin.buffer.read(1):
    for data in files:
        pipe(data)
    print(pf.__file__, flush=True)
"""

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


@contextlib.contextmanager
def other_build(folder: Path, files: list[bytes]) -> Iterator[Callable[[], None]]:
    """A pass by the pixfeed in that folder. It has its own process, since one cannot load two builds."""
    command, environment = [sys.executable, "-c", OTHER_BUILD], {**os.environ, "PYTHONPATH": str(folder)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        pickle.dump(files, process.stdin)

        def one_pass() -> None:
            process.stdin.write(b".")
            process.stdin.flush()
            if not Path(process.stdout.readline().decode()).resolve().is_relative_to(folder.resolve()):
                sys.exit(f"no pixfeed could be run from {folder}")

        yield one_pass


def compare(
    title: str,
    files: list[bytes],
    peers: Contenders,
    ours: Callable[[bytes], object],
    rounds: int,
    against: Path | None = None,
) -> None:
    contenders = {**peers, WITHOUT: ours, "pixfeed": ours}

    def one_pass(name: str) -> None:
        with mock.patch.dict(os.environ, PIXFEED_FAST_JPEG="0" if name == WITHOUT else "1"):
            for data in files:
                contenders[name](data)

    passes = {name: lambda name=name: one_pass(name) for name in contenders}
    with contextlib.ExitStack() as stack:
        if against:
            passes["the other build"] = stack.enter_context(other_build(against, files))
        times = harness.best_times(passes, rounds)
    rows = [[name, f"{time / len(files) * 1e3:.3f}", f"{time / times['pixfeed']:.2f}x"] for name, time in times.items()]
    harness.print_table(f"{title}, {len(files)} files", ["", "ms", "pixfeed's lead"], rows)


def read(data: bytes) -> np.ndarray:
    return pf.read(data, orient=False)


def as_progressive(data: bytes) -> bytes:
    buffer = io.BytesIO()
    Image.open(io.BytesIO(data)).convert("RGB").save(buffer, "JPEG", quality=90, progressive=True)
    return buffer.getvalue()


def portable(groups: Mapping[str, list[bytes]], rounds: int) -> None:
    """The Huffman code that Arm runs, on this CPU. At 1/8 scale a decoder does little else."""
    vector, rows = _core.active_isa(), []

    def by_library(files: list[bytes]) -> None:
        for data in files:
            simplejpeg.decode_jpeg(data, min_height=1, min_width=1, min_factor=8)

    def by_kernels(isa: str, files: list[bytes]) -> None:
        opened = [open_native(data) for data in files]  # the plain kernels are not offered files
        _core.force_isa(isa)
        for file in opened:
            if decode_native(file, _core.Form.grey if file.channels == 1 else _core.Form.rgb, 8) is None:
                sys.exit("a file was left to the library")
        _core.force_isa(vector)

    for name, group in groups.items():
        files = list(filter(open_native, group))
        passes = {isa: lambda isa=isa, files=files: by_kernels(isa, files) for isa in ("scalar", vector)}
        library, *ours = harness.best_times({"": lambda files=files: by_library(files), **passes}, rounds).values()
        cells = [f"{time / len(files) * 1e3:.3f} ({library / time:.2f}x)" for time in (library, *ours)]
        rows.append([name, *cells])
    harness.print_table("Decoding at 1/8 scale, ms", ["", "libjpeg-turbo", "plain C++", vector], rows)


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
        for height, width, progressive in (3000, 4000, False), (9500, 12650, False), (3000, 4000, True):
            pixels = np.pad(
                tile[:height, :width], ((0, height - len(tile)), (0, width - tile.shape[1]), (0, 0)), "wrap"
            )
            data = simplejpeg.encode_jpeg(pixels, quality=90, colorsubsampling="420")
            large.write_bytes(as_progressive(data) if progressive else data)
            command = [sys.executable, "-c", MEMORY_PROBE, large, tiny]
            peaks = [subprocess.check_output(command, env={**os.environ, "PIXFEED_FAST_JPEG": on}) for on in "10"]
            sizes = large.stat().st_size / 2**20, *map(float, peaks)
            rows.append(
                [f"{height * width / 1e6:.0f}" + ", progressive" * progressive, *(f"{size:.1f}" for size in sizes)]
            )
    header = ["megapixels", "file", "pixfeed", WITHOUT]
    harness.print_table("Peak memory of the imagenet pipeline beyond the file's bytes, MiB", header, rows)


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--camera", type=Path, help="a folder of large JPEG files (default: camera, beside the photos)")
    parser.add_argument(
        "--against", type=Path, help="also time the build of pixfeed that is importable from this folder"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    rounds, peers = options.rounds, imagenet_peers()
    photos = [path.read_bytes() for path in harness.jpeg_paths(options.photos)]
    groups = {"baseline": photos, "progressive": [as_progressive(data) for data in photos[::3]]}
    print(harness.machine())
    for name, files in groups.items():
        if name in options.parts:
            chosen = {peer: peers[peer] for peer in (REFERENCE, "OpenCV + NumPy")}
            compare(f"To the imagenet tensor: {name} photos", files, chosen, IMAGENET, rounds, options.against)
            compare(f"read, the whole image: {name} photos", files[:70], decoders(), read, rounds)
    if "portable" in options.parts and _core.active_isa() != "scalar":
        portable(groups, rounds)
    folder = options.camera or options.photos.parent / "camera"
    if "camera" in options.parts and folder.is_dir():
        camera, few = [path.read_bytes() for path in harness.jpeg_paths(folder)], min(rounds, 3)
        compare("read, the whole image: camera files", camera, decoders(), read, few)
        exact = {REFERENCE: peers[REFERENCE]}
        compare("Camera files to the imagenet tensor", camera, exact, IMAGENET, few, options.against)
        compare("The same with shrink_on_load", camera, shrinking_peers(), IMAGENET.replace(shrink_on_load=True), few)
    if "memory" in options.parts and sys.platform == "linux":
        memory(photos[0])


if __name__ == "__main__":
    main()
