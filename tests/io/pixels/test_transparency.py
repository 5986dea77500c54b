"""Transparent pixels go over white unless the caller says otherwise, and a picture is never lost on the way."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pixfeed as pf
from tests.io.makers import pillow, saved
from tests.support import encode, textured, to_pillow

RGBA = textured(37, 83, 4)
FILES = {
    "PNG": lambda: encode(RGBA),
    "grey PNG": lambda: encode(RGBA[:, :, 2:]),
    "palette PNG": lambda: saved(to_pillow(RGBA).quantize(60), "PNG"),
    "PNG with a transparent grey": lambda: encode(RGBA[:, :, :1] // 64 * 64, transparency=64),
    "GIF": lambda: saved(to_pillow(RGBA[:, :, :3]).quantize(9), "GIF", transparency=3),
    "WebP": lambda: encode(RGBA, "WEBP", lossless=True),
    "TIFF": lambda: encode(RGBA, "TIFF"),
}


def over(data, colour):
    picture = to_pillow(pillow(data, "RGBA"))
    return np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, colour), picture).convert("RGB"))


def whole(source, **options):
    return pf.Pipeline([], layout="HWC", **options)(source)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("kind", FILES)
def test_compositing_equals_pillows(kind):
    data = FILES[kind]()
    for options, expected in [
        ({}, over(data, "white")),
        ({"background": (9, 120, 250)}, over(data, (9, 120, 250))),
        ({"background": None}, pillow(data)),
    ]:
        for source in data, Image.open(io.BytesIO(data)), pillow(data, "RGBA"):
            assert_array_equal(pf.read(source, **options), expected)
            assert_array_equal(pf.read(source, "BGR", **options), expected[:, :, ::-1])
            assert_array_equal(whole(source, **options), expected)
            assert_array_equal(whole(source, output_channels="L", **options), pf.read(expected, "L"))
        assert_array_equal(pf.Pipeline([pf.Crop((5, 3, 70, 30))], layout="HWC", **options)(data), expected[3:30, 5:70])


def test_modes_that_hold_alpha_keep_it_by_default():
    data = encode(RGBA)
    for pixels in pf.read(data, "RGBA"), pf.read(data, "native"), whole(data, output_channels="native"):
        assert_array_equal(pixels, RGBA)
    assert_array_equal(pf.read(data, "RGBA", background=255)[:, :, :3], over(data, "white"))


def ink(level):
    image = np.full((40, 40, 4), level, np.uint8)
    image[:, :, 3] = 0
    image[30:33, 30:33, 3] = 255
    return image


@pytest.mark.parametrize("container", ["PNG", "TIFF", None])
@pytest.mark.parametrize(("level", "options"), [(255, {}), (0, {"background": None}), (7, {"background": 7})])
def test_a_lost_picture_is_an_error_that_skipping_does_not_hide(level, options, container):
    source = encode(ink(level), container) if container else ink(level)
    corner = pf.Pipeline([pf.Crop((0, 0, 4, 4))], **options)
    for call in lambda: pf.read(source, **options), lambda: corner.batch([source], on_error="skip"):
        with pytest.raises(ValueError, match=f"background={255 * (level < 128)}") as caught:
            call()
        assert not isinstance(caught.value, pf.DecodeError)
    assert np.ptp(pf.read(source, background=255 * (level < 128))) > 200


def test_flat_pictures_and_flat_crops_are_not_lost():
    for alpha in 0, 128, 255:
        blank = encode(np.full((9, 9, 4), (255, 255, 255, alpha), np.uint8))
        assert pf.read(blank).min() == whole(blank).min() == 255
    assert pf.Pipeline([pf.Crop((0, 0, 4, 4))])(encode(ink(0))).min() == 255


def test_presets_drop_alpha_as_their_libraries_do_and_the_default_is_stored():
    data = encode(RGBA)
    imagenet = pf.Pipeline.preset("imagenet", size=16)
    assert_array_equal(imagenet(data), imagenet(pillow(data)))
    assert_array_equal(pf.Pipeline.from_json(pf.Pipeline([], layout="HWC").to_json())(data), over(data, "white"))


def test_a_viewer_shows_white_ink_on_white_paper():
    assert np.ptp(pf.draw.grid([encode(ink(255))], cell=40)) > 200
