"""The PNG fast path against pypng, Pillow and the Python reader, and which files it leaves to that reader."""

import io
import os
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import imagecodecs
import numpy as np
import png
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pixfeed as pf
from pixfeed._core import Form
from pixfeed.io.native import decode_native, open_native
from tests.io.makers import deep, exif, inserted, overwritten, pillow, png_chunk, png_stream, pypng, with_png_stream
from tests.support import encode, textured

MODES = ["RGB", "BGR", "RGBA", "L", "native", "index"]
SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
KINDS = [(colour_type, depth) for colour_type, depths in DEPTHS.items() for depth in depths]
AFTER_HEADER = 33
PLAIN = encode(textured(24, 40))


def made_up(colour_type, depth, height, width, rng, transparent=False):
    """Any bytes are valid filtered rows. These are small, so that Paeth has ties and the transparent colour occurs."""
    rows = rng.choice(np.uint8([0, 0, 0, 0, 1, 255, 77]), (height, 1 + (width * SAMPLES[colour_type] * depth + 7) // 8))
    rows[:, 0], rows[0, :9] = rng.choice([0, 1, 2, 4, 3][: rng.integers(4, 6)], height), 0
    chunks = [(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour_type))]
    if colour_type == 3:
        chunks.append((b"PLTE", rng.bytes(3 * 2**depth)))
    if transparent and colour_type < 4:
        chunks.append((b"tRNS", rng.bytes(2**depth - 1) if colour_type == 3 else bytes(2 * SAMPLES[colour_type])))
    stream = zlib.compress(rows.tobytes())
    cuts = [0, *sorted(rng.integers(0, len(stream), 3)), len(stream)]
    chunks += [(b"IDAT", stream[cuts[i] : cuts[i + 1]]) for i in range(4)]
    return png.signature + b"".join(png_chunk(*chunk) for chunk in [*chunks, (b"IEND", b"")])


def is_taken(data):
    file = open_native(data)
    return file is not None and decode_native(file, Form.samples if file.transparent else Form.rgb) is not None


def outcome(job, *arguments, **options):
    try:
        pixels = job(*arguments, **options)
    except ValueError as error:
        return str(error)
    return pixels.dtype, pixels.shape, pixels.tobytes()


def assert_as_python(job, *arguments, **options):
    with mock.patch.dict(os.environ, PIXFEED_FAST_PNG="0"):
        expected = outcome(job, *arguments, **options)
    assert outcome(job, *arguments, **options) == expected, (arguments[1:], options)


def by_pypng(data):
    """`asDirect` would also apply sBIT."""
    width, height, rows, header = png.Reader(bytes=data).read()
    samples = np.array(list(rows)).reshape(height, width, -1)
    if header.get("palette") and samples.shape[2] == 1:
        return np.array(header["palette"])[samples[:, :, 0]]
    highest = 2 ** header["bitdepth"] - 1
    if "transparent" in header:
        samples = np.dstack([samples, (samples != header["transparent"]).any(axis=2) * highest])
    return samples * (max(255, highest) // highest)


def assert_crops_equal(data, rng, count):
    whole = pf.read(data, orient=False, background=30)
    for _ in range(count):
        (y1, y2), (x1, x2) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in whole.shape[:2])
        crop = pf.Pipeline([pf.Crop((x1, y1, x2, y2))], layout="HWC", orient=False, background=30)(data)
        assert (crop == whole[y1:y2, x1:x2]).all(), (x1, y1, x2, y2)


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize(("colour_type", "depth"), KINDS)
def test_every_kind_in_every_mode(colour_type, depth, transparent, isa):
    rng = np.random.default_rng([colour_type, depth])
    for height, width in (1, 1), (70, 37), (3, 131):
        data = made_up(colour_type, depth, height, width, rng, transparent)
        assert is_taken(data)
        assert_array_equal(pf.read(data, "native"), by_pypng(data))
        for mode in MODES:
            assert_as_python(pf.read, data, mode)
        for mode in MODES[:4]:
            assert_as_python(pf.read, data, mode, background=(9, 200, 70))
        assert_as_python(pf.Pipeline([pf.Resize((9, 11))], background=30), data)
        assert_crops_equal(data, rng, 3)


def test_every_small_size(isa):
    rng = np.random.default_rng(0)
    for height in 1, 2, 15, 16, 17, 31, 32, 33, 34, 65:
        for width in range(1, 24):
            data = made_up(2, 8, height, width, rng)
            assert is_taken(data)
            assert_array_equal(pf.read(data), pillow(data))


@pytest.mark.parametrize("size", [(1, 200_000), (40_000, 1), (3, 70_000)])
def test_rows_longer_than_the_window_and_very_many_short_ones(size):
    data = made_up(6, 8, *size, np.random.default_rng(0))
    assert is_taken(data)
    assert_array_equal(pf.read(data, "RGBA"), pillow(data, "RGBA"))


def test_paeths_choice_among_all_values(isa):
    """Below a row of corner and upper values, every second pixel has a chosen left neighbour."""
    left, up = np.mgrid[:256, :256].astype(np.uint8).reshape(2, -1)
    for corner in 0, 1, 2, 85, 86, 127, 128, 170, 171, 253, 254, 255:
        image = np.stack([np.stack([up * 0 + corner, up], -1), np.stack([left, left * 0], -1)]).reshape(2, -1)
        data = imagecodecs.png_encode(image, filter=imagecodecs.PNG.FILTER.PAETH, level=1)
        assert zlib.decompress(png_stream(data))[1 + image.shape[1]] == 4
        assert_array_equal(decode_native(open_native(data), Form.grey)[:, :, 0], image)


@pytest.mark.parametrize("strategy", range(5))
@pytest.mark.parametrize("level", [0, 1, 6])
def test_each_way_of_deflating(level, strategy, isa):
    image = np.vstack(
        [textured(150, 400), np.full((80, 400, 3), (250, 3, 9), np.uint8), np.tile(textured(9, 8), (9, 50, 1))]
    )
    data = encode(image, compress_level=level, compress_type=strategy)
    assert is_taken(data)
    assert_array_equal(pf.read(data), image)
    assert_crops_equal(data, np.random.default_rng(level), 2)


@pytest.mark.parametrize("compress", ["deflate_encode", "zopfli_encode", "zlibng_encode"])
def test_other_compressors(compress):
    image = textured(60, 70) & 0xF0
    data = encode(image)
    data = with_png_stream(data, getattr(imagecodecs, compress)(zlib.decompress(png_stream(data))))
    assert is_taken(data)
    assert_array_equal(pf.read(data), image)


def test_indices_past_the_palette_are_opaque_black():
    data = made_up(3, 8, 9, 40, np.random.default_rng(0))
    data = data[:AFTER_HEADER] + png_chunk(b"PLTE", b"abcdef") + data[AFTER_HEADER + 12 + 768 :]
    assert is_taken(data)
    assert_array_equal(pf.read(data, "RGBA"), pillow(data, "RGBA"))


def test_an_animation_gives_its_first_frame():
    first, second = textured(20, 30), textured(20, 30, seed=1)
    data = encode(first, save_all=True, append_images=[Image.fromarray(second)])
    assert is_taken(data)
    assert_array_equal(pf.read(data), first)


XMP, TURNED = b"XML:com.adobe.xmp\0", b'<x tiff:Orientation="6"/>'
METADATA = {
    "none": ([], 1),
    "EXIF": ([(b"eXIf", exif(6)[6:])], 6),
    "EXIF with JPEG's signature": ([(b"eXIf", exif(8))], 8),
    "EXIF over XMP": ([(b"iTXt", XMP + bytes(4) + TURNED), (b"eXIf", exif(3)[6:])], 3),
    "EXIF cut short": ([(b"eXIf", exif(6)[6:20])], 0),
    "empty EXIF": ([(b"eXIf", b"")], 0),
    "EXIF twice": ([(b"eXIf", exif(6)[6:]), (b"eXIf", exif(3)[6:])], 0),
    "EXIF as text": ([(b"tEXt", b"Raw profile type exif\0\nexif\n32\n" + exif(6).hex().encode())], 0),
    "XMP": ([(b"iTXt", XMP + bytes(4) + TURNED)], 0),
    "XMP about other things": ([(b"iTXt", XMP + bytes(4) + b"<x/>")], 1),
    "deflated XMP": ([(b"iTXt", XMP + b"\1\0\0\0" + zlib.compress(TURNED))], 0),
    "XMP in zTXt": ([(b"zTXt", XMP + b"\0" + zlib.compress(TURNED))], 0),
    "a comment": ([(b"tEXt", b"Comment\0" + TURNED)], 1),
}


@pytest.mark.parametrize("position", [AFTER_HEADER, -12])
@pytest.mark.parametrize("kind", METADATA)
def test_orientation_is_plain_or_left_to_python(kind, position):
    chunks, expected = METADATA[kind]
    data = inserted(PLAIN, position, b"".join(png_chunk(*chunk) for chunk in chunks))
    assert open_native(data).orientation == expected
    assert expected in (0, pf.info(data).orientation)
    assert_as_python(pf.read, data)
    assert_as_python(pf.Pipeline([pf.Crop((3, 5, 20, 22))]), data)


def test_a_profile_is_noticed():
    assert not open_native(PLAIN).has_profile
    assert open_native(encode(textured(4, 4), icc_profile=b"any bytes")).has_profile


def irregular_files():
    stream, rows = png_stream(PLAIN), zlib.decompress(png_stream(PLAIN))
    parted = png_chunk(b"IDAT", stream[:50]) + png_chunk(b"tEXt", b"a\0b") + png_chunk(b"IDAT", stream[50:])
    return {
        "interlaced": pypng(deep(9, 9, 3), 16, interlace=True),
        "no end": PLAIN[:-12],
        "bad CRC": overwritten(PLAIN, len(PLAIN) - 14, b"xx"),
        "bad Adler-32": with_png_stream(PLAIN, stream[:-1] + b"x"),
        "no Adler-32": with_png_stream(PLAIN, stream[:-4]),
        "bytes after the stream": with_png_stream(PLAIN, stream + b"\0"),
        "a byte too few": with_png_stream(PLAIN, zlib.compress(rows[:-1])),
        "a byte too many": with_png_stream(PLAIN, zlib.compress(rows + b"\0")),
        "far too many": with_png_stream(PLAIN, zlib.compress(rows + bytes(2**22))),
        "unknown filter": with_png_stream(PLAIN, zlib.compress(overwritten(rows, 23 * 121, b"\5"))),
        "pixel chunks apart": PLAIN[:AFTER_HEADER] + parted + PLAIN[-12:],
        "unknown needed chunk": inserted(PLAIN, AFTER_HEADER, png_chunk(b"WHAT", b"")),
        "transparency of the wrong length": inserted(PLAIN, AFTER_HEADER, png_chunk(b"tRNS", bytes(8))),
        "late transparency": inserted(PLAIN, -12, png_chunk(b"tRNS", bytes(6))),
    }


@pytest.mark.parametrize("kind", irregular_files())
def test_irregular_files_go_to_python_even_when_the_crop_ends_first(kind):
    data = irregular_files()[kind]
    assert not is_taken(data)
    assert_as_python(pf.read, data, "RGBA")
    assert_as_python(pf.read, data, truncated="pad")
    assert_as_python(pf.Pipeline([pf.Crop((0, 0, 2, 2))]), data)


def test_a_file_cut_anywhere_is_declined():
    stream = png_stream(PLAIN)
    assert not any(is_taken(PLAIN[:length]) for length in range(len(PLAIN)))
    assert not any(is_taken(with_png_stream(PLAIN, stream[:length])) for length in range(len(stream)))


def test_damaged_chunks_with_good_checksums_are_read_as_python_does():
    rng = np.random.default_rng(0)
    taken = 0
    for i in range(600):
        data = made_up(*KINDS[i % len(KINDS)], 5, 9, rng, transparent=i % 2)
        chunks = [bytearray(kind + body) for kind, body in png.Reader(bytes=data).chunks()]
        chunks.insert(rng.integers(1, len(chunks)), bytearray(b"eXIf" + exif(6)[6:]))
        chunk = chunks[rng.integers(len(chunks))]
        if i % 4:
            chunk[rng.integers(len(chunk))] ^= 1 << rng.integers(8)
        else:
            chunks.insert(rng.integers(len(chunks)), chunk[: rng.integers(4, 2 * len(chunk))])
        data = png.signature + b"".join(png_chunk(bytes(chunk[:4]), bytes(chunk[4:])) for chunk in chunks)
        taken += is_taken(data)
        assert_as_python(pf.read, data, "native", max_pixels=10**4)
    assert 50 < taken < 500


def test_a_huge_size_in_a_short_file_is_not_taken():
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", 9000, 9000, 8, 2))
    assert open_native(png.signature + header + PLAIN[AFTER_HEADER:]) is None


def test_each_switch_turns_off_its_own_decoder(monkeypatch):
    monkeypatch.setenv("PIXFEED_FAST_JPEG", "0")
    assert is_taken(PLAIN)
    monkeypatch.setenv("PIXFEED_FAST_PNG", "0")
    assert not is_taken(PLAIN)


def test_threads_share_no_working_memory():
    images = [textured(100 + 9 * i, 200 - 31 * i) for i in range(4)]
    files = [encode(image) for image in images]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda i: (pf.read(files[i % 4]) == images[i % 4]).all(), range(400)))


def test_pngsuite(corpus, isa):
    rng = np.random.default_rng(0)
    for path in sorted(corpus.glob("pngsuite/*.png")):
        data = path.read_bytes()
        assert is_taken(data) == (not path.name.startswith("x") and not data[28]), path.name
        for mode in MODES:
            assert_as_python(pf.read, data, mode)
        if is_taken(data):
            assert_array_equal(pf.read(data, "native", orient=False), by_pypng(data), path.name)
            assert_crops_equal(data, rng, 2)


@pytest.mark.frameworks
def test_photos_from_several_encoders(corpus, tmp_path):
    import cv2

    rng = np.random.default_rng(0)
    for i, path in enumerate(sorted(corpus.glob("photos/*"))[::34]):
        picture = Image.open(path).convert("RGB").crop((0, 0, 301, 250))
        image, optimized = np.asarray(picture), tmp_path / f"{i}.png"
        files = [encode(image), encode(image, optimize=True)]
        for settings in [], [cv2.IMWRITE_PNG_COMPRESSION, 3], [cv2.IMWRITE_PNG_COMPRESSION, 9]:
            files.append(cv2.imencode(".png", image[:, :, ::-1], settings)[1].tobytes())
        # optipng finds the smallest colour type and depth.
        for variant in picture, picture.convert("L"), picture.quantize(2 + 9 * i), picture.convert("1"):
            variant.convert("RGB").save(optimized, compress_level=0)
            subprocess.run(["optipng", "-quiet", f"-f{i}", "-zc9", "-zm8", "-zs0", optimized], check=True)
            files.append(optimized.read_bytes())
        for data in files:
            assert is_taken(data)
            assert_array_equal(pf.read(data), Image.open(io.BytesIO(data)).convert("RGB"))
            assert_crops_equal(data, rng, 2)
