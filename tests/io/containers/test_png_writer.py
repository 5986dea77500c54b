"""What the PNG writer writes, Pillow and libpng (in OpenCV) read back equal."""

import io

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw

import pixfeed as pf
from tests.io.makers import deep, pillow, saved
from tests.support import encode, textured, to_pillow


def by_libpng(data):
    return np.atleast_3d(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))


def screenshot():
    page = Image.new("RGB", (640, 400), "white")
    ImageDraw.Draw(page).multiline_text((9, 9), pf.read.__doc__, "navy")
    return np.asarray(page)


def mask():
    y, x = np.mgrid[:300, :400]
    return ((np.hypot(y - 120, x - 150) // 40 + (x > y)) % 5).astype(np.uint8)


def test_random_shapes_and_statistics():
    rng = np.random.default_rng(0)
    for _ in range(150):
        height, width, channels = *rng.integers(1, rng.choice([4, 40, 200]), 2), rng.choice([1, 3, 4])
        # Geometric values make the deepest Huffman trees, and repeats make matches of every length.
        image = rng.geometric(rng.choice([0.001, 0.1, 0.5, 0.99]), (height, width, channels))
        image = image.astype(rng.choice(["u1", "u2"]))[:, np.arange(width) % rng.integers(1, 2 * width + 1)]
        data = pf.encode(image, "PNG", source_channels="BGR")
        assert_array_equal(by_libpng(data), image, strict=True)


def test_every_cpu_writes_the_same_bytes(isa):
    images = textured(70, 131), deep(9, 70, 4), screenshot()
    written = [pf.encode(image, "PNG") for image in images]
    pf._core.force_isa("scalar")
    assert written == [pf.encode(image, "PNG") for image in images]


def test_sizes_beside_pillows():
    for image, most in (textured(200, 300), 1.1), (screenshot(), 2), (mask(), 2), (mask() > 2, 2), (mask() * 0, 2):
        data = pf.encode(image, "PNG")
        assert_array_equal(np.asarray(Image.open(io.BytesIO(data))), image, strict=True)
        assert len(pf.encode(image, "PNG", compression=9)) <= len(data) <= most * len(encode(image))
    stored, smallest = (len(pf.encode(screenshot(), "PNG", compression=level)) for level in (0, 9))
    assert smallest < len(pf.encode(screenshot(), "PNG")) < screenshot().size < stored


@pytest.mark.parametrize(("highest", "stored"), [(255, "u1"), (256, "u2"), (65535, "u2")])
def test_integer_masks_keep_their_values(highest, stored):
    ids = np.linspace(0, highest, 35).astype(np.int64).reshape(5, 7, 1)
    assert_array_equal(by_libpng(pf.encode(ids, "PNG")), ids.astype(stored), strict=True)
    assert_array_equal(pf.read(pf.encode(ids - 9, "TIFF"), "native"), ids - 9)
    with pytest.raises(ValueError, match="from -9 to .*TIFF holds"):
        pf.encode(ids - 9, "PNG")


@pytest.mark.parametrize("count", [1, 2, 3, 5, 16, 17, 256])
@pytest.mark.parametrize("channels", [3, 4])
def test_palettes(count, channels):
    palette, ids = textured(count, 1, channels)[:, 0], textured(9, 13, 1)[:, :, 0].astype(int) % count
    data = pf.encode(ids, "PNG", palette=[tuple(colour) for colour in palette.tolist()])
    assert_array_equal(np.asarray(Image.open(io.BytesIO(data))), ids)
    assert_array_equal(pillow(data, "RGBA")[:, :, :channels], palette[ids])
    assert_array_equal(by_libpng(data)[:, :, 2::-1], palette[ids, :3])


@pytest.mark.parametrize(
    ("image", "container", "palette", "words"),
    [
        (mask(), "PNG", [(0, 0, 0)] * 4, "4 colours, but image holds the index 4"),
        (mask(), "PNG", [(0.5, 0, 0)] * 5, "whole numbers"),
        (mask(), "PNG", [0, 0, 0] * 5, "palette must be"),
        (textured(4, 4), "PNG", [(0, 0, 0)] * 256, "one channel"),
        (mask(), "JPEG", [(0, 0, 0)] * 5, "only to PNG"),
    ],
)
def test_wrong_palettes(image, container, palette, words):
    with pytest.raises(ValueError, match=words):
        pf.encode(image, container, palette=palette)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr"])
@pytest.mark.parametrize("container", ["PNG", "TIFF"])
def test_pillow_images(mode, container):
    picture = to_pillow(textured(11, 14, 4)).convert(mode)
    assert_array_equal(pillow(pf.encode(picture, container), "RGBA"), picture.convert("RGBA"))


def test_a_pillow_image_keeps_its_indices_and_transparency():
    picture = Image.open(io.BytesIO(saved(to_pillow(textured(11, 14)).quantize(9), "GIF", transparency=2)))
    data = pf.encode(picture, "PNG")
    assert_array_equal(pf.read(data, "index")[:, :, 0], picture)
    assert_array_equal(pillow(data, "RGBA"), picture.convert("RGBA"))


@pytest.mark.frameworks
def test_tensors():
    import torch

    image = textured(11, 14)
    assert_array_equal(pillow(pf.encode(torch.tensor(image), "PNG")), image)
    assert_array_equal(pillow(pf.encode(torch.tensor(image).permute(2, 0, 1), "PNG", source_layout="CHW")), image)
    assert_array_equal(pillow(pf.encode(torch.tensor(mask()).long()[None], "PNG"), "L")[:, :, 0], mask())


@pytest.mark.parametrize("noise", [2, 6, 20])
def test_a_grey_photo_stored_as_rgb_is_no_larger_than_pillows(noise):
    grey = textured(200, 300)[:, :, :1] + np.random.default_rng(0).normal(0, noise, (200, 300, 1))
    image = grey.clip(0, 255).astype(np.uint8).repeat(3, axis=2)
    data = pf.encode(image, "PNG")
    assert_array_equal(pillow(data), image)
    assert len(data) <= 1.1 * len(encode(image, "PNG"))
