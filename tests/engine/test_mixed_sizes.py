"""Padded batches, `map` and Views."""

import pickle

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import encode, textured

SIZES = [(20, 31), (45, 18), (33, 33), (9, 70), (28, 40)]
SOURCES = [
    encode(textured(*size), kind) for size, kind in zip(SIZES, ["JPEG", "PNG", "BMP", "WEBP", "JPEG"], strict=True)
]
STEPS = [pf.RandomFlip(), pf.Normalize(0.5, 0.25)]
DARKEN = pf.Apply(lambda image, rng: image // rng.integers(1, 5, dtype=np.uint8), moves_pixels=False)


def padded(pipe, numbers, size):
    result = np.zeros((len(numbers), 3, *size), np.float32)
    for row, number in zip(result, numbers, strict=True):
        row[:, : SIZES[number][0], : SIZES[number][1]] = pipe(SOURCES[number], seed=(5, number))
    return result


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("steps", [STEPS, [DARKEN, *STEPS]])
def test_a_batch_is_padded_with_zero_after_normalising(steps, threads):
    pipe, options = pf.Pipeline(steps), {"seed": 5, "threads": threads, "pad_to_multiple": 16, "return_geometry": True}
    expected = padded(pipe, range(5), (48, 80))
    (streamed,) = pipe.stream(iter(SOURCES), batch_size=5, **options)
    ((loaded, _, from_loader),) = pf.Loader([(each, 0) for each in SOURCES], pipe, batch_size=5, **options)
    for images, geometries in (
        pipe.batch(SOURCES, **options),
        (streamed.images, streamed.geometries),
        (loaded, from_loader),
    ):
        np.testing.assert_array_equal(images, expected, strict=True)
        for geometry, image, size in zip(geometries, images, SIZES, strict=True):
            assert geometry.source_size == size
            np.testing.assert_array_equal(geometry.pixel_mask(), image[0] != 0)


def test_a_skipped_file_does_not_set_the_padded_size():
    pipe, damaged = pf.Pipeline(STEPS), encode(textured(200, 200), "JPEG")[:-500]
    with pytest.warns(pf.DecodeWarning, match=r"skipped item 2.*cut short"):
        images = pipe.batch([*SOURCES[:2], damaged], seed=5, pad_to_multiple=1, on_error="skip")
    np.testing.assert_array_equal(images, padded(pipe, [0, 1], (45, 31)))


def test_filling_keeps_the_rows_of_out_and_skipping_is_refused():
    pipe, out = pf.Pipeline([pf.Resize((8, 8))], output_channels="BGR"), np.ones((3, 3, 8, 8), np.uint8)
    batch = pipe.batch([SOURCES[0], b"junk", SOURCES[1]], out=out, on_error="fill", return_geometry=True)
    assert batch.images is out
    assert (batch.ok.tolist(), batch.indices.tolist(), batch.errors[0][0]) == ([True, False, True], [0, 1, 2], 1)
    assert [each is None for each in batch.geometries] == [False, True, False]
    np.testing.assert_array_equal(out, [pipe(SOURCES[0]), np.zeros((3, 8, 8)), pipe(SOURCES[1])])
    assert not pipe.batch([b"junk"] * 3, out=out, on_error="fill").ok.any()
    assert not out.any()
    with pytest.raises(ValueError, match="on_error='fill'"):
        pipe.batch(SOURCES[:3], out=out, on_error="skip")


def test_padding_past_the_limit_is_refused():
    with pytest.raises(pf.LimitError, match="max_pixels"):
        pf.Pipeline([]).batch(SOURCES, pad_to_multiple=10**6)
    with pytest.raises(ValueError, match="pad_to_multiple must be at least 1"):
        pf.Pipeline([]).batch(SOURCES, pad_to_multiple=0)


def test_map_is_lazy_and_in_order():
    pipe, drawn = pf.Pipeline(STEPS), []
    results = pipe.map((drawn.append(1) or each for each in SOURCES * 20), seed=5, threads=2)
    for number in range(5):
        np.testing.assert_array_equal(next(results), pipe(SOURCES[number], seed=(5, number)))
    assert len(drawn) < 12


@pytest.mark.parametrize("first", [[], [DARKEN]])
def test_views_are_independent_and_equal_their_geometry(first):
    exif = Image.Exif()
    exif[274] = 6
    sources = [*SOURCES, encode(textured(40, 60), "JPEG", exif=exif)]
    large = pf.Pipeline([*first, pf.RandomResizedCrop(12), *STEPS])
    small = pf.Pipeline([pf.RandomCrop(5), pf.RandomFlip()], layout="HWC")
    assert pickle.loads(pickle.dumps(pf.Views([small]))) == pf.Views([small])
    views = pf.Views([large, large, small])
    batches, geometries = views.batch(sources, seed=3, return_geometry=True)
    np.testing.assert_array_equal(batches[0], large.batch(sources, seed=3))
    assert not any(map(np.array_equal, *batches[:2]))
    for source, image, geometry in zip(sources, batches[2], geometries[2], strict=True):
        np.testing.assert_array_equal(image, geometry.mask_to_output(pf.read(source)))
    np.testing.assert_equal(views(sources[1], seed=(3, 1)), [each[1] for each in batches])
    ((loaded, labels),) = pf.Loader([(each, 7) for each in sources], views, batch_size=6, seed=3, threads=3)
    np.testing.assert_equal(loaded, batches)
    assert labels.tolist() == [7] * 6


def test_views_must_share_their_decode():
    pipe = pf.Pipeline([])
    for other, message in (
        ({"orient": False}, "orient"),
        ({"output_channels": "L"}, "output_channels"),
        ({"shrink_on_load": True}, "shrink"),
    ):
        with pytest.raises(ValueError, match=message):
            pf.Views([pipe, pipe.replace(**other)])
    with pytest.raises(TypeError, match="list of one or more Pipeline"):
        pf.Views(pipe)
