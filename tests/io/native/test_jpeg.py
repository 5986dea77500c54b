"""The fast path's pixels against Pillow's libjpeg-turbo, and which files it leaves to the library."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import simplejpeg
from PIL import Image, ImageFile

import pixfeed as pf
from pixfeed import _core
from pixfeed.io.native import decode_native, open_native
from tests.support import encode, textured

SAMPLINGS = ["grey", "4:4:4", "4:2:2", "4:2:0"]
SCALES = [1, 2, 4, 8]
END = b"\xff\xd9"

both_codings = pytest.mark.parametrize("progressive", [False, True], ids=["baseline", "progressive"])


def has_fast_path():
    return _core.active_isa() != "scalar"


@mock.patch.object(ImageFile, "MAXBLOCK", 1 << 20)  # a progressive file must fit in one block, and noise is large
def jpeg(image, sampling="4:2:0", **options):
    if sampling == "grey":
        return encode(image[:, :, :1], "JPEG", **options)
    return encode(image, "JPEG", subsampling=sampling, **options)


def by_pillow(data, reduce=1):
    """`draft` cannot ask for a scale that leaves less than a pixel, so this calls the decoder as `draft` does."""
    with Image.open(io.BytesIO(data)) as picture:
        mode, size = picture.mode, [-(-side // reduce) for side in picture.size]
    return np.atleast_3d(Image.frombytes(mode, size, data, "jpeg", mode, "", reduce, 0))


def by_fast_path(data, reduce=1, mode="RGB"):
    file = open_native(data)
    return file and decode_native(file, _core.Form.grey if file.channels == 1 else _core.Form[mode.lower()], reduce)


def by_active_kernels(data, reduce):
    """The plain kernels are not offered files, being slower than the library, but decode one that is already open."""
    active = _core.active_isa()
    _core.force_isa(_core.supported_isas()[-1])
    file = open_native(data)
    _core.force_isa(active)
    if file is None and _core.supported_isas() == ["scalar"]:
        pytest.skip("this CPU has no vector kernels")
    return decode_native(file, _core.Form.grey if file.channels == 1 else _core.Form.rgb, reduce)


def assert_taken_and_equal(data, scales=SCALES):
    """On a CPU without the fast path, the same pixels must come from the library."""
    for reduce in scales:
        pixels = by_fast_path(data, reduce)
        assert (pixels is not None) == has_fast_path()
        assert pixels is None or np.array_equal(pixels, by_pillow(data, reduce)), reduce
    if not has_fast_path():
        assert (pf.read(data) == by_pillow(data)).all()


def assert_crops_equal(data, rng, count):
    whole = by_pillow(data)
    for _ in range(count):
        (y1, y2), (x1, x2) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in whole.shape[:2])
        crop = pf.Pipeline([pf.Crop((x1, y1, x2, y2))], layout="HWC", orient=False)(data)
        assert (crop == whole[y1:y2, x1:x2]).all(), (x1, y1, x2, y2)


def contents(height, width, rng):
    flat = np.full((height, width, 3), (255, 0, 40), np.uint8)
    noise = rng.integers(0, 256, flat.shape, np.uint8)
    rows = np.arange(height)[:, None, None]
    return {
        "textured": textured(height, width),
        "flat": flat,
        "noise": noise,
        "saturated": (noise >> 7) * np.uint8(255),
        "bands": np.where(rows // 64 % 2, flat, noise),
    }


@both_codings
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_every_small_size(sampling, progressive):
    image = textured(19, 35)
    for height in range(1, 20):
        for width in range(1 + height % 3 * progressive, 36, 1 + 2 * progressive):
            assert_taken_and_equal(jpeg(image[:height, :width], sampling, quality=90, progressive=progressive))


@both_codings
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_every_quality_with_random_options_and_crops(sampling, progressive):
    rng = np.random.default_rng(SAMPLINGS.index(sampling))
    images = list(contents(150, 200, rng).values())
    for quality in range(1, 101):
        image = images[rng.integers(len(images))][: rng.integers(1, 151), : rng.integers(1, 201)]
        restarts = int(rng.choice([0, 0, 1, 3, 50]))
        options = {"optimize": quality % 3 == 0, "restart_marker_blocks": restarts, "progressive": progressive}
        data = jpeg(image, sampling, quality=quality, **options)
        assert_taken_and_equal(data)
        assert_crops_equal(data, rng, 3)


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("restarts", [0, 1, 700])
def test_files_of_several_chunks_and_lanes_that_never_fall_into_step(sampling, restarts):
    rng = np.random.default_rng(restarts)
    for image in contents(500, 620, rng).values():
        data = jpeg(image, sampling, quality=100, restart_marker_blocks=restarts)
        assert_taken_and_equal(data, [1, 4])
        assert_crops_equal(data, rng, 2)


def test_symbols_too_short_for_the_lanes_to_finish():
    flat = np.zeros((5600, 5600, 1), np.uint8)  # two bits a block, and most of a chunk
    assert_taken_and_equal(encode(flat, "JPEG", optimize=True), [8])


@both_codings
@pytest.mark.parametrize("size", [(1, 65500), (65500, 1)])
def test_longest_sides(size, progressive):
    assert_taken_and_equal(jpeg(textured(*size), progressive=progressive))


def test_every_pair_of_chroma_values(isa):
    cb, cr = np.mgrid[:2048, :2048] // 8
    planes = np.stack([(cb * 7 + cr * 13) % 256, cb, cr], -1).astype(np.uint8)
    buffer = io.BytesIO()
    Image.frombytes("YCbCr", (2048, 2048), planes.tobytes()).save(buffer, "JPEG", quality=100, subsampling="4:4:4")
    np.testing.assert_array_equal(by_active_kernels(buffer.getvalue(), 8), by_pillow(buffer.getvalue(), 8))


@both_codings
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_every_instruction_set_gives_the_same_pixels(isa, sampling, progressive):
    rng = np.random.default_rng(2)
    for image, restarts in zip(contents(150, 211, rng).values(), [0, 0, 0, 9, 1], strict=True):
        data = jpeg(image, sampling, quality=92, restart_marker_blocks=restarts, progressive=progressive)
        for reduce in SCALES:
            np.testing.assert_array_equal(by_active_kernels(data, reduce), by_pillow(data, reduce))


@pytest.mark.parametrize("width", [5, 32, 77])
def test_bgr(width):
    data = jpeg(textured(20, width))
    pixels = by_fast_path(data, mode="BGR") if has_fast_path() else pf.read(data, "BGR")
    np.testing.assert_array_equal(pixels, by_pillow(data)[:, :, ::-1])


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_extreme_coefficients_are_equal_or_handed_over(sampling):
    rng = np.random.default_rng(5)
    handed_over = 0
    for image in contents(40, 56, rng).values():
        data = bytearray(jpeg(image, sampling, quality=100))
        table = data.index(b"\xff\xdb") + 5
        for quantizer in 2, 3, 4, 5, 8, 32, 64, 128, 255:
            data[table : table + 64] = [quantizer] * 64
            for reduce in SCALES:
                pixels = by_fast_path(bytes(data), reduce)
                handed_over += pixels is None
                assert pixels is None or (pixels == by_pillow(bytes(data), reduce)).all()
            assert (pf.read(bytes(data)) == by_pillow(bytes(data))).all()
    assert handed_over


@both_codings
@pytest.mark.parametrize("restarts", [0, 2])
def test_a_file_cut_anywhere_is_declined(restarts, progressive):
    data = jpeg(textured(40, 64), quality=90, restart_marker_blocks=restarts, progressive=progressive)
    for length in range(len(data) - 2):
        assert by_fast_path(data[:length]) is None
        assert by_fast_path(data[:length] + END) is None


@both_codings
@pytest.mark.parametrize("ending", [b"", END])
def test_a_cut_below_the_crop_is_an_error(ending, progressive):
    data = jpeg(textured(600, 800), quality=95, progressive=progressive)
    with pytest.raises(pf.DecodeError):
        pf.Pipeline([pf.Crop((0, 0, 8, 8))])(data[:-200] + ending)


@both_codings
@pytest.mark.parametrize("restarts", [0, 5])
def test_damage_is_declined_unless_the_library_sees_none(restarts, progressive):
    rng = np.random.default_rng(restarts)
    intact = jpeg(textured(64, 96), restart_marker_blocks=restarts, progressive=progressive)
    taken, complaints = 0, []
    for _ in range(1500):
        damaged = bytearray(intact)
        damaged[at := rng.integers(len(damaged))] ^= 1 << rng.integers(8)
        if (pixels := by_fast_path(bytes(damaged))) is not None:
            taken += 1
            try:
                np.testing.assert_array_equal(
                    pixels, simplejpeg.decode_jpeg(damaged, fastdct=False, fastupsample=False)
                )
            except ValueError as error:
                complaints.append(str(error))
                assert at < intact.index(b"\xff\xda") or at > len(intact) - 200  # in a table, or the last two MCUs
    assert len(complaints) <= 15  # of 1500: damage near the end can look like spare bytes
    assert all("extraneous bytes before marker 0xd9" in complaint for complaint in complaints)
    assert 100 < taken < 1400 if has_fast_path() else taken == 0
    assert_taken_and_equal(intact)


@pytest.mark.parametrize("padding", [0b00, 0b01, 0b10])
def test_padding_bits_need_not_be_ones(padding):
    image = textured(64, 96)
    image[16:40] = 128
    sound = jpeg(image, "grey", restart_marker_blocks=1)
    # A mid-grey block takes six bits, and two more fill its byte.
    data, count = re.subn(rb"(?<=\xff[\xd0-\xd7])\x2b(?=\xff)", bytes([0x28 | padding]), sound)
    assert count == 3 * 12
    np.testing.assert_array_equal(pf.read(data, "native"), by_pillow(sound))
    crop = pf.Pipeline([pf.Crop((0, 8, 50, 50))])
    np.testing.assert_array_equal(crop(data), crop(sound))


def other_kinds():
    image = textured(40, 56)
    plain, restarts = jpeg(image), jpeg(image, restart_marker_blocks=2)
    cmyk = io.BytesIO()
    Image.fromarray(image).convert("CMYK").save(cmyk, "JPEG")
    return {
        "RGB": encode(image, "JPEG", keep_rgb=True),
        "CMYK": cmyk.getvalue(),
        "4:4:0": simplejpeg.encode_jpeg(image, colorsubsampling="440"),
        "4:1:1": simplejpeg.encode_jpeg(image, colorsubsampling="411"),
        "16-bit quantizers": jpeg(image, qtables=[[300] * 64] * 2),
        "bytes between segments": plain.replace(b"\xff\xc0", b"\0\0\xff\xc0"),
        "fill before a restart": restarts.replace(b"\xff\xd1", b"\xff\xff\xd1"),
    }


@pytest.mark.parametrize("kind", other_kinds())
def test_other_kinds_go_to_the_library(kind):
    data = other_kinds()[kind]
    assert by_fast_path(data) is None
    np.testing.assert_array_equal(pf.read(data), Image.open(io.BytesIO(data)).convert("RGB"))


def test_bytes_after_the_end_are_ignored():
    assert_taken_and_equal(jpeg(textured(90, 120)) + jpeg(textured(400, 400), quality=100))


@both_codings
def test_a_thumbnail_is_never_taken_for_the_picture(progressive):
    thumbnail = jpeg(textured(24, 32), progressive=progressive)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + bytes(6) + thumbnail
    intact = jpeg(textured(96, 128), exif=exif, progressive=progressive)
    segment = intact.index(exif) - 4
    damaged = [intact[:at] + bytes([value]) + intact[at + 1 :] for at in range(segment + 4) for value in range(256)]
    damaged += [intact[: segment + 2] + length.to_bytes(2) + intact[segment + 4 :] for length in range(len(exif))]
    for data in damaged:
        pixels = by_fast_path(data, 8)
        assert pixels is None or pixels.shape == (12, 16, 3)
    assert_taken_and_equal(jpeg(textured(96, 128), exif=exif[:22], progressive=progressive))  # a stub of a thumbnail


@both_codings
def test_a_huge_size_in_a_short_file_is_not_taken(progressive):
    data = bytearray(jpeg(textured(16, 16), progressive=progressive))
    size = data.index(b"\xff\xc2" if progressive else b"\xff\xc0") + 5
    data[size : size + 4] = (60000).to_bytes(2) * 2
    assert open_native(bytes(data)) is None


def test_only_cpus_with_the_kernels_take_files(isa):
    assert (open_native(jpeg(textured(8, 8))) is not None) == (isa != "scalar")


@both_codings
@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("side", [90, 45, 20, 8])
def test_the_switch_changes_no_value(sampling, side, progressive, monkeypatch):
    data = jpeg(textured(203, 317), sampling, progressive=progressive)
    pipe = pf.Pipeline([pf.RandomResizedCrop(side), pf.RandomFlip()], shrink_on_load=True)
    fast = pipe.batch([data] * 12, seed=0)
    monkeypatch.setenv("PIXFEED_FAST_JPEG", "0")
    assert open_native(data) is None
    np.testing.assert_array_equal(fast, pipe.batch([data] * 12, seed=0))


def test_threads_share_no_working_memory():
    files = [jpeg(textured(200 + 9 * i, 300), sampling, progressive=i % 2) for i, sampling in enumerate(SAMPLINGS)]
    expected = [by_pillow(data) for data in files]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda i: (pf.read(files[i % 4]) == expected[i % 4]).all(), range(400)))


def test_the_corpus(corpus):
    rng = np.random.default_rng(0)
    for path in sorted(corpus.glob("*/*")):
        data = path.read_bytes() if path.is_file() else b""
        if data.startswith(b"\xff\xd8") and (path.parent.name != "formats" or open_native(data)):
            assert_taken_and_equal(data)
            assert_crops_equal(data, rng, 2)
