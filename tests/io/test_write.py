import os
import sys

import cv2
import numpy as np
import png
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import pixfeed as pf
from tests.io.makers import deep, pillow
from tests.support import run_python, textured

IMAGE = textured(21, 34)


@pytest.mark.parametrize(("extension", "counts"), [("png", "1234"), ("TIF", "1234"), ("bmp", "134"), ("webp", "1234")])
def test_8_bits_come_back_exactly(extension, counts, tmp_path):
    for channels in map(int, counts):
        image = textured(21, 33, channels)
        image[0, :, -1] = 0  # colours under full transparency must survive too
        pf.write(path := tmp_path / f"a.{extension}", image)
        assert_array_equal(pillow(path.read_bytes(), "RGBA"), pf.read(image, "RGBA"))
        assert_array_equal(pf.read(path, "RGBA"), pf.read(image, "RGBA"))
        assert pf.info(path).container.startswith(extension.upper())


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png_needs_no_extra(channels, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    image = deep(150, 130, channels)
    pf.write(path := tmp_path / "a.png", image.astype(">u2"))
    _, _, rows, header = png.Reader(bytes=path.read_bytes()).read()
    assert header["bitdepth"] == 16
    assert_array_equal(np.array(list(rows)).reshape(image.shape), image)


@pytest.mark.parametrize("dtype", ["uint16", "int16", "uint32", "int32", "float32", "float64"])
@pytest.mark.parametrize("compression", [None, 0])
def test_deep_tiff(dtype, compression, tmp_path):
    for channels in 1, 2, 3, 4:
        image = (deep(9, 14, channels) / 3).astype(dtype)
        pf.write(path := tmp_path / "a.tiff", image, compression=compression)
        assert_array_equal(tifffile.imread(path).reshape(image.shape), image, strict=True)
        assert_array_equal(pf.read(path, "native"), image, strict=True)


def test_deep_colour_tiff_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(ImportError, match=r"pixfeed\[codecs\]"):
        pf.write(tmp_path / "a.tif", deep(4, 4, 3))
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["a.jpg", "a.webp"])
def test_quality(name, tmp_path):
    image = np.asarray(Image.fromarray(IMAGE).resize((340, 210), Image.Resampling.BICUBIC))
    errors, sizes = [], []
    for quality in 10, 95:
        pf.write(path := tmp_path / name, image, quality=quality)
        errors.append(np.abs(pillow(path.read_bytes()) - image.astype(int)).mean())
        sizes.append(path.stat().st_size)
    assert 0 < errors[1] < 3 < errors[0]
    assert sizes[0] < sizes[1]


@pytest.mark.parametrize(
    ("shape", "written"),
    [
        ((6, 7), (6, 7, 1)),
        ((1, 6, 7, 3), (6, 7, 3)),
        ((1, 6, 5), (6, 5, 1)),
        ((1, 6, 4), (1, 6, 4)),
        ((1, 1), (1, 1, 1)),
    ],
)
def test_shapes(shape, written, tmp_path):
    image = textured(*written)
    pf.write(path := tmp_path / "a.png", image.reshape(shape))
    assert_array_equal(pf.read(path, "native"), image, strict=True)


def test_views_bgr_and_a_named_container(tmp_path):
    pf.write(path := tmp_path / "frame", IMAGE[::2, ::-1], container="png", source_channels="BGR")
    assert_array_equal(cv2.imread(str(path)), IMAGE[::2, ::-1])


@pytest.mark.parametrize(
    ("name", "image", "options", "words"),
    [
        ("a.png", np.zeros((3, 8, 8), np.uint8), {}, "chw_to_hwc"),
        ("a.png", np.zeros((1, 3, 8, 8), np.uint8), {}, "chw_to_hwc"),
        ("a.png", np.zeros((2, 8, 8, 3), np.uint8), {}, "one image at a time"),
        ("a.png", np.zeros((0, 8, 3), np.uint8), {}, "empty"),
        ("a.png", np.zeros(8, np.uint8), {}, "shape"),
        ("a.png", IMAGE.astype(np.float32), {}, "write it as TIFF, or scale"),
        ("a.jpg", IMAGE.astype(np.uint16), {}, "write it as PNG or TIFF"),
        ("a.tif", IMAGE > 9, {}, "bool.*astype"),
        ("a.jpg", textured(4, 4, 4), {}, "alpha.*write it as PNG"),
        ("a.bmp", textured(4, 4, 2), {}, "alpha.*write it as PNG"),
        ("a.webp", np.zeros((1, 16384), np.uint8), {}, "16383"),
        ("a.jpg", np.zeros((65501, 1), np.uint8), {}, "65500"),
        ("a.gif", IMAGE, {}, "path must end in .png"),
        ("png", IMAGE, {}, "path must end in .png"),
        ("a.png", IMAGE, {"container": "GIF"}, "container"),
        ("a.png", IMAGE, {"quality": 90}, "only to JPEG and WEBP"),
        ("a.jpg", IMAGE, {"quality": 101}, "quality"),
        ("a.png", IMAGE, {"compression": 10}, "compression"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_say_what_to_do(name, image, options, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        pf.write(tmp_path / name, image, **options)
    assert not os.listdir(tmp_path)


FULL_DISK = """
import resource, sys, numpy, pixfeed
noise = numpy.random.default_rng(0).integers(256, size=(80, 80, 3), dtype="u1")
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for path in sys.argv[1:]:
    try:
        pixfeed.write(path, noise.astype("u2") if "deep" in path else noise)
    except OSError as error:
        print(error.filename)
"""


def test_a_failed_write_leaves_the_old_file(tmp_path):
    names = ["a.bmp", "a.jpg", "a.png", "a.tif", "a.webp", "deep.png", "deep.tif"]
    for name in names:
        (tmp_path / name).write_bytes(b"old")
    result = run_python(FULL_DISK, *names, cwd=tmp_path)
    assert (result.stdout.split(), result.stderr) == (names, "")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(names, b"old")


@pytest.mark.parametrize(
    ("container", "options"),
    [("JPEG", {"quality": 70}), ("png", {"source_channels": "BGR"}), ("WEBP", {}), ("BMP", {}), (".tif", {})],
)
def test_encode_gives_the_bytes_that_write_saves(container, options, tmp_path):
    pf.write(tmp_path / "file", textured(20, 30), container=container, **options)
    data = pf.encode(textured(20, 30), container, **options)
    assert (type(data), data) == (bytes, (tmp_path / "file").read_bytes())


def test_encode_keeps_depth_and_checks_its_arguments():
    samples = textured(9, 9).astype(np.uint16) * 251
    for container in "PNG", "TIFF":
        assert np.array_equal(pf.read(pf.encode(samples, container), "native"), samples)
    for container, words in ("JPEG", "must be uint8"), ("GIF", "container must be"), (None, "container must be"):
        with pytest.raises(ValueError, match=words):
            pf.encode(samples, container)
