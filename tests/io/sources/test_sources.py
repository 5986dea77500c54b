"""Every kind of source, through `read`, `info` and the pipeline's `open_source`."""

import base64
import dataclasses
import gzip
import io
import itertools
import json
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pixfeed as pf
from pixfeed.io.opening import open_source
from pixfeed.io.options import ReadOptions
from tests.io.makers import deep, exif, pillow
from tests.support import encode, textured, to_pillow

IMAGE = textured(30, 44)
MODES = ("RGB", "BGR", "RGBA", "L", "native")


class Trickle:
    """Like a network response: it cannot seek, and gives less than is asked for."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, size):
        return self._file.read(min(size, 100))


@pytest.mark.parametrize("container", ["JPEG", "PNG", "TIFF", "TGA"])
def test_every_kind_of_encoded_source(container, tmp_path):
    data = encode(IMAGE, container)
    path = tmp_path / os.fsdecode("фото 猫 é.BMP".encode() + b"\xff")
    path.write_bytes(data)
    with open(path, "rb") as file, gzip.open(io.BytesIO(gzip.compress(data))) as unzipped:
        for source in path, str(path), data, bytearray(data), memoryview(data), io.BytesIO(data), file, unzipped:
            assert pf.info(source) == pf.info(Trickle(data)) == pf.info(data)
            assert_array_equal(pf.read(source), pillow(data))
            assert_array_equal(open_source(source, ReadOptions()).pixels("RGB"), pillow(data))
    assert_array_equal(pf.read(Trickle(data)), pillow(data))


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[encode(IMAGE)])
    writer.start()
    assert_array_equal(pf.read(pipe), IMAGE)
    writer.join()


def test_a_file_object_is_read_from_where_the_image_is_and_left_as_it_was():
    first, second = encode(IMAGE), encode(~IMAGE)
    for position, expected in (0, IMAGE), (4, IMAGE), (len(first), ~IMAGE), (len(first + second), IMAGE):
        file = io.BytesIO(first + second)
        file.seek(position)
        assert_array_equal(pf.read(file), expected)
        assert file.tell() == position


def test_one_file_object_or_lazy_image_on_many_threads(tmp_path):
    image = textured(300, 300)
    pf.write(path := tmp_path / "a.png", image)
    with open(path, "rb") as file, Image.open(path) as lazy, ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(each, image) for each in pool.map(pf.read, [lazy] * 8 + [file] * 8))


def test_a_missing_file_is_caught_both_ways_and_pickles(tmp_path):
    for call in pf.read, pf.info:
        with pytest.raises(FileNotFoundError) as caught:
            call(tmp_path / "gone.jpg")
        error = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(error, pf.DecodeError)
        assert isinstance(error, FileNotFoundError)
        assert str(error) == f"{error.filename}: No such file or directory" == str(caught.value)


def test_other_paths_that_cannot_be_read(tmp_path):
    causes = {tmp_path: "directory", "a\0b": "not a valid path", "x" * 999: "too long", "s3://a/b": "URLs are not"}
    for (path, cause), call in itertools.product(causes.items(), [pf.read, pf.info]):
        with pytest.raises(pf.DecodeError, match=cause):
            call(path)


def test_errors_name_file_objects_and_lazy_images(tmp_path):
    (path := tmp_path / "cut.png").write_bytes(encode(IMAGE)[:999])
    with open(path, "rb") as file, Image.open(path) as lazy:
        for source in file, lazy:
            with pytest.raises(pf.DecodeError, match="cut.png: .*truncated"):
                pf.read(source)


def test_lazy_images_that_cannot_be_loaded():
    with Image.open(io.BytesIO(encode(IMAGE))) as closed:
        pass
    for picture, cause in (closed, "closed before"), (Image.open(io.BytesIO(encode(IMAGE, "EPS"))), "outside program"):
        with pytest.raises(pf.DecodeError, match=cause):
            pf.read(picture)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_arrays_and_pillow_images_convert_like_files(channels):
    pixels = textured(12, 17, channels)
    sources = pixels, np.asfortranarray(pixels), to_pillow(pixels), Image.open(io.BytesIO(encode(pixels)))
    for source, mode in itertools.product(sources, MODES):
        assert_array_equal(pf.read(source, mode), pf.read(encode(pixels), mode), strict=True)
        assert pf.info(source) == dataclasses.replace(pf.info(encode(pixels)), container=None)
    for source in pixels.astype(np.uint16) * 257, (pixels.astype(np.uint16) * 257).astype(">u2"), pixels / 255:
        assert_array_equal(pf.read(source, "RGBA"), pf.read(pixels, "RGBA"), strict=True)


@pytest.mark.parametrize("mode", ["1", "P", "PA", "CMYK", "YCbCr", "HSV", "LAB", "RGBX", "RGBa"])
def test_other_pillow_modes(mode):
    picture = to_pillow(textured(12, 17, 4 if mode in ("PA", "RGBa") else 3)).convert(mode)
    assert_array_equal(
        pf.read(picture, background=None), pillow(picture.convert("RGBA") if mode == "RGBa" else picture)
    )


def test_16_bit_pillow_images_are_scaled():
    samples = deep(9, 11, 1)
    big_endian = Image.frombytes("I;16B", (11, 9), samples.astype(">u2").tobytes())
    for picture in to_pillow(samples), big_endian, Image.open(io.BytesIO(encode(samples, "PPM"))):
        assert_array_equal(pf.read(picture, "native"), samples, strict=True)
        assert_array_equal(pf.read(picture, "L"), samples >> 8)


def test_a_pillow_image_is_taken_as_it_is():
    picture = Image.open(io.BytesIO(encode(IMAGE, exif=exif(6))))
    assert_array_equal(pf.read(picture), IMAGE)
    assert pf.info(picture).orientation == 1


@pytest.mark.parametrize("mode", MODES)
def test_results_own_their_memory(mode):
    grey = textured(9, 9, 1)
    for source in (
        IMAGE,
        grey,
        grey[:, :, 0],
        to_pillow(IMAGE),
        encode(IMAGE),
        encode(IMAGE, "JPEG"),
        encode(grey, "GIF"),
    ):
        flags = pf.read(source, mode).flags
        assert (flags.owndata, flags.writeable, flags.c_contiguous) == (True, True, True)
        assert not (isinstance(source, np.ndarray) and np.shares_memory(pf.read(source, mode), source))


def test_source_channels_concerns_arrays_only():
    rgba = textured(8, 9, 4)
    assert_array_equal(pf.read(rgba[:, :, [2, 1, 0, 3]], "RGBA", source_channels="BGR"), rgba)
    assert_array_equal(pf.read(IMAGE[:, :, ::-1], "L", source_channels="BGR"), pf.read(IMAGE, "L"))
    assert_array_equal(pf.read(encode(IMAGE), source_channels="BGR"), IMAGE)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_pipelines_get_views_of_arrays_in_their_dtype(dtype):
    rgba = textured(8, 9, 4).astype(dtype)
    for source, order, expected in (
        (rgba, "RGB", [0, 1, 2]),
        (rgba, "BGR", [2, 1, 0]),
        (rgba[:, :, :3], "BGR", [2, 1, 0]),
    ):
        image = open_source(source, ReadOptions(background=None), order)
        assert np.shares_memory(image.pixels("RGB"), rgba) or (order, source.shape[2]) == ("BGR", 4)
        assert_array_equal(image.pixels("RGB"), rgba[:, :, expected], strict=True)
        grey = image.pixels("L")
        assert grey.dtype == dtype
        assert np.abs(grey[:, :, 0] - rgba[:, :, expected] @ [0.299, 0.587, 0.114]).max() < 0.51


@pytest.mark.parametrize(("dtype", "opaque"), [(np.uint16, 65535), (np.float32, 1)])
def test_deep_arrays_are_composited_in_their_own_range(dtype, opaque):
    rgba = (np.array([[[1, 0, 0, 1], [1, 0, 0, 0], [1, 0, 0, 0.2]]]) * opaque).astype(dtype)
    pixels = open_source(rgba, ReadOptions(background=(0, 255, 51))).pixels("RGB")
    np.testing.assert_allclose(pixels / opaque, [[[1, 0, 0], [0, 1, 0.2], [0.2, 0.8, 0.16]]], atol=1e-5)


@pytest.mark.parametrize("size", [(75, 101), (1, 1), (3, 7), (9, 17)])
@pytest.mark.parametrize(("mode", "options"), [("RGB", {}), ("RGB", {"progressive": True}), ("L", {}), ("CMYK", {})])
def test_reduced_decoding_equals_pillows_draft(size, mode, options):
    buffer = io.BytesIO()
    to_pillow(textured(*size)).convert(mode).save(buffer, "JPEG", exif=exif(6), **options)
    image = open_source(buffer.getvalue(), ReadOptions())
    assert image.reducible
    for reduce in 2, 4, 8:
        # draft never goes below the size asked for, so a tiny image is given its scale directly.
        reduced = [-(-side // reduce) for side in size[::-1]]
        stored = "CMYK;I" if mode == "CMYK" else mode
        expected = Image.frombytes(mode, reduced, buffer.getvalue(), "jpeg", stored, "", reduce, 0)
        if min(size) >= 8:
            expected = Image.open(buffer)
            expected.draft(None, (size[1] // reduce, size[0] // reduce))
        assert (image.pixels("RGB", reduce) == np.rot90(pillow(expected), -1)).all()
        assert_array_equal(image.pixels("L", reduce), np.rot90(pillow(expected, "L"), -1))
    assert not open_source(encode(IMAGE), ReadOptions()).reducible


def test_options_become_plain_values():
    options = ReadOptions(np.True_, np.array([1, 2, 3]), "pad", np.int64(9), {"png", "jpg", "MPO"})
    assert options == ReadOptions(True, (1, 2, 3), "pad", 9, ("JPEG", "PNG"))
    again = ReadOptions(**json.loads(json.dumps(dataclasses.asdict(options))))
    assert hash(again) == hash(options)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"mode": "rgb"}, ValueError, "mode must be one of"),
        ({"orient": "yes"}, TypeError, "orient"),
        ({"background": (0, 0, 256)}, ValueError, "background"),
        ({"background": (0, 0)}, ValueError, "background"),
        ({"background": "white"}, TypeError, "background"),
        ({"background": 0, "mode": "native"}, ValueError, "background"),
        ({"truncated": True}, ValueError, "truncated"),
        ({"max_pixels": 0}, ValueError, "max_pixels"),
        ({"containers": []}, ValueError, "containers"),
        ({"containers": ["EPS"]}, ValueError, "containers.*'EPS'"),
        ({"containers": 3}, TypeError, "containers"),
        ({"source_channels": "GBR"}, ValueError, "source_channels"),
        ({"source": None}, TypeError, "source must be a path"),
        ({"source": 0}, TypeError, "source must be a path"),
        ({"source": io.StringIO("text")}, TypeError, "binary mode"),
        ({"source": np.zeros((3, 8, 8), np.uint8)}, ValueError, "chw_to_hwc"),
        ({"source": np.zeros((0, 8, 3), np.uint8)}, ValueError, "empty"),
        ({"source": np.zeros((8, 8, 3), np.int64)}, TypeError, "int64.*astype"),
        ({"source": Image.new("RGB", (0, 4))}, ValueError, "empty"),
    ],
)
def test_wrong_arguments(arguments, error, words):
    with pytest.raises(error, match=words) as caught:
        pf.read(**{"source": encode(IMAGE)} | arguments)
    assert not isinstance(caught.value, pf.DecodeError)


@pytest.mark.parametrize("size", [1, 200])
def test_encoded_text_given_as_a_path_is_explained_and_not_echoed(size):
    text = base64.b64encode(encode(textured(size, size))).decode()
    for call in pf.read, pf.info, pf.Pipeline([]):
        with pytest.raises(pf.DecodeError, match="decode it first") as caught:
            call(text)
        assert len(repr(caught.value) + str(caught.value)) < 400


def test_an_overlong_name_is_cut_short():
    with pytest.raises(pf.DecodeError, match=r"^x{80}\.\.\.x{80}: File name too long"):
        pf.read("x" * 99_999)
