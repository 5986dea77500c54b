import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

import pixfeed as pf
from pixfeed.io.opening import open_source
from pixfeed.io.options import ReadOptions
from tests.io.makers import exif, inserted, pillow, png_chunk
from tests.support import encode, textured

IMAGE = textured(20, 31)


def upright_by_pillow(data, mode="RGB"):
    return pillow(ImageOps.exif_transpose(Image.open(io.BytesIO(data))), mode)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("container", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_equals_exif_transpose(container, orientation):
    data, plain = encode(IMAGE, container, exif=exif(orientation)), encode(IMAGE, container)
    expected = upright_by_pillow(data)
    for mode in "RGB", "RGBA", "L":
        assert_array_equal(pf.read(data, mode), upright_by_pillow(data, mode))
    assert_array_equal(pf.read(data, "BGR"), expected[:, :, ::-1])
    assert_array_equal(open_source(data, ReadOptions()).pixels("RGB"), expected)
    assert_array_equal(pf.read(data, orient=False), pillow(plain))
    for orient, shape in (True, expected.shape), (False, IMAGE.shape):
        header, opened = pf.info(data, orient=orient), open_source(data, ReadOptions(orient=orient))
        assert (header.height, header.width) == (opened.height, opened.width) == shape[:2]
        assert (header.orientation, opened.orientation) == (orientation, orientation if orient else 1)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_images_larger_than_the_pieces_they_are_turned_in(orientation):
    data = encode(textured(301, 530), "TIFF", exif=exif(orientation))
    assert_array_equal(pf.read(data), upright_by_pillow(data))


@pytest.mark.parametrize("orientation", [0, 9, 65535])
def test_values_that_are_not_valid_mean_upright(orientation):
    data = encode(IMAGE, "JPEG", exif=exif(orientation))
    assert pf.info(data).orientation == 1
    assert_array_equal(pf.read(data), pillow(data))


def test_the_other_places_where_pillow_finds_an_orientation():
    xmp = '<rdf:Description tiff:Orientation="8"/>'
    in_xmp, in_profile = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    in_xmp.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    in_profile.add_text("Raw profile type exif", f"\nexif\n{len(exif(8))}\n{exif(8).hex()}\n", zip=True)
    after_pixels = inserted(encode(IMAGE), -12, png_chunk(b"eXIf", exif(8)[6:]))
    files = [encode(IMAGE, container, xmp=xmp.encode()) for container in ("JPEG", "WEBP")]
    for data in *files, encode(IMAGE, pnginfo=in_xmp), encode(IMAGE, pnginfo=in_profile), after_pixels:
        assert pf.info(data).orientation == 8
        assert_array_equal(pf.read(data), np.rot90(pillow(data)))
        assert_array_equal(pf.read(data), upright_by_pillow(data))
    assert pf.info(encode(IMAGE, "JPEG", exif=exif(3), xmp=xmp.encode())).orientation == 3


def test_an_orientation_survives_damage_to_the_rest_of_the_exif():
    block = Image.Exif()
    block.update({271: "a long make of camera", 274: 6, 305: "a long name of software"})
    assert pf.info(encode(IMAGE, "JPEG", exif=block.tobytes()[:44])).orientation == 6
