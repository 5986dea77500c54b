"""Real files, against the libraries that the corpus names as giving the right answer."""

import struct
import warnings

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import png
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import pixfeed as pf
from tests.io.makers import inserted, overwritten, pillow


def unchanged(path, **options):
    return pf.Pipeline([], layout="HWC", **options)(path)


def needed_options(path):
    return {"value_range": (0, 1023)} if path.name == "16bit.MM.cropped.tif" else {}


def files(corpus, pattern):
    paths = sorted(corpus.glob(pattern))
    assert paths
    return paths


def test_formats_and_orientations(corpus, capfd):
    beyond_pillow = ("rgb32bf.bmp", "monkey12.jpg", ".hdr", ".heif")
    for path in files(corpus, "formats/*/*") + files(corpus, "orientation/*.jpg"):
        header, pixels = pf.info(path), pf.read(path, **needed_options(path))
        assert pixels.shape == (header.height, header.width, 3), path
        assert pf.read(path, "native").shape[:2] == pixels.shape[:2], path
        assert_array_equal(unchanged(path, **needed_options(path)), pixels, str(path))
        if header.pixel_format.endswith("8") and not path.name.endswith(beyond_pillow):
            with Image.open(path) as picture, warnings.catch_warnings(action="ignore"):
                for mode in "RGB", "RGBA", "L":
                    assert_array_equal(
                        pf.read(path, mode, background=None), pillow(ImageOps.exif_transpose(picture), mode), str(path)
                    )
    assert capfd.readouterr() == ("", "")


def test_photos(corpus):
    for path in files(corpus, "photos/*") + files(corpus, "camera/*.*g"):
        assert np.array_equal(pf.read(path, orient=False), pillow(path.read_bytes())), path


def test_what_pillow_cannot_read(corpus):
    folder = corpus / "formats"
    assert_array_equal(pf.read(folder / "bmp/rgb32bf.bmp"), pf.read(folder / "bmp/rgb24.bmp"))
    monkey = (folder / "jpeg/monkey12.jpg").read_bytes()
    assert_array_equal(pf.read(monkey), imagecodecs.jpeg8_decode(monkey) >> 4)
    for path in files(folder, "hdr/*"):
        assert_array_equal(
            pf.read(path, "native"), cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[:, :, ::-1], strict=True
        )
    for path in files(folder, "heif/*"):
        assert_array_equal(pf.read(path), pillow(pillow_heif.open_heif(path).to_pillow()))
    for path in files(folder, "tiff/*"):
        stored = tifffile.imread(path)
        stored = np.atleast_3d(stored.transpose(1, 2, 0) if "planar" in path.name else stored)
        assert_array_equal(pf.read(path, "native"), stored, str(path), strict=True)


def test_pngsuite(corpus):
    for path in files(corpus, "pngsuite/*.png"):
        if path.name.startswith("x"):
            with pytest.raises(pf.DecodeError, match=path.name):
                pf.read(path)
            with pytest.raises(pf.DecodeError, match=path.name):
                unchanged(path)
            continue
        assert_array_equal(unchanged(path), pf.read(path), path.name)
        width, height, rows, header = png.Reader(bytes=path.read_bytes()).read()
        samples = np.array(list(rows), int).reshape(height, width, -1)
        if header["planes"] == 1 and not header["greyscale"]:
            assert_array_equal(pf.read(path, "index"), samples, path.name)
            samples = np.array(header["palette"])[samples[:, :, 0]]
        elif "transparent" in header:
            is_opaque = (samples != header["transparent"]).any(axis=2)
            samples = np.dstack([samples, is_opaque * (2 ** header["bitdepth"] - 1)])
        if header["greyscale"] and header["bitdepth"] < 8:
            samples = samples * 255 // (2 ** header["bitdepth"] - 1)
        assert_array_equal(pf.read(path, "native"), samples, path.name)


def test_no_cut_file_gives_other_pixels(corpus, capfd):
    for path in files(corpus, "formats/*/*"):
        data, whole = path.read_bytes(), pf.read(path, **needed_options(path))
        for share in 0.2, 0.6, 0.95:
            cut = data[: int(len(data) * share)] + (b"\xff\xd9" if data.startswith(b"\xff\xd8") else b"")
            try:
                pixels = pf.read(cut, **needed_options(path))
            except pf.DecodeError:
                continue
            assert np.array_equal(pixels, whole), (path, share)
    assert capfd.readouterr() == ("", "")


def test_arithmetic_and_oddly_sampled_jpegs_with_stray_bytes(corpus):
    for name in "testimgari.jpg", "video-001.q50.410.jpeg":
        data = (corpus / "formats/jpeg" / name).read_bytes()
        for odd in data[:-2], inserted(data, -2, bytes(50)), inserted(data, data.index(b"\xff\xda"), b"stray"):
            assert_array_equal(pf.read(odd), pillow(data))


def test_a_turned_heif_has_the_size_that_info_gives(corpus):
    data = (corpus / "formats/heif/samplefilehub.heif").read_bytes()
    # The file's second property, its size, gains a rotation after it, and what points past that place moves along.
    rotation = b"\0\0\0\x09irot\1"
    turned = bytearray(inserted(inserted(data, data.index(b"mdat") - 4, b"\x83"), data.index(b"ipma") - 4, rotation))
    extents = data.index(b"iloc") + 12
    growth = {data.index(b"meta") - 4: 10, data.index(b"iprp") - 4: 10, data.index(b"ipco") - 4: 9}
    growth |= {turned.index(b"ipma") - 4: 1, extents + 4: 10, extents + 28: 10, extents + 46: 10}
    for at, more in growth.items():
        struct.pack_into(">I", turned, at, struct.unpack_from(">I", turned, at)[0] + more)
    turned = overwritten(bytes(turned), turned.index(b"ipma") + 14, b"\3")
    assert (pf.info(turned).height, pf.info(turned).width) == (640, 426)
    assert_array_equal(pf.read(turned), pillow(pillow_heif.open_heif(turned).to_pillow()))
