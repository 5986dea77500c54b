"""If the pixels are intact, a file reads. If not, the error names it and the cause. Nothing is printed either way."""

import functools
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageFile

import pixfeed as pf
from pixfeed.io.failures import MissingOptionError
from tests.io import makers
from tests.io.makers import inserted, jpeg_segment, overwritten, pillow, png_chunk, png_stream, saved, with_png_stream
from tests.support import encode, textured, to_pillow

pytestmark = pytest.mark.filterwarnings("error")

IMAGE = textured(56, 72)
PICTURE = to_pillow(IMAGE)
JPEGS = {
    "baseline": lambda: encode(IMAGE, "JPEG"),
    "progressive": lambda: encode(IMAGE, "JPEG", progressive=True),
    "restarts": lambda: encode(IMAGE, "JPEG", restart_marker_rows=1),
    "progressive restarts": lambda: encode(IMAGE, "JPEG", progressive=True, restart_marker_rows=2),
    "grey": lambda: saved(PICTURE.convert("L"), "JPEG"),
    "RGB": lambda: encode(IMAGE, "JPEG", keep_rgb=True),
    "CMYK": lambda: saved(PICTURE.convert("CMYK"), "JPEG"),
    "12 bits": lambda: imagecodecs.jpeg8_encode(makers.deep(56, 72, 3, 12), level=60, bitspersample=12),
}
TIFFS = {
    "LZW TIFF": lambda: encode(IMAGE, "TIFF", compression="tiff_lzw"),
    "palette TIFF": lambda: saved(PICTURE.convert("P"), "TIFF", compression="tiff_adobe_deflate"),
    "fax TIFF": lambda: saved(PICTURE.convert("1"), "TIFF", compression="group4"),
    "JPEG TIFF": lambda: encode(IMAGE, "TIFF", compression="jpeg"),
    "deep TIFF": lambda: makers.tiff(makers.deep(40, 40, 3), compression="zlib", tile=(16, 16)),
}
PLAIN = ["PNG", "GIF", "BMP", "TGA", "TIFF", "WEBP", "AVIF", "PPM", "JPEG2000", "ICO"]
MAKERS = JPEGS | TIFFS | {name: functools.partial(encode, IMAGE, name) for name in PLAIN}
MAKERS["interlaced PNG"] = lambda: makers.pypng(makers.deep(20, 20, 3), 16, interlace=True)
MAKERS["HDR"] = lambda: imagecodecs.rgbe_encode(IMAGE.astype(np.float32) / 255)


@functools.cache
def sound(kind):
    return bytes(MAKERS[kind]())


@pytest.fixture(autouse=True)
def _silence(capfd, caplog):
    yield
    assert capfd.readouterr() == ("", "")
    assert not [record for record in caplog.get_records("call") if record.levelname != "DEBUG"]


@pytest.fixture(params=[False, True], ids=["", "lax Pillow"])
def _either_setting(request, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", request.param)


def refused(data, cause, **options):
    with pytest.raises(pf.DecodeError, match=f"^<bytes>: .*({cause})"):
        pf.read(data, **options)


def end_marker(data):
    ends = {b"\xff\xd8": b"\xff\xd9", b"\x89P": png_chunk(b"IEND", b""), b"GI": b"\0;"}
    return ends.get(data[:2], b"")


@pytest.mark.usefixtures("_either_setting")
@pytest.mark.parametrize("kind", MAKERS)
def test_files_cut_short(kind):
    data = sound(kind)
    for length in np.linspace(0.3, 0.97, 12) * len(data):
        refused(data[: int(length)], "cut short")
        refused(data[: int(length)] + end_marker(data), "cut short|corrupt|damaged")


@pytest.mark.parametrize("kind", ["baseline", "progressive restarts", "PNG", "GIF", "WEBP", "TIFF"])
def test_no_cut_gives_other_pixels(kind):
    data, whole = sound(kind), pf.read(sound(kind))
    for length in [*range(200), *range(len(data) - 40, len(data))]:
        try:
            pixels = pf.read(data[:length])
        except pf.DecodeError:
            continue
        assert_array_equal(pixels, whole)


def test_a_progressive_jpeg_cut_between_scans():
    data = sound("progressive")
    starts = [at for at in range(len(data)) if data[at : at + 2] == b"\xff\xda"]
    for start in starts[1:]:
        refused(data[:start] + b"\xff\xd9", "cut short")
    refused(data[: starts[1]] + data[starts[2] :], "corrupt|cut short")


def test_scans_are_limited():
    data = sound("progressive")
    first = data.index(b"\xff\xda")
    with pytest.raises(pf.LimitError, match="500 scans"):
        pf.read(inserted(data, first, data[first : first + 14] * 600))


def before_first_scan(data, extra):
    return inserted(data, data.index(b"\xff\xda"), extra)


def after_first_run(data, extra):
    """Inside the coded data where there is a place for it: before a restart marker, another scan or the end."""
    first = data.index(b"\xff\xda") + 2
    at = next(at for at in range(first, len(data)) if data[at] == 0xFF and data[at + 1])
    return inserted(data, at, extra)


THUMBNAIL = encode(textured(8, 8), "JPEG")
JPEG_ODDITIES = {
    "bytes among the headers": lambda data: before_first_scan(data, b"stray\0\xff\0"),
    "random bytes among the headers": lambda data: before_first_scan(data, b"x" + np.random.default_rng(0).bytes(3000)),
    "fill bytes": lambda data: before_first_scan(data[:-2], b"\xff" * 9) + b"\xff\xff\xff\xd9",
    "bytes after a run of coded data": lambda data: after_first_run(data, bytes(40)),
    "bytes before the end": lambda data: data[:-2] + b"padding " * 99 + data[-2:],
    "bytes after the end": lambda data: data + b"\xff\xd8\xff a video" * 99,
    "bytes before the start": lambda data: b"\xef\xbb\xbf\r\n<b>Warning</b>\n" + data,
    "no end marker": lambda data: data[:-2],
    "an unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\7"),
    "broken EXIF": lambda data: inserted(data, 2, jpeg_segment(0xE1, b"Exif\0\0II*\0\x08\0\0\0\xff\xff" + bytes(30))),
    "EXIF that is not": lambda data: inserted(data, 2, jpeg_segment(0xE1, b"Exif\0\0nonsense")),
    "a broken profile": lambda data: inserted(data, 2, jpeg_segment(0xE2, b"ICC_PROFILE\0")),
    "a broken list of pictures": lambda data: inserted(data, 2, jpeg_segment(0xE2, b"MPF\0II*\0\xff\xff")),
    "a thumbnail outside its segment": lambda data: inserted(
        data, 2, jpeg_segment(0xE1, b"Exif\0\0") + b"II" + THUMBNAIL
    ),
    "megabytes of comments": lambda data: inserted(data, 2, jpeg_segment(0xFE, bytes(65000)) * 50),
}


@pytest.mark.parametrize("oddity", JPEG_ODDITIES)
def test_jpeg_oddities_are_harmless_and_hide_no_damage(oddity):
    for kind in JPEGS:
        data = sound(kind)
        for mode in "RGB", "native":
            assert_array_equal(pf.read(JPEG_ODDITIES[oddity](data), mode), pf.read(data, mode), err_msg=kind)
        # Bytes put exactly where data is missing are taken for that data; JPEG has no checksum to tell them apart.
        has_one_run = "progressive" not in kind and "restarts" not in kind
        if oddity != "bytes before the end" and not (oddity == "bytes after a run of coded data" and has_one_run):
            refused(JPEG_ODDITIES[oddity](data[:-60] + b"\xff\xd9"), "cut short")


def test_zeroed_scan_parameters_are_harmless():
    data = sound("baseline")
    assert_array_equal(pf.read(overwritten(data, data.index(b"\xff\xda") + 11, bytes(3))), pillow(data))


def test_a_flat_arithmetic_jpeg_is_not_taken_for_a_cut_one():
    # Mid grey, 300 by 400, as `jpegtran -arithmetic -progressive` codes it: nearly all its bytes are left-out zeros.
    all_channels = "ffda000c03 0100 0210 0310 0000"
    data = (
        b"\xff\xd8"
        + jpeg_segment(0xDB, b"\0" + b"\1" * 64)
        + bytes.fromhex(
            "ffca0011 08 012c 0190 03 012200 021100 031100"
            f"{all_channels} 01 4bc6"
            "ffda0008010100 013f00 a6  ffda0008010201 013f00 a6  ffda0008010301 013f00 a6"
            f"{all_channels} 10 4bc6 ffd9"
        )
    )
    assert_array_equal(pf.read(data), np.full((300, 400, 3), 128))


def test_a_lost_restart_interval():
    data = sound("restarts")
    lost = data[: data.index(b"\xff\xd1")] + data[data.index(b"\xff\xd2") :]
    refused(lost, "corrupt|cut short")
    refused(after_first_run(lost, bytes(40)), "corrupt|cut short")


def test_a_hole_of_zeros_in_a_jpeg():
    smooth = np.asarray(PICTURE.resize((900, 700), Image.Resampling.BICUBIC))
    data = encode(smooth, "JPEG", quality=95, optimize=True)
    refused(overwritten(data, 8192, bytes(16384)), "corrupt|cut short")


PNG_ODDITIES = {
    "a bad checksum on text": lambda data: inserted(data, 33, png_chunk(b"tEXt", b"a\0b")[:-1] + b"?"),
    "a wrong length on text": lambda data: inserted(data, 33, b"\0\0\0\2" + png_chunk(b"tEXt", b"a\0bcdefg")[4:]),
    "a length past the end": lambda data: inserted(data, 33, b"\7\0\0\0" + png_chunk(b"tEXt", b"a\0b")[4:]),
    "huge text": lambda data: inserted(data, 33, png_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(2**23), 1))),
    "huge XMP": lambda data: inserted(
        data, 33, png_chunk(b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(bytes(2**23), 1))
    ),
    "a broken profile": lambda data: inserted(data, 33, png_chunk(b"iCCP", b"a\0\7nonsense")),
    "broken EXIF": lambda data: inserted(data, 33, png_chunk(b"eXIf", b"MM\0*\xff\xff\xff\xff")),
    "a broken animation": lambda data: inserted(data, 33, png_chunk(b"acTL", bytes(8))),
    "text cut short after the pixels": lambda data: data[:-12] + png_chunk(b"tEXt", bytes(99))[:50],
    "no end marker": lambda data: data[:-12],
    "bytes around": lambda data: b"\n" + data + b"trailing" * 99,
    "spare pixel data": lambda data: with_png_stream(
        data, zlib.compress(zlib.decompress(png_stream(data)) + bytes(999))
    ),
}


@pytest.mark.parametrize("oddity", PNG_ODDITIES)
@pytest.mark.parametrize("kind", ["PNG", "interlaced PNG"])
def test_png_oddities_are_harmless(oddity, kind):
    assert_array_equal(pf.read(PNG_ODDITIES[oddity](sound(kind)), "native"), pf.read(sound(kind), "native"))


@pytest.mark.usefixtures("_either_setting")
@pytest.mark.parametrize("mode", ["RGB", "native"])
@pytest.mark.parametrize("kind", ["PNG", "interlaced PNG"])
def test_damaged_png_pixels(kind, mode):
    data = sound(kind)
    stream = png_stream(data)
    rows = zlib.decompress(stream)
    refused(overwritten(data, len(data) - 16, b"????"), "checksum .CRC", mode=mode)
    refused(overwritten(data, len(data) // 2, b"?"), "checksum .CRC", mode=mode)
    refused(with_png_stream(data, stream[:-4] + b"????"), "checksum .Adler", mode=mode)
    refused(with_png_stream(data, zlib.compress(rows + bytes(999))[:-4] + b"????"), "checksum .Adler", mode=mode)
    refused(with_png_stream(data, stream[: len(stream) // 2]), "cut short", mode=mode)
    refused(with_png_stream(data, zlib.compress(rows[: -(1 + 72 * 3)])), "cut short", mode=mode)
    refused(with_png_stream(data, zlib.compress(b"\x09" + rows[1:])), "filter", mode=mode)


@pytest.mark.parametrize("kind", TIFFS)
def test_corrupt_tiff_pixels(kind):
    data = sound(kind)
    start = len(data) // 2 if kind == "deep TIFF" else 100
    refused(overwritten(data, start, b"\xff\xd9" + b"\0\0\xff" * 70), "corrupt|cut short")


def test_no_damage_to_a_deflated_tiff_gets_past_its_checksum():
    data = encode(IMAGE, "TIFF", compression="tiff_adobe_deflate")
    for position in range(100, len(data) - 300, 199):
        refused(overwritten(data, position, b"damage"), "corrupt")


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "jpeg"])
def test_broken_tiff_metadata_is_harmless(compression):
    data = encode(IMAGE, "TIFF", compression=compression, tiffinfo={270: "a description", 274: 1})
    broken = overwritten(data, data.index(struct.pack("<HH", 270, 2)) + 4, b"\xff\xff\xff\x0f" * 2)
    broken = overwritten(broken, data.index(struct.pack("<HH", 274, 3)) + 8, b"\x63")
    assert_array_equal(pf.read(broken), pillow(data))


@pytest.mark.parametrize("container", ["WEBP", "AVIF"])
def test_broken_exif_is_harmless(container):
    exif = Image.Exif()
    exif[270] = "a description"
    data = encode(IMAGE, container, exif=exif)
    broken = overwritten(data, data.index(b"MM\0*") + 8, b"\xff" * 14)
    assert_array_equal(pf.read(broken), pillow(data))
    if container == "WEBP":
        assert_array_equal(pf.read(data[:-9]), pillow(data))


@pytest.mark.parametrize("kind", MAKERS)
def test_bytes_after_the_image_are_harmless(kind):
    assert_array_equal(pf.read(sound(kind) + b"\0trailing bytes\xff" * 40), pf.read(sound(kind)))


@pytest.mark.parametrize("kind", ["baseline", "restarts", "CMYK", "PNG", "GIF", "TIFF", "PPM", "BMP", "TGA"])
def test_pad_keeps_what_there_is(kind):
    data, whole = sound(kind), pf.read(sound(kind))
    padded = pf.read(data[: len(data) * 3 // 4], truncated="pad")
    first, last = (slice(-12, None), 0) if kind in ("BMP", "TGA") else (slice(12), -1)
    assert_array_equal(padded[first], whole[first])
    assert len(np.unique(padded[last, -8:], axis=0)) == 1


@pytest.mark.parametrize("kind", ["baseline", "restarts", "PNG"])
def test_pad_equals_pillows_lax_reading(kind, monkeypatch):
    cut = sound(kind)[: len(sound(kind)) // 2]
    padded = pf.read(cut, truncated="pad")
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_array_equal(padded, pillow(cut))


def test_pad_gives_a_progressive_jpeg_without_its_detail():
    data = sound("progressive")
    for length in range(len(data) // 2, len(data), 37):
        assert np.abs(pf.read(data[:length], truncated="pad") - pillow(data).astype(int)).mean() < 20


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><html><title>404 Not Found</title></html>", "HTML page"),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "XML text"),
        (b'{"error": "not found"}', "JSON"),
        (b'<?xml version="1.0"?>\n<svg></svg>', "SVG"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "Git LFS pointer"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 8 8\n", "EPS.*outside program"),
        (b"%PDF-1.4\n" + THUMBNAIL, "PDF"),
        (b"PK\3\4" + THUMBNAIL, "archive"),
        (b"\0\0\0\x18ftypmp42" + bytes(99), "video"),
        (bytes(9000), "zero bytes"),
        (b"??????Exif\0\0" + THUMBNAIL, "not an image"),
        (b"Please sign in to view this picture, thank you.", "not an image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_an_image_is_named(content, cause, tmp_path):
    path = tmp_path / "photo.jpg"
    path.write_bytes(content)
    for call in pf.read, pf.info:
        with pytest.raises(pf.DecodeError, match=cause) as caught:
            call(path)
        assert caught.value.name == str(path)


@pytest.mark.parametrize("kind", MAKERS)
def test_random_damage_gives_an_image_or_a_decode_error(kind):
    data = sound(kind)

    @given(st.integers(-200, 200) | st.integers(0, len(data) - 1), st.binary(min_size=1, max_size=4))
    def check(position, other):
        damaged = overwritten(data, position % len(data), other)
        try:
            pixels = pf.read(damaged, max_pixels=10**5)
        except (pf.DecodeError, MissingOptionError):
            return
        header = pf.info(damaged)
        assert pixels.shape == (header.height, header.width, 3)

    check()
