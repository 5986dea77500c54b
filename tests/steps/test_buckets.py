import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from tests.support import PILLOW_LIKE, textured

SIZES = [(16, 32), (24, 24), (32, 16)]
SIDES = st.integers(1, 90)


@given(height=SIDES, width=SIDES, seed=st.integers(0, 99), flip_first=st.booleans())
def test_the_geometry_says_how_pillow_gives_the_same_pixels(height, width, seed, flip_first):
    image, steps = textured(height, width), [pf.Buckets(SIZES), pf.RandomFlip()]
    pipe = pf.Pipeline(steps[::-1] if flip_first else steps, layout="HWC", like=PILLOW_LIKE)
    geometry = pipe.geometry((height, width), seed=seed)
    rows, columns = min(SIZES, key=lambda size: abs(math.log(size[0] / size[1] * width / height)))
    scale = min(height / rows, width / columns)
    size, whole = (round(width / scale), round(height / scale)), Image.fromarray(image)
    if flip_first:
        whole = Image.fromarray(image[:, ::-1] if geometry.flipped else image).resize(size, Image.BILINEAR)
    else:
        whole = np.asarray(whole.resize(size, Image.BILINEAR))[:, :: -1 if geometry.flipped else 1]
    top, left = geometry.crop_offset
    assert np.array_equal(pipe(image, seed=seed), np.asarray(whole)[top : top + rows, left : left + columns])


def test_a_random_crop_reaches_every_offset_and_a_centred_one_draws_nothing():
    offsets = {pf.Pipeline([pf.Buckets([(8, 8)])]).geometry((16, 22), seed=seed).crop_offset for seed in range(60)}
    assert offsets == {(0, left) for left in range(4)}
    centred = pf.Pipeline([pf.Buckets([(8, 8)], crop="center")])
    assert [centred.geometry((8, width)).crop_offset for width in (9, 11, 13)] == [(0, 0), (0, 2), (0, 2)]


def test_among_sizes_of_one_shape_the_nearest_in_area_is_taken():
    pipe = pf.Pipeline([pf.Buckets([(8, 8), (32, 32)])])
    assert [pipe.output_shape((side, side + 1))[1] for side in (4, 12, 20, 99)] == [8, 8, 32, 32]


def test_around_gives_the_largest_sizes_within_the_area():
    sizes = pf.Buckets.around(1024).sizes
    assert sizes[:5] == ((704, 1408), (768, 1344), (832, 1216), (896, 1152), (960, 1088))
    assert sizes[5:] == ((1024, 1024), *((width, height) for height, width in sizes[4::-1]))
    assert pf.Buckets.around(100, step=32, max_ratio=1, crop="center") == pf.Buckets([(96, 96)], crop="center")


def test_a_warp_leaves_no_crop_offset():
    with pytest.raises(ValueError, match="after a warp"):
        _ = pf.Pipeline([pf.RandomRotation((10, 20))]).geometry((9, 9), seed=0).crop_offset


@pytest.mark.parametrize("sizes", [[], (512, 512), 512, "ab", [(0, 4)], [(1, 2, 3)]], ids=str)
def test_bad_sizes(sizes):
    with pytest.raises((TypeError, ValueError), match="sizes"):
        pf.Buckets(sizes)
