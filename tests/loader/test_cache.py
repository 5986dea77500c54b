import os
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.loader.support import contents, labels_of
from tests.support import encode, textured


def scribble(image, rng):
    image[: rng.integers(1, 9)] = 0
    return image


@pytest.fixture
def varied(tmp_path):
    files = [encode(textured(150, 203, 1), "JPEG"), encode(textured(90, 70, 4)), encode(textured(99, 77), "GIF")]
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        files.append(encode(textured(301, 263, seed=orientation), "JPEG", exif=exif, subsampling=orientation % 3))
    for index, data in enumerate(files):
        (tmp_path / str(index)).write_bytes(data)
    return [(tmp_path / str(index) if index % 2 else data, index) for index, data in enumerate(files)]


@pytest.mark.parametrize("cache_bytes", [1, 300_000, 1e8])
@pytest.mark.parametrize(
    ("first", "options"),
    [
        ([], {}),
        ([], {"shrink_on_load": True}),
        ([], {"output_channels": "L", "orient": False}),
        ([], {"background": (9, 200, 30), "output_channels": "BGR"}),
        ([pf.Apply(scribble)], {}),
    ],
    ids=["plain", "shrunk", "grey", "background", "apply"],
)
def test_values_do_not_change(varied, first, options, cache_bytes):
    pipe = pf.Pipeline([*first, pf.RandomResizedCrop(16), pf.RandomFlip(), pf.Normalize(0.5, 0.2)], **options)
    cached, uncached = (pf.Loader(varied, pipe, batch_size=4, shuffle=True, cache_bytes=n) for n in (cache_bytes, 0))
    for _ in range(4):
        assert contents(cached) == contents(uncached)


def test_what_fits_is_not_read_again(tmp_path, plain):
    dataset = [(tmp_path / f"{index}.png", index) for index in range(10)]
    for path, _ in dataset:
        path.write_bytes(encode(textured(100, 100)))
    loader = pf.Loader(dataset, plain, batch_size=4, threads=1, cache_bytes=7.5 * 30_000, on_error="skip")
    list(loader)
    for path, _ in dataset:
        os.remove(path)
    assert labels_of(loader) == list(range(7))


@pytest.mark.parametrize("shape", [(2, 2, 3), (60, 60, 4)])
def test_the_budget_covers_all_the_memory_kept(plain, shape):
    data = encode(textured(*shape))
    loader = pf.Loader([(data, 0)] * 400, plain, batch_size=50, threads=4, cache_bytes=150_000)
    list(pf.Loader(loader.dataset[:1], plain, batch_size=1))
    tracemalloc.start()
    labels_of(loader)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 75_000 < kept < 165_000


def test_a_dataset_may_give_another_image_for_an_index(plain):
    dataset = [(encode(textured(20, 20), "BMP"), 0)]
    loader = pf.Loader(dataset, plain, batch_size=1, cache_bytes=10**6)
    list(loader)
    dataset[0] = encode(textured(20, 20, seed=1), "BMP"), 0
    assert np.array_equal(next(iter(loader))[0][0], plain(dataset[0][0]))


def test_a_turned_file_shrunk_on_load_is_the_same_from_the_cache():
    exif = Image.Exif()
    exif[274] = 3
    data = encode(textured(161, 163), "JPEG", exif=exif)
    pipe = pf.Pipeline([pf.Resize(10)], shrink_on_load=True)
    loader = pf.Loader([(data, 0)], pipe, batch_size=1, cache_bytes=2**20)
    for _ in range(2):
        ((images, _),) = loader
        np.testing.assert_array_equal(images[0], pipe(data))
