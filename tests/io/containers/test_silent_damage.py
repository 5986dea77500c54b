"""Damage that a decoder would pass over, files that are not one picture, and machines that fail."""

import errno
import io
import os
import pickle
import struct
import tarfile
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import pixfeed as pf
from pixfeed.io.native import FORMS, decode_native, open_native
from tests.io.makers import deep, inserted, overwritten, pillow, png_chunk, png_stream, saved, tiff
from tests.support import encode, run_python, textured, to_pillow

pytestmark = pytest.mark.filterwarnings("error")

IMAGE = textured(96, 128)
JPEGS = {
    "baseline": lambda image: encode(image, "JPEG"),
    "optimised": lambda image: encode(image, "JPEG", optimize=True, subsampling=0),
    "restarts": lambda image: encode(image, "JPEG", restart_marker_rows=2),
    "progressive": lambda image: encode(image, "JPEG", progressive=True, quality=90),
    "CMYK": lambda image: saved(to_pillow(image).convert("CMYK"), "JPEG"),
}


def outcome(data):
    try:
        return pf.read(data)
    except pf.DecodeError:
        return None


@pytest.mark.parametrize("fast", "10")
@pytest.mark.parametrize("kind", JPEGS)
def test_spare_bytes_are_told_from_repeated_ones(kind, fast, monkeypatch):
    monkeypatch.setenv("PIXFEED_FAST_JPEG", fast)
    rng, refused, missed = np.random.default_rng(0), 0, 0
    for seed in range(40):
        data = JPEGS[kind](textured(96, 128, seed=seed))
        whole = pf.read(data)
        spare = outcome(inserted(data, -2, rng.bytes(int(rng.integers(1, 600))).replace(b"\xff", b"\xff\0")))
        refused += spare is None
        assert spare is None or np.array_equal(spare, whole)
        start = int(rng.integers(data.index(b"\xff\xda") + 20, len(data) - 300))
        repeated = outcome(data[: start + 200] + data[start:])
        missed += repeated is not None and np.abs(repeated - whole.astype(int)).max() > 32
    assert max(refused, missed) <= 1


@pytest.mark.parametrize("kind", ["baseline", "restarts", "progressive"])
def test_spare_bytes_need_no_second_decoder(kind):
    data = JPEGS[kind](IMAGE)
    for spare in bytes(3), bytes(999), np.random.default_rng(0).bytes(200_000).replace(b"\xff", b"\xff\0"):
        assert_array_equal(decode_native(open_native(inserted(data, -2, spare)), FORMS["RGB"]), pillow(data))


@pytest.mark.parametrize("kind", JPEGS)
def test_a_zeroed_tail_is_damage(kind):
    data = JPEGS[kind](IMAGE)
    for kept in range(len(data) // 3, len(data) - 20, len(data) // 23):
        for end in b"", b"\xff\xd9":
            assert outcome(data[:kept].ljust(4 * len(data), b"\0") + end) is None, kept
    assert_array_equal(pf.read(data[:-2] + bytes(99)), pillow(data))


def test_any_damage_to_a_pngs_transparency_is_noticed():
    data = saved(to_pillow(IMAGE).quantize(9), "PNG", transparency=bytes(range(5)))
    start = data.index(b"tRNS") - 4
    for position in range(start, start + 17):
        for bit in 1, 4, 32, 128:
            assert outcome(overwritten(data, position, bytes([data[position] ^ bit]))) is None, (position, bit)


def test_a_pngs_checksum_is_never_taken_for_its_last_pixels():
    data = encode(IMAGE)
    stream = zlib.compress(zlib.decompress(png_stream(data)), 0)
    for lost in range(1, 5):
        chunks = png_chunk(b"IDAT", stream[: -4 - lost]) + png_chunk(b"IDAT", stream[-4:])
        with pytest.raises(pf.DecodeError, match="cut short"):
            pf.read(data[:33] + chunks + data[-12:])


def test_what_merely_holds_a_jpeg_is_not_an_image():
    jpeg = encode(IMAGE, "JPEG")
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        (member := tarfile.TarInfo("a.jpg")).size = len(jpeg)
        tar.addfile(member, io.BytesIO(jpeg))
    record = struct.pack("<Q", len(jpeg)) + b"crc!" + jpeg + b"crc!"
    part = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg
    for holder in pickle.dumps([jpeg, jpeg]), record * 2, part * 2, b"PAR1" + jpeg, archive.getvalue():
        for call in pf.read, pf.info:
            with pytest.raises(pf.DecodeError, match="not an image"):
                call(holder)


def pages(*images, **options):
    with tifffile.TiffWriter(buffer := io.BytesIO()) as file:
        for image in images:
            file.write(image, **options)
    return buffer.getvalue()


def test_several_full_pages_need_page():
    images = [textured(20, 30, seed=seed) for seed in range(3)]
    data = pages(*images)
    assert pf.info(data).pages == 3
    for call in lambda: pf.read(data, "native"), lambda: pf.Pipeline([]).batch([data], on_error="skip"):
        with pytest.raises(ValueError, match="3 pages.*page=") as caught:
            call()
        assert not isinstance(caught.value, pf.DecodeError)
    for page, image in enumerate(images):
        assert_array_equal(pf.read(data, page=page), image)
        assert_array_equal(pf.Pipeline.from_json(pf.Pipeline([], layout="HWC", page=page).to_json())(data), image)
    for source, page in (data, 3), (encode(IMAGE), 1), (IMAGE, 1):
        with pytest.raises(ValueError, match="page must be"):
            pf.read(source, page=page)
    assert_array_equal(pf.read(encode(IMAGE), page=0), IMAGE)


def test_smaller_pages_need_none():
    data = pages(IMAGE, IMAGE[::2, ::2], IMAGE[::4, ::4])
    assert_array_equal(pf.read(data), IMAGE)
    assert pf.info(data, page=2).height == len(pf.read(data, page=2)) == 24


@pytest.mark.parametrize("options", [{"imagej": True, "truncate": True}, {"volumetric": True, "tile": (16, 16)}])
def test_a_stack_in_one_directory_needs_page(options):
    stack = textured(5, 16, 16)
    tifffile.imwrite(buffer := io.BytesIO(), stack, photometric="minisblack", **options)
    with pytest.raises(ValueError, match="5 pages"):
        pf.read(buffer.getvalue())


def test_a_second_band_is_not_dropped():
    data = tiff(IMAGE[:, :, :2], photometric="minisblack", extrasamples=[0])
    with pytest.raises(ValueError, match="2 bands.*native"):
        pf.read(data)
    assert_array_equal(pf.read(data, "native"), IMAGE[:, :, :2])


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_lossless_jpeg_in_a_tiff(bits):
    samples = deep(20, 30, 1, bits).astype(np.uint8 if bits == 8 else np.uint16)
    data = tiff(
        samples, compression="jpeg", bitspersample=bits, compressionargs={"lossless": True, "bitspersample": bits}
    )
    assert_array_equal(pf.read(data, "native"), samples)


def with_small_header(container):
    large = Image.new("RGB", (640, 600), "red")
    if container == "ICNS":
        png = saved(large, "PNG")
        return struct.pack(">4sI4sI", b"icns", len(png) + 16, b"ic07", len(png) + 8) + png
    if container == "BLP":
        jpeg = saved(large, "JPEG")
        return struct.pack("<4s7I60xI60xI", b"BLP1", 0, 0, 16, 16, 5, 0, 160, len(jpeg), 0) + jpeg
    if container == "HEIF":
        pillow_heif.from_pillow(large).save(buffer := io.BytesIO(), enc_params={"preset": "ultrafast"})
    data = buffer.getvalue() if container == "HEIF" else saved(large, "AVIF", speed=10)
    assert pf.read(data).shape == (600, 640, 3)
    return overwritten(data, data.index(b"ispe") + 8, struct.pack(">II", 16, 16))


@pytest.mark.parametrize("container", ["AVIF", "HEIF", "ICNS", "BLP"])
def test_a_larger_picture_inside_is_past_the_limit(container):
    with pytest.raises(pf.LimitError, match="60. high and 640 wide"):
        pf.read(with_small_header(container), max_pixels=20_000)


NO_DESCRIPTORS = """
import contextlib, resource, sys, pixfeed as pf
pipe = pf.Pipeline([])
pipe.batch(sys.argv[1:2], threads=1), pf.read(sys.argv[1])
data = open(sys.argv[2], "rb").read()
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
for call in (
    lambda: pipe.batch(sys.argv[1:2], threads=1, on_error="skip"), lambda: pf.info(sys.argv[1]), lambda: pf.read(data)
):
    try:
        call()
    except OSError as error:
        print(error.errno)
"""


def test_running_out_of_descriptors_is_not_the_files_fault(tmp_path):
    (tmp_path / "a.png").write_bytes(encode(IMAGE))
    (tmp_path / "a.tga").write_bytes(encode(IMAGE, "TGA"))
    assert run_python(NO_DESCRIPTORS, "a.png", "a.tga", cwd=tmp_path).stdout.split() == [str(errno.EMFILE)] * 3


@pytest.mark.parametrize("number", [errno.ENOMEM, errno.EIO, errno.ECONNRESET])
def test_a_failing_read_is_not_the_files_fault(number):
    class Failing(io.RawIOBase):
        def read(self, size=-1):
            raise OSError(number, os.strerror(number))

    with pytest.raises(OSError, match=os.strerror(number)):
        pf.Pipeline([]).batch([Failing()], on_error="skip")
