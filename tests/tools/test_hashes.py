import io

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from pixfeed.tools.hashes import near_groups
from tests.support import encode, textured


def theirs(data):
    import imagehash

    return int(str(imagehash.phash(Image.open(io.BytesIO(data)))), 16)


def awkward_pictures(seed):
    """In all but the first, most terms of the transform are zero, so that rounding decides the bits."""
    side = 32 + 8 * (seed % 5)
    image = textured(side, side + 16 * (seed % 2), seed=seed)
    square = np.zeros_like(image)
    square[8:-8, 8:-8] = 10 * seed
    stripes = np.broadcast_to(image[:1], image.shape)
    mirrored = np.hstack([image, image[:, ::-1]])
    flat = np.full_like(image, 7 * seed)
    return image, square, stripes, stripes.swapaxes(0, 1), mirrored, np.vstack([mirrored, mirrored[::-1]]), flat


@pytest.mark.frameworks
def test_equals_imagehash():
    sideways = Image.Exif()
    sideways[0x0112] = 6
    files = [encode(np.ascontiguousarray(image)) for seed in range(20) for image in awkward_pictures(seed)]
    files += [encode(textured(200, 300), "JPEG", exif=sideways), encode(textured(50, 20, 4)), encode(textured(9, 9, 1))]
    assert pf.phash(files).tolist() == list(map(theirs, files))


@pytest.mark.frameworks
def test_equals_imagehash_on_photos(corpus):
    paths = sorted((corpus / "photos").iterdir())[:100]
    assert pf.phash(paths).tolist() == [theirs(path.read_bytes()) for path in paths]


def test_a_small_change_flips_few_bits():
    image = pf.resize(textured(12, 16), (120, 160), interpolation="bicubic")
    original, again, other = hashes = pf.phash([image, encode(image, "JPEG"), image[::-1]])
    assert (hashes.dtype, pf.phash([]).shape) == (np.uint64, (0,))
    assert np.bitwise_count(original ^ again) <= 2 < 20 < np.bitwise_count(original ^ other)


@pytest.mark.parametrize("distance", [0, 1, 6, 10])
def test_near_groups_are_those_of_a_full_comparison(distance):
    rng = np.random.default_rng(distance)
    hashes = rng.integers(0, 2**64, 40, np.uint64).tolist()
    for _ in range(200):
        bits = rng.choice(64, rng.integers(distance + 3), replace=False).tolist()
        hashes.append(hashes[rng.integers(len(hashes))] ^ sum(1 << bit for bit in bits))
    values = np.array(hashes, np.uint64)
    linked = (np.bitwise_count(values[:, None] ^ values) <= distance).astype(float)
    for _ in range(8):
        linked = (linked @ linked).clip(0, 1)
    expected = {tuple(np.flatnonzero(row)) for row in linked if row.sum() > 1}
    assert set(map(tuple, near_groups(values, distance))) == expected
