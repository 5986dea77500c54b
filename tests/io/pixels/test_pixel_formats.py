"""Stored samples come back without loss, and convert as Pillow does or by scaling."""

import io
import itertools
import struct

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pixfeed as pf
from tests.io.makers import deep, hdr, overwritten, pillow, pypng, saved, tiff
from tests.support import encode, textured, to_pillow

LAYOUTS = {1: "Y", 2: "YA", 3: "RGB", 4: "RGBA"}


def check_native(data, samples, pixel_format):
    native, header = pf.read(data, "native"), pf.info(data)
    assert_array_equal(native, samples, strict=True)
    assert (header.height, header.width, header.pixel_format) == (*samples.shape[:2], pixel_format)


def check_like_pillow(data, reference=None):
    for mode in "RGB", "RGBA", "L":
        assert_array_equal(pf.read(data, mode, background=None), pillow(reference or data, mode), strict=True)
    assert_array_equal(pf.read(data, "BGR", background=None), pillow(reference or data)[:, :, ::-1], strict=True)


@pytest.mark.parametrize(
    ("container", "modes"),
    [
        *{
            "PNG": "1 L LA P RGB RGBA",
            "JPEG": "L RGB CMYK",
            "BMP": "1 L P RGB",
            "GIF": "L P",
            "TIFF": "1 L LA P PA RGB RGBA CMYK",
            "TGA": "L LA P RGB RGBA",
            "WEBP": "RGB RGBA",
            "AVIF": "L RGB RGBA",
            "PPM": "1 L RGB",
            "JPEG2000": "L LA RGB RGBA",
            "QOI": "RGB RGBA",
            "PCX": "L P RGB",
            "SGI": "L RGB RGBA",
            "DDS": "RGB RGBA",
            "ICO": "RGBA",
            "DIB": "RGB",
            "XBM": "1",
            "MSP": "1",
            "BLP": "P",
        }.items()
    ],
)
def test_8_bit_files_equal_pillow(container, modes):
    for mode in modes.split():
        data = saved(to_pillow(textured(37, 46, 4 if "A" in mode else 3)).convert(mode), container)
        check_like_pillow(data)
        header, native = pf.info(data), pf.read(data, "native")
        assert header.container == container
        assert native.shape == (header.height, header.width, len(header.pixel_format.replace("YCbCr", "YBR")) - 1)


@pytest.mark.parametrize(("channels", "bits", "interlace"), [*itertools.product(LAYOUTS, (8, 16), (False, True))])
def test_png_samples(channels, bits, interlace):
    samples = deep(13, 21, channels) if bits == 16 else textured(13, 21, channels)
    data = pypng(samples, bits, interlace=interlace)
    check_native(data, samples, f"{LAYOUTS[channels]}{bits}")
    check_like_pillow(data, to_pillow((samples >> (bits - 8)).astype(np.uint8)))


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_small_depths_expand_and_keep_their_transparent_level(bits):
    levels = textured(9, 11, 1) >> (8 - bits)
    expanded = levels * (255 // (2**bits - 1))
    check_native(pypng(levels, bits), expanded, "Y8")
    check_native(pypng(levels, bits, transparent=1), np.dstack([expanded, (levels != 1) * np.uint8(255)]), "YA8")


def test_a_transparent_colour_is_matched_at_full_depth():
    samples = np.array([[[1, 2, 60003], [1, 2, 60004]]], np.uint16)
    assert pf.read(pypng(samples, 16, transparent=(1, 2, 60003)), "RGBA")[0, :, 3].tolist() == [0, 255]


def test_a_png_whose_last_row_has_the_value_that_marks_unwritten_rows():
    for level in range(256):
        assert (pf.read(encode(np.full((2, 3), level, np.uint8))) == level).all()


@pytest.mark.parametrize("container", ["PNG", "GIF", "BMP", "TIFF", "TGA"])
@pytest.mark.parametrize(
    "palette", [textured(1, 256).tobytes(), bytes(v // 3 for v in range(768))], ids=["colours", "greys"]
)
def test_index_mode_keeps_indices(container, palette):
    indices = textured(12, 15, 1)
    picture = to_pillow(indices)
    picture.putpalette(palette)
    data = saved(picture, container, optimize=False)
    assert_array_equal(pf.read(data, "index"), indices, strict=True)
    assert_array_equal(pf.read(picture, "index"), indices, strict=True)
    assert_array_equal(pf.read(data), pillow(picture))


def test_index_mode_needs_a_palette():
    for source in encode(textured(8, 8)), encode(textured(8, 8, 1), "JPEG"), textured(8, 8):
        with pytest.raises(pf.DecodeError, match="needs an image with a palette.*'native'"):
            pf.read(source, "index")


@pytest.mark.parametrize("transparency", [5, bytes(range(0, 200, 3))])
def test_transparent_palettes(transparency):
    data = saved(to_pillow(textured(20, 20)).quantize(100), "PNG", transparency=transparency)
    check_native(data, pillow(data, "RGBA"), "RGBA8")
    assert_array_equal(pf.read(data, background=None), pillow(data, "RGBA")[:, :, :3])


def test_a_bmp_with_a_byte_per_pixel_and_a_black_and_white_palette():
    indices = textured(9, 13, 1) >> 7
    picture = to_pillow(indices)
    picture.putpalette([0, 0, 0, 255, 255, 255])
    assert_array_equal(pf.read(saved(picture, "BMP"), "L"), indices * 255)


@pytest.mark.parametrize(
    ("bits", "masks", "pixel_format"),
    [
        (16, (0xF800, 0x7E0, 0x1F, 0), "RGB8"),
        (16, (0xF00, 0xF0, 0xF, 0xF000), "RGBA8"),
        (32, (0xFF000000, 0xFF0, 0xFF0000, 0), "RGB8"),
        (32, (0x3FF00000, 0xFFC00, 0x3FF, 0), "RGB10"),
    ],
)
def test_bmp_bit_masks(bits, masks, pixel_format):
    words = np.random.default_rng(0).integers(2**bits, size=(5, 6))
    header = struct.pack("<2s8xIIiiHHI20x4I", b"BM", 70, 56, 6, -5, 1, bits, 3, *masks)
    brightest = 1023 if pixel_format == "RGB10" else 255
    samples = np.dstack([(words & mask) * brightest // mask for mask in masks if mask])
    data = header + words.astype(f"<u{bits // 8}").tobytes()
    check_native(data, samples.astype(np.min_scalar_type(brightest)), pixel_format)


def samples_of(dtype, channels):
    unit = deep(19, 35, channels) / 65535
    dtype = np.dtype(dtype)
    return (unit if dtype.kind == "f" else unit * np.iinfo(dtype).max).astype(dtype), unit


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">", "compression": "lzw"}, {"planarconfig": "separate"}, {"tile": (16, 16), "bigtiff": True}],
    ids=str,
)
def test_tiff_samples(dtype, options):
    for channels, layout in LAYOUTS.items():
        samples, unit = samples_of(dtype, channels)
        data = tiff(samples, **options)
        check_native(data, samples, layout + ("F" if dtype[0] == "f" else str(8 * samples.itemsize)))
        expected = unit[:, :, [0, 0, 0] if channels < 3 else [0, 1, 2]] * 255
        assert np.abs(pf.read(data, background=None) - expected).max() <= (3 if dtype == "i1" else 1)


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg", "group3", "group4"])
def test_compressed_tiff(compression):
    modes = {"jpeg": "L RGB YCbCr CMYK", "group3": "1", "group4": "1"}.get(compression, "1 L P RGB RGBA CMYK")
    for mode in modes.split():
        picture = to_pillow(textured(75, 53)).convert(mode)
        check_like_pillow(saved(picture, "TIFF", compression=compression, strip_size=2000))


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_cmyk_premultiplied_and_inverted_tiff(compression):
    ink = deep(10, 12, 4)
    data = tiff(ink, photometric="separated", compression=compression)
    check_native(data, ink, "CMYK16")
    check_like_pillow(data, Image.frombytes("CMYK", (12, 10), (ink >> 8).astype(np.uint8).tobytes()))
    check_like_pillow(tiff(textured(10, 12, 4), extrasamples=["assocalpha"], compression=compression))
    check_native(tiff(ink[:, :, :1], photometric="miniswhite", compression=compression), ~ink[:, :, :1], "Y16")


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("extras", [["assocalpha"], ["unspecified"], ["unassalpha", "unspecified"]], ids=str)
def test_extra_samples_in_planes_or_not(extras, compression):
    samples = textured(10, 12, 3 + len(extras))
    together = tiff(samples, extrasamples=extras, compression=compression)
    check_like_pillow(together)
    check_like_pillow(tiff(samples, extrasamples=extras, compression=compression, planarconfig="separate"), together)


def test_many_bands_are_refused_rather_than_dropped():
    with pytest.raises(ValueError, match="5 bands"):
        pf.read(tiff(deep(8, 8, 5), photometric="minisblack"))


def test_floats_go_from_0_to_1():
    values = np.array([[-1, 0, 0.25, 0.5, 1, 7, np.nan, np.inf, -np.inf]], np.float32)
    values = np.pad(values, ((0, 99), (0, 0)), constant_values=0.5)
    for source in values, tiff(values[:, :, None]), Image.fromarray(values):
        assert pf.read(source, "L")[0].ravel().tolist() == [0, 0, 64, 128, 255, 255, 0, 255, 0]


def test_negative_integers_are_black():
    assert pf.read(tiff(np.array([[[-9], [0], [32767]]], np.int16)), "L").ravel().tolist() == [0, 0, 255]


def test_an_ordinary_jpeg_is_ycbcr():
    data = encode(textured(33, 47), "JPEG")
    picture = Image.open(io.BytesIO(data))
    picture.draft("YCbCr", None)
    check_native(data, np.asarray(picture), "YCbCr8")
    data = encode(textured(33, 47), "JPEG", keep_rgb=True)
    check_native(data, pillow(data), "RGB8")
    data = saved(to_pillow(textured(33, 47)).convert("CMYK"), "JPEG")
    check_native(data, pillow(data, "CMYK"), "CMYK8")


@pytest.mark.parametrize(("channels", "pixel_format"), [(1, "Y12"), (3, "YCbCr12")])
def test_12_bit_jpeg(channels, pixel_format):
    data = imagecodecs.jpeg8_encode(deep(24, 31, channels, 12), level=95, bitspersample=12)
    stored = imagecodecs.jpeg8_decode(data, outcolorspace="YCbCr" if channels == 3 else None)
    check_native(data, stored.reshape(24, 31, -1), pixel_format)
    assert (pf.read(data) == imagecodecs.jpeg8_decode(data).reshape(24, 31, -1) >> 4).all()


@pytest.mark.parametrize(("samples", "pixel_format"), [(textured(9, 14), "RGB8"), (deep(9, 14, 1), "Y16")])
def test_lossless_jpeg(samples, pixel_format):
    check_native(
        imagecodecs.jpeg8_encode(samples, lossless=True, bitspersample=8 * samples.itemsize), samples, pixel_format
    )


@pytest.mark.parametrize(("channels", "bits"), [(1, 10), (3, 10), (3, 12), (4, 10)])
def test_deep_avif(channels, bits):
    samples = deep(18, 22, channels, bits)
    data = imagecodecs.avif_encode(samples, level=100, speed=10, bitspersample=bits)
    stored = imagecodecs.avif_decode(data).reshape(18, 22, -1)
    check_native(data, stored, f"{LAYOUTS[channels]}{bits}")
    assert np.abs(pf.read(data, background=None) - stored[:, :, :3] / (2**bits - 1) * 255).max() < 2


def test_deep_colour_in_rarer_containers():
    samples = deep(9, 14, 3)
    for data in b"P6 14 9 65535\n" + samples.astype(">u2").tobytes(), imagecodecs.jpeg2k_encode(samples, level=0):
        check_native(data, samples, "RGB16")
        assert np.abs(pf.read(data) - samples / 257).max() <= 1
    check_native(b"P5 14 9 65535\n" + samples[:, :, 0].astype(">u2").tobytes(), samples[:, :, :1], "Y16")
    with pytest.raises(pf.DecodeError, match="8 bits only"):
        pf.read(encode(textured(9, 14), "SGI", bpc=2), "native")


def test_radiance_in_any_order():
    rgbe = textured(5, 7, 4) | 128
    rgbe[:, :, 3] = 126 + rgbe[:, :, 3] % 5
    light = np.ldexp(rgbe[:, :, :3].astype(np.float32), rgbe[:, :, 3:].astype(int) - 136)
    check_native(hdr(rgbe), light, "RGBF")
    check_native(hdr(rgbe[::-1], "+Y 5 +X 7"), light, "RGBF")
    check_native(hdr(np.rot90(rgbe, -1), "+X 7 +Y 5"), light, "RGBF")
    check_native(hdr(np.rot90(rgbe), "-X 7 -Y 5"), light, "RGBF")


@pytest.mark.parametrize("container", ["GIF", "PNG", "WEBP", "AVIF", "MPO"])
def test_an_animation_gives_its_first_frame(container):
    first, *rest = (to_pillow(textured(24, 30, seed=seed)) for seed in range(3))
    check_like_pillow(saved(first, container, save_all=True, append_images=rest))


def test_a_gif_frame_smaller_than_its_canvas():
    data = overwritten(encode(textured(9, 12), "GIF"), 6, struct.pack("<HH", 20, 15))
    assert pf.info(data).width == 20
    check_like_pillow(data)


@pytest.mark.parametrize("background", [(255, 255, 255), (10, 200, 77), 0])
@pytest.mark.parametrize("channels", [2, 4])
def test_background_equals_pillows_compositing(background, channels):
    level, alpha = np.mgrid[:256, :256].astype(np.uint8)
    pixels = np.dstack([level, ~level, level // 2, alpha])[:, :, -channels:]
    colour = background if isinstance(background, tuple) else (background,) * 3
    expected = Image.alpha_composite(Image.new("RGBA", (256, 256), colour), to_pillow(pixels).convert("RGBA"))
    for source, mode in itertools.product([encode(pixels), pixels, to_pillow(pixels)], ["RGB", "RGBA", "L"]):
        assert_array_equal(pf.read(source, mode, background=background), pillow(expected, mode), strict=True)
