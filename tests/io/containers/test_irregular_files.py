"""Sound but unusual files read, a thumbnail is never the answer, and a small file cannot ask for much work."""

import contextlib
import io
import itertools
import struct
import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import pixfeed as pf
from tests.io.makers import (
    deep,
    inserted,
    jpeg_segment,
    overwritten,
    pillow,
    png_chunk,
    saved,
    tag_values,
    tiff,
    with_tag,
)
from tests.support import encode, textured, to_pillow

pytestmark = pytest.mark.filterwarnings("error")

IMAGE, SMALL = textured(48, 64), textured(12, 16)
JPEG = encode(IMAGE, "JPEG")
STRIP_STARTS, STRIP_LENGTHS, TILE_STARTS, TILE_LENGTHS = 273, 279, 324, 325


@pytest.fixture(params=["1", "0"], ids=["native", "library"])
def _either_route(request, monkeypatch):
    monkeypatch.setenv("PIXFEED_FAST_JPEG", request.param)


def through_pipeline(source):
    return pf.Pipeline([], layout="HWC")(source)


def is_picture_or_refused(data):
    for call in pf.read, through_pipeline:
        try:
            if not np.array_equal(call(data), pillow(JPEG)):
                return False
        except pf.DecodeError:
            pass
    return True


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("has_jfif", [False, True])
def test_no_damage_to_a_marker_or_its_length_gives_the_thumbnail(has_jfif):
    thumbnail = encode(SMALL, "JPEG")
    head = b"Exif\0\0II*\0\x08\0\0\0" + bytes(6)
    data = inserted(JPEG, 2, jpeg_segment(0xE1, head + (thumbnail if has_jfif else thumbnail[:2] + thumbnail[20:])))
    for position, value in itertools.product(range(6), [*range(0, 0xBF, 16), 1, *range(0xBF, 256)]):
        assert is_picture_or_refused(overwritten(data, position, bytes([value]))), (position, value)
    for length in range(200):
        assert is_picture_or_refused(overwritten(data, 4, struct.pack(">H", length))), length
    assert_array_equal(pf.read(overwritten(data, 3, b"\xff")), pillow(JPEG))


@pytest.mark.parametrize("position", range(3))
def test_a_damaged_signature_is_not_taken_for_stray_bytes_before_a_preview(position):
    data = inserted(JPEG, 2, jpeg_segment(0xE2, encode(SMALL, "JPEG")))
    assert is_picture_or_refused(overwritten(data, position, b"\n"))


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("count", [40, 800, 70_000])
def test_spare_bytes_before_the_end_are_ignored(progressive, count):
    spare = np.random.default_rng(0).bytes(count).replace(b"\xff", b"\xff\0")
    data = inserted(encode(IMAGE, "JPEG", progressive=progressive), -2, spare)
    for call in pf.read, through_pipeline:
        assert_array_equal(call(data), pillow(data))


@pytest.mark.parametrize("container", ["JPEG", "PNG", "GIF", "BMP", "TGA", "TIFF"])
def test_a_cut_file_names_the_option_that_reads_it(container):
    cut = encode(IMAGE, container)[:-300]
    with pytest.raises(pf.DecodeError, match='truncated="pad"'):
        pf.read(cut)
    assert pf.read(cut, truncated="pad").shape == IMAGE.shape


def test_a_jpeg_that_gives_its_height_at_the_end():
    without = overwritten(JPEG, JPEG.index(b"\xff\xc0") + 5, b"\0\0")
    data = inserted(without, -2, jpeg_segment(0xDC, struct.pack(">H", 48)))
    assert pf.info(data).height == 48
    assert_array_equal(pf.read(data), pillow(JPEG))
    with pytest.raises(pf.DecodeError, match="DNL marker"):
        pf.read(without)


def behind_a_thumbnail(picture, in_subifd, first_tags=(), **options):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as file:
        file.write(SMALL, subfiletype=1, subifds=int(in_subifd) or None, extratags=first_tags)
        file.write(picture, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("in_subifd", [False, True])
def test_a_tiffs_thumbnail_is_passed_over(in_subifd):
    data = behind_a_thumbnail(IMAGE, in_subifd, compression="lzw")
    assert pf.info(data).height == 48
    assert_array_equal(pf.read(data), IMAGE)
    with pytest.raises(pf.DecodeError, match="cut short"):
        pf.read(data[:900])
    assert_array_equal(pf.read(tiff(SMALL, subfiletype=1)), SMALL)


RAW_FILES = {
    "DNG": lambda: behind_a_thumbnail(IMAGE, True, [(50706, "B", 4, b"\1\4\0\0", True)]),
    "NEF": lambda: behind_a_thumbnail(deep(48, 64, 1)[:, :, 0], True, photometric="cfa"),
    "PEF": lambda: tiff(deep(48, 64, 1), photometric="cfa"),
    "CR2": lambda: b"II*\0\x10\0\0\0CR\2\0" + bytes(99),
    "MRW": lambda: b"\0MRM" + bytes(99) + JPEG,
    "X3F": lambda: b"FOVb" + bytes(99) + JPEG,
    "CRW": lambda: b"II\x1a\0\0\0HEAPCCDR" + bytes(99) + JPEG,
    "RAF": lambda: b"FUJIFILMCCD-RAW " + bytes(99) + JPEG,
}


@pytest.mark.parametrize("kind", RAW_FILES)
def test_camera_raw_files_are_named(kind):
    for call in pf.read, pf.info:
        with pytest.raises(pf.DecodeError, match="camera raw file"):
            call(RAW_FILES[kind]())


@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
def test_sparse_tiles_are_zeros(compression):
    data, expected = tiff(IMAGE, tile=(16, 16), compression=compression), IMAGE.copy()
    expected[:16, 16:32] = 0
    for tag in TILE_STARTS, TILE_LENGTHS:
        first, _, *rest = tag_values(data, tag)
        data = with_tag(data, tag, [first, 0, *rest])
    assert_array_equal(pf.read(data), expected)
    with pytest.raises(pf.DecodeError, match="never written"):
        pf.read(with_tag(with_tag(data, TILE_STARTS, [0] * 12), TILE_LENGTHS, [0] * 12))


@pytest.mark.parametrize("strip_size", [1600, 2**16])
@pytest.mark.parametrize("compression", ["raw", "group4", "tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"])
def test_byte_counts_may_be_zero_or_absent(compression, strip_size):
    picture = to_pillow(IMAGE).convert("1" if compression == "group4" else "RGB")
    data = saved(picture, "TIFF", compression=compression, strip_size=strip_size)
    for counts in None, [0] * len(tag_values(data, STRIP_LENGTHS)):
        assert_array_equal(pf.read(with_tag(data, STRIP_LENGTHS, counts)), pillow(data))


@pytest.mark.parametrize(
    ("compression", "layout"),
    [
        *itertools.product([None, "lzw", "zstd", "lzma"], [{"byteorder": ">"}, {"byteorder": ">", "bigtiff": True}]),
        *itertools.product(["png", "jpeg2000", "lerc"], [{}, {"tile": (16, 16)}]),
    ],
    ids=str,
)
def test_what_tifffile_reads_is_read(compression, layout):
    options = {"compression": compression, **layout}
    for samples in IMAGE, IMAGE[:, :, :1], textured(20, 20, 2), deep(20, 20, 1), deep(20, 20, 3):
        data = tiff(samples, **options)
        assert_array_equal(pf.read(data, "native"), samples, strict=True)
        assert (
            pf.read(data, background=None)
            == (samples >> 8 * samples.itemsize - 8)[:, :, : 1 if samples.shape[2] < 3 else 3]
        ).all()
    palette = deep(1, 256, 3)[0]
    data = tiff(IMAGE[:, :, :1], photometric="palette", colormap=palette.T, **options)
    assert_array_equal(pf.read(data), (palette >> 8)[IMAGE[:, :, 0]])
    assert_array_equal(pf.read(data, "index"), IMAGE[:, :, :1])


@pytest.mark.parametrize("tag", [256, 258, 277, 278, 284, 338, 339])
@pytest.mark.parametrize("kind", [1, 2, 5, 7, 11])
def test_a_tag_of_another_type_is_no_fault_of_the_library(tag, kind):
    samples = deep(9, 9, 2).astype(np.int16)
    data = tiff(samples)
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        data = overwritten(data, file.pages.first.tags[tag].offset + 2, bytes([kind]))
    with contextlib.suppress(pf.DecodeError):
        assert pf.read(data, "native").shape == samples.shape


def test_a_bilevel_tiff_that_only_tifffile_opens():
    bits = IMAGE[:, :, :1] > 128
    for photometric, expected in ("minisblack", bits), ("miniswhite", ~bits):
        assert_array_equal(
            pf.read(tiff(bits, photometric=photometric, byteorder=">", bigtiff=True), "L"), expected * 255
        )


@pytest.mark.parametrize(
    "data",
    [
        with_tag(tiff(SMALL), 259, [34661]),
        with_tag(tiff(SMALL), 259, [60000]),
        with_tag(tiff(SMALL), 262, [9]),
        overwritten(encode(SMALL, "BMP"), 30, b"\4"),
        overwritten(JPEG, JPEG.index(b"\xff\xc0") + 1, b"\xc5"),
        b"8BPS\0\1" + bytes(6) + struct.pack(">HIIHH", 3, 8, 8, 16, 3) + bytes(999),
    ],
    ids=["JBIG", "an unknown compression", "ICC Lab", "JPEG in BMP", "hierarchical", "deep PSD"],
)
def test_what_is_not_supported_is_not_called_damaged(data):
    with pytest.raises(pf.DecodeError, match="not supported") as caught:
        pf.read(data)
    assert not any(word in caught.value.cause for word in ("damaged", "corrupt", "truncated"))


def strips_sharing(data, stream):
    count = len(tag_values(data, STRIP_STARTS))
    return with_tag(with_tag(data + stream, STRIP_STARTS, [len(data)] * count), STRIP_LENGTHS, [len(stream)] * count)


def blank_strips(rows, **options):
    return tiff(np.zeros((rows, 8, 1), np.uint8), **{"compression": "zlib", "rowsperstrip": 1} | options)


def many_scans():
    data = encode(np.zeros((2048, 2048), np.uint8), "JPEG", progressive=True)
    starts = [at for at in range(len(data)) if data[at : at + 2] == b"\xff\xda"]
    return inserted(data, starts[1], data[starts[1] : data.index(b"\xff\xc4", starts[1])] * 400)


GREEDY_FILES = {
    "strips that each inflate to megabytes": lambda: strips_sharing(blank_strips(99), zlib.compress(bytes(2**22))),
    "strips that each read the whole file": lambda: strips_sharing(blank_strips(999, compression="lzw"), bytes(2**16)),
    "strips that each hold a large JPEG": lambda: strips_sharing(
        with_tag(blank_strips(99), 259, [7]), encode(np.zeros((1024, 1024), np.uint8), "JPEG")
    ),
    "strips that each hold a large PNG": lambda: strips_sharing(
        blank_strips(99, compression="png"), encode(np.zeros((1024, 1024), np.uint8))
    ),
    "tiles that each overhang": lambda: with_tag(tiff(np.zeros((999, 16, 1), np.uint8), tile=(16, 16)), 322, [2**20]),
    "a run-length row of no data": lambda: (
        struct.pack("<2s8xIIiiHHI12xI4x", b"BM", 62, 40, 49_000_000, 1, 1, 8, 1, 2) + b"\1\2\3\0\4\5\6\0\1\1\0\0\0\1"
    ),
    "scans with no data": many_scans,
}


@pytest.mark.parametrize("kind", GREEDY_FILES)
def test_one_budget_covers_the_whole_file(kind):
    with pytest.raises(pf.DecodeError, match="far (more|larger)|more of it than"):
        pf.read(GREEDY_FILES[kind]())


def test_strips_may_share_their_data():
    row = textured(1, 8, 1)
    assert (pf.read(strips_sharing(blank_strips(500), zlib.compress(row.tobytes())), "L") == row).all()


def test_a_png_inflates_its_metadata_once(monkeypatch):
    inflaters, make = [], zlib.decompressobj
    monkeypatch.setattr(zlib, "decompressobj", lambda: inflaters.append(1) or make())
    bomb = png_chunk(b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(bytes(2**20)))
    assert_array_equal(pf.read(inserted(encode(IMAGE), 33, bomb * 99)), IMAGE)
    assert len(inflaters) <= 1
