"""Limits, memory, the optional codecs, and independence from Pillow's global settings."""

import io
import pickle
import struct
import sys
import warnings

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import GifImagePlugin, Image, ImageFile

import pixfeed as pf
from pixfeed.io.opening import open_source
from pixfeed.io.options import ReadOptions
from tests.io.makers import deep, hdr, overwritten, png_chunk, pypng, saved, tiff
from tests.support import encode, run_python, textured, to_pillow

IMAGE = textured(32, 48)
CONTAINERS = ["JPEG", "PNG", "GIF", "BMP", "TIFF", "TGA", "WEBP", "AVIF", "PPM"]


def claiming(container, side):
    """A small file whose header gives a square of this side."""
    if container == "HDR":
        return hdr(textured(2, 2, 4), f"-Y {side} +X {side}")
    data = encode(IMAGE, container, **({"exif": b"Exif\0\0II*\0"} if container == "WEBP" else {}))
    if container in ("PNG", "ICO"):
        at = data.rindex(b"IHDR")
        return overwritten(data, at - 4, png_chunk(b"IHDR", struct.pack(">II", side, side) + data[at + 12 : at + 17]))
    if container == "TIFF":
        return overwritten(overwritten(data, 18, struct.pack("<I", side)), 30, struct.pack("<I", side))
    at, size = {
        "JPEG": (data.find(b"\xff\xc0") + 5, struct.pack(">HH", side, side)),
        "GIF": (6, struct.pack("<HH", side, side)),
        "BMP": (18, struct.pack("<II", side, side)),
        "TGA": (12, struct.pack("<HH", side, side)),
        "WEBP": (24, (side - 1).to_bytes(3, "little") * 2),
        "AVIF": (data.find(b"ispe") + 8, struct.pack(">II", side, side)),
        "PPM": (3, b"%d %d 255\n" % (side, side)),
    }[container]
    return overwritten(data, at, size)


@pytest.mark.parametrize("container", CONTAINERS)
def test_max_pixels_is_exact(container):
    data = encode(IMAGE, container)
    assert pf.read(data, max_pixels=32 * 48).shape == IMAGE.shape
    for source in data, Image.open(io.BytesIO(data)), IMAGE:
        with pytest.raises(pf.LimitError, match="32 high and 48 wide.*max_pixels=1535"):
            pf.read(source, max_pixels=32 * 48 - 1)
        with pytest.raises(pf.LimitError):
            open_source(source, ReadOptions(max_pixels=32 * 48 - 1))


UNDER_A_CAP = """
import resource, sys
import pixfeed as pf
pf.read, pf.info
with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 2**27
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        pf.read(path)
    except pf.DecodeError as error:
        print(type(error).__name__)
"""


def test_refusals_come_before_allocation(tmp_path):
    containers = [*CONTAINERS, "HDR", "ICO"]
    for container in containers:
        (tmp_path / container).write_bytes(claiming(container, 60000))
        assert pf.info(tmp_path / container).width == 60000
    for name, head in ("huge", claiming("BMP", 60000)), ("video", b"\0\0\0\x18ftypmp42"):
        with open(tmp_path / name, "wb") as file:
            file.write(head)
            file.truncate(2**30)  # sparse
    for container in "JPEG", "PNG":  # within the limit, but with far too little data
        (tmp_path / f"hollow {container}").write_bytes(claiming(container, 16000))
    names = [*containers, "huge", "video", "hollow JPEG", "hollow PNG"]
    result = run_python(UNDER_A_CAP, *names, "/dev/zero", cwd=tmp_path)
    assert (result.stdout.split(), result.stderr) == (["LimitError"] * 12 + ["DecodeError"] * 4, "")


FAILING = """
import pathlib, resource, sys
import pixfeed as pf
def peak_after(rounds):
    for _ in range(rounds):
        for path in sys.argv[1:]:
            try:
                pf.read(path)
                sys.exit(f"{path} was read")
            except pf.DecodeError:
                pass
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
import gc; gc.disable()
before = peak_after(50)
print(peak_after(1000) - before)
"""


def test_ten_thousand_failures_leave_memory_flat(tmp_path):
    files = {container: encode(IMAGE, container)[:-200] for container in CONTAINERS[:7]}
    fax = saved(to_pillow(IMAGE).convert("1"), "TIFF", compression="group4")
    files |= {"page": b"<html></html>", "fax": overwritten(fax, 40, b"\0\0\xff" * 9)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    result = run_python(FAILING, *files, "missing", cwd=tmp_path)
    assert result.stderr == ""
    assert int(result.stdout) < 4096  # kilobytes


@pytest.mark.parametrize("container", CONTAINERS)
def test_info_reads_little_of_a_large_file(container):
    class Counting(io.BytesIO):
        total = 0

        def read(self, size=-1):
            data = super().read(size)
            self.total += len(data)
            return data

    options = {"AVIF": {"speed": 10}, "WEBP": {"method": 0}}.get(container, {})
    noise = np.random.default_rng(0).integers(256, size=(400, 500, 1), dtype=np.uint8)
    file = Counting(encode(noise, container, **options))
    assert (pf.info(file).height, pf.info(file).container) == (400, container)
    assert file.total / 2 < 10_000 < len(file.getvalue()) / 5


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_restricts_by_content(container, tmp_path):
    (path := tmp_path / "upload.png").write_bytes(encode(IMAGE, container))
    assert pf.read(path, containers=[container.lower()]).shape == IMAGE.shape
    others = [each for each in CONTAINERS if each != container]
    with pytest.raises(pf.DecodeError, match=f"upload.png: it is a {container} file, and containers= allows only"):
        pf.read(path, containers=others)
    assert_array_equal(pf.read(IMAGE, containers=others), IMAGE)


def test_pillows_globals_are_neither_heeded_nor_touched(monkeypatch):
    first, second = to_pillow(IMAGE), to_pillow(~IMAGE)
    files = [encode(IMAGE, container) for container in CONTAINERS]
    files.append(saved(first, "GIF", save_all=True, append_images=[second], disposal=2))
    files.append(saved(first.convert("P"), "TIFF", compression="tiff_lzw"))
    expected = [pf.read(data) for data in files]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    monkeypatch.setattr(Image, "OPEN", {})
    monkeypatch.setattr(GifImagePlugin, "LOADING_STRATEGY", GifImagePlugin.LoadingStrategy.RGB_ALWAYS)
    seen = set()

    def watch(*_):
        seen.add((Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, id(warnings.filters), len(warnings.filters)))

    sys.setprofile(watch)
    try:
        results = [pf.read(data, truncated=rule) for rule in ("raise", "pad") for data in files]
    finally:
        sys.setprofile(None)
    assert len(seen) == 1
    for result, pixels in zip(results, expected * 2, strict=True):
        assert_array_equal(result, pixels)


@pytest.fixture
def remove_codecs(monkeypatch):
    return lambda: [
        monkeypatch.setitem(sys.modules, name, None) for name in ("imagecodecs", "tifffile", "pillow_heif", "pi_heif")
    ]


DEEP_FILES = {
    "PNG": (lambda: pypng(deep(8, 9, 3), 16, interlace=True), True),
    "grey and alpha PNG": (lambda: pypng(deep(8, 9, 2), 16, interlace=True), True),
    "TIFF": (lambda: tiff(deep(8, 9, 3), compression="lzw"), True),
    "AVIF": (lambda: imagecodecs.avif_encode(deep(8, 9, 3, 10), bitspersample=10, speed=10), True),
    "planar TIFF": (lambda: tiff(deep(8, 9, 3), planarconfig="separate"), False),
    "float TIFF": (lambda: tiff(deep(8, 9, 3).astype(np.float32)), False),
    "JPEG": (lambda: imagecodecs.jpeg8_encode(deep(8, 9, 3, 12), bitspersample=12), False),
    "JPEG 2000": (lambda: imagecodecs.jpeg2k_encode(deep(8, 9, 3)), False),
    "HDR": (lambda: hdr(textured(4, 4, 4) | 128), False),
}


@pytest.mark.parametrize("kind", DEEP_FILES)
def test_without_the_extra_depth_is_never_lost_silently(kind, remove_codecs):
    make, has_8_bits_anyway = DEEP_FILES[kind]
    data = make()
    header, pixels = pf.info(data), pf.read(data, "RGB" if has_8_bits_anyway else "native")
    remove_codecs()
    assert pf.info(data) == header
    if has_8_bits_anyway:
        assert_array_equal(pf.read(data), pixels)
    with pytest.raises(pf.DecodeError, match=r"pip install 'pixfeed\[codecs\]'") as caught:
        pf.read(data, "native" if has_8_bits_anyway else "RGB")
    assert isinstance(caught.value, ImportError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw"},
        {"compression": "zlib", "byteorder": ">"},
        {"compression": "packbits", "planarconfig": "separate"},
        {"tile": (16, 16), "compression": "zlib"},
    ],
    ids=str,
)
def test_tiff_values_do_not_depend_on_the_extra(options, remove_codecs):
    images = [textured(20, 37, channels) for channels in (1, 3, 4)] + [deep(20, 37, 1)]
    if "byteorder" not in options:
        images += [(deep(20, 37, 1) * np.int64(60000)).astype(dtype) for dtype in ("i1", "i2", "u4", "i4", "f4")]
    files = [tiff(image, **options) for image in images]
    remove_codecs()
    for data, image in zip(files, images, strict=True):
        assert_array_equal(pf.read(data, "native"), image, strict=True)


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate"])
def test_a_corrupt_tiff_is_refused_in_silence_without_the_extra(compression, remove_codecs, capfd):
    remove_codecs()
    with pytest.raises(pf.DecodeError, match="corrupt"):
        pf.read(overwritten(encode(IMAGE, "TIFF", compression=compression), 99, b"\xff" * 99))
    assert capfd.readouterr() == ("", "")


SHARED_STEPS = """
import resource, signal
import pixfeed as pf
import pixfeed.albumentations as A

resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
signal.alarm(60)


def nested(hold, step):
    for _ in range(40):
        step = hold([step] * 200)
    return step


def saved(steps):
    return {"__class_fullname__": "Compose", "transforms": steps}


for make in (
    lambda: pf.Pipeline([nested(pf.RandomApply, pf.Flip())]),
    lambda: pf.RandomChoice(nested(list, [])),
    lambda: nested(A.OneOf, A.HorizontalFlip()),
    lambda: nested(A.Compose, A.HorizontalFlip()),
    lambda: pf.Pipeline.from_albumentations(nested(saved, saved([]))),
):
    try:
        make()
    except pf.LimitError:
        continue
    raise SystemExit("not refused")
"""


def test_steps_that_multiply_by_being_shared_are_past_a_limit():
    result = run_python(SHARED_STEPS)
    assert result.returncode == 0, result.stderr
