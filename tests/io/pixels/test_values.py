"""Values survive the way to 8 bits, or an error says that they do not; bands and depth survive in "native"."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

import pixfeed as pf
from pixfeed.io.opening import open_source
from pixfeed.io.options import ReadOptions
from tests.io.makers import deep, exif, make_profile, pillow, pypng, saved, tiff
from tests.support import encode, textured, to_pillow

pytestmark = pytest.mark.filterwarnings("error")

IMAGE, GREY = textured(20, 28), textured(20, 28, 1)
WIDE = make_profile("Wide gamut")


def opened(source, mode="RGB", **options):
    return open_source(source, ReadOptions(**options)).pixels(mode)


LOSSY = {
    "int32 file": (lambda: tiff(GREY.astype(np.int32)), (0, 255), GREY),
    "int32 Pillow image": (lambda: to_pillow(GREY.astype(np.int32)), (0, 255), GREY),
    "float file": (lambda: tiff(IMAGE.astype(np.float32)), (0, 255), IMAGE),
    "float Pillow image": (lambda: to_pillow(GREY.astype(np.float32)), (0, 255), GREY),
    "floats around zero": (lambda: tiff(GREY / 127.5 - 1), (-1, 1), GREY),
    "12 bits in a grey PNG": (lambda: pypng(GREY * np.uint16(16), 16), (0, 4080), GREY),
    "8 bits in a deep colour PNG": (lambda: pypng(IMAGE.astype(np.uint16), 16), (0, 255), IMAGE),
    "12 bits in a colour TIFF": (lambda: tiff(IMAGE * np.uint16(16)), (0, 4080), IMAGE),
    "a narrow band of 16 bits": (lambda: tiff(GREY + np.uint16(30000)), (30000, 30255), GREY),
    "signed": (lambda: tiff(GREY * np.int16(100) - np.int16(12000)), (-12000, 13500), GREY),
}


@pytest.mark.parametrize("kind", LOSSY)
def test_a_loss_is_an_error_and_value_range_prevents_it(kind):
    make, value_range, expected = LOSSY[kind]
    source = make()
    for call in pf.read, opened:
        with pytest.raises(ValueError, match="^<.*>: its values run from .*value_range=") as caught:
            call(source)
        assert not isinstance(caught.value, pf.DecodeError)
        assert (call(source, value_range=value_range) == expected).all()
    pf.read(source, "native")


@pytest.mark.parametrize("dtype", ["u2", "i2", "i4", "f4"])
def test_hot_pixels_and_a_fill_do_not_hide_a_loss(dtype):
    samples = (GREY * np.uint16(16)).astype(dtype)
    for place, values in (np.s_[3, 3], 32767), (np.s_[5, :3, 0], (9000, 17000, 30000)), (np.s_[:8], 32767):
        samples[place] = values
        with pytest.raises(ValueError, match="value_range") as caught:
            pf.Pipeline([]).batch([tiff(samples)], on_error="skip")
        assert dtype != "u2" or f"to {16 * int(GREY.max())}, apart from strays" in str(caught.value)


def test_dark_pictures_read():
    unit = textured(60, 80) / 255
    night = unit**4 * 0.03
    night[:6, :9] = unit[:6, :9]
    for samples in (unit * 0.1 * 65535).astype("u2"), (night * 65535).astype("u2"), IMAGE // 32 * np.uint16(257):
        assert_array_equal(pf.read(tiff(samples)), samples >> 8)
    assert pf.read(tiff((unit * 0.02).astype("f4"))).max() == 5


def test_ordinary_deep_images_read():
    unit = GREY / np.float32(255)
    with_gaps = np.where(GREY > 200, np.nan, unit)
    for samples in deep(9, 9, 3), unit, unit * 1.04 - 0.02, with_gaps, unit * 0, np.full((4, 4, 3), 9, np.uint16):
        assert pf.read(tiff(samples)).dtype == np.uint8


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "i8", "f4"])
def test_value_range_on_arrays_rounds_and_clips(dtype):
    values = np.array([[0, 10, 11, 30, 60, 110, 120]], dtype)
    for call in pf.read, opened:
        assert call(values, "L", value_range=(10, 110)).ravel().tolist() == [0, 0, 3, 51, 128, 255, 255]


def test_value_range_leaves_alpha_alone_and_applies_to_jpeg():
    rgba = textured(9, 9, 4)
    samples = np.dstack([rgba[:, :, :3] * np.uint16(4), rgba[:, :, 3] * np.uint16(257)])
    assert_array_equal(pf.read(pypng(samples, 16), "RGBA", value_range=(0, 1020)), rgba)
    assert_array_equal(opened(pypng(samples, 16), value_range=(0, 1020), background=9), pf.read(rgba, background=9))
    data = encode(IMAGE, "JPEG")
    assert_array_equal(pf.read(data, "BGR", value_range=(0, 85)), (pillow(data) * np.int64(3)).clip(0, 255)[..., ::-1])


@pytest.mark.parametrize(
    "options",
    [
        {"value_range": (5, 5)},
        {"value_range": (0, float("inf"))},
        {"value_range": 255},
        {"value_range": (0, 1), "mode": "native"},
        {"color": "p3"},
        {"color": "srgb", "mode": "index"},
    ],
    ids=str,
)
def test_wrong_options(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))) as caught:
        pf.read(encode(IMAGE), **options)
    assert not isinstance(caught.value, pf.DecodeError)


def in_srgb(picture, icc):
    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(picture, io.BytesIO(icc), srgb, outputMode="RGB"))


@pytest.mark.parametrize("container", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_profiles_are_named_and_applied_only_on_request(container):
    data, plain = encode(IMAGE, container, icc_profile=WIDE), encode(IMAGE, container)
    expected = in_srgb(to_pillow(pillow(data)), WIDE)
    assert np.abs(expected - pillow(data).astype(int)).mean() > 5
    for source in data, Image.open(io.BytesIO(data)):
        assert pf.info(source).profile == "Wide gamut"
        assert_array_equal(pf.read(source), pillow(data))
        assert_array_equal(pf.read(source, color="srgb"), expected)
        assert_array_equal(opened(source, "L", color="srgb"), pillow(to_pillow(expected), "L"))
    assert pf.info(plain).profile is None
    assert_array_equal(pf.read(plain, color="srgb"), pillow(plain))


def test_profiles_for_grey_with_alpha_and_in_many_segments():
    linear = make_profile("Linear grey", b"GRAY", gamma=1)
    assert_array_equal(pf.read(encode(GREY, icc_profile=linear), color="srgb"), in_srgb(to_pillow(GREY), linear))
    rgba = textured(9, 9, 4)
    expected = np.dstack([in_srgb(to_pillow(rgba[:, :, :3]), WIDE), rgba[:, :, 3]])
    assert_array_equal(pf.read(encode(rgba, icc_profile=WIDE), "RGBA", color="srgb"), expected)
    assert pf.info(encode(IMAGE, "JPEG", icc_profile=make_profile("x" * 140_000))).profile.startswith("xxx")


@pytest.mark.parametrize("container", ["JPEG", "TIFF"])
def test_a_cmyk_profile_applies_to_the_inks(container):
    icc = make_profile("Inks", b"CMYK")
    data = saved(to_pillow(IMAGE).convert("CMYK"), container, icc_profile=icc)
    assert_array_equal(pf.read(data, color="srgb"), in_srgb(Image.open(io.BytesIO(data)), icc))
    assert not np.array_equal(pf.read(data, color="srgb"), pf.read(data))


@pytest.mark.parametrize(("mode", "icc"), [("RGB", WIDE[:150]), ("RGB", b"nonsense"), ("CMYK", WIDE[:16] + b"CMYK")])
def test_a_broken_profile_is_an_error_where_it_is_wanted(mode, icc):
    data = saved(to_pillow(IMAGE).convert(mode), "JPEG", icc_profile=icc)
    assert pf.info(data).profile is None
    assert_array_equal(pf.read(data), pillow(data))
    with pytest.raises(pf.DecodeError, match="profile is damaged"):
        pf.read(data, color="srgb")


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_every_band_of_a_tiff_is_kept(dtype, planes):
    for count, colours in (2, 1), (3, 1), (4, 1), (4, 3), (5, 3), (13, 1), (13, 3):
        bands = deep(11, 18, count).astype(dtype)
        options = {"photometric": "rgb" if colours == 3 else "minisblack", "extrasamples": [0] * (count - colours)}
        data = tiff(bands, planarconfig=planes, compression="zlib" if count % 2 else None, **options)
        image = open_source(data, ReadOptions())
        assert (pf.info(data).bands, image.bands, image.dtype) == (count, count, bands.dtype)
        assert_array_equal(pf.read(data, "native"), bands, strict=True)
        assert_array_equal(image.pixels("native"), bands, strict=True)
        assert_array_equal(pf.read(bands, "native"), bands, strict=True)
        assert_array_equal(opened(bands, "native"), bands, strict=True)
        assert pf.info(bands).bands == count


def test_native_pixels_are_upright():
    assert_array_equal(opened(encode(IMAGE, exif=exif(6)), "native"), np.rot90(IMAGE, -1))


def test_bands_count_against_the_limit():
    data = tiff(textured(10, 10, 25), photometric="minisblack")
    assert pf.read(data, "native", max_pixels=313).shape == (10, 10, 25)
    with pytest.raises(pf.LimitError, match="25 bands"):
        pf.read(data, "native", max_pixels=312)
