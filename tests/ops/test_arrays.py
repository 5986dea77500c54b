import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from pixfeed._core import centre_offset
from tests.support import textured

margins = st.integers(0, 12)
MEAN, STD = np.float32(pf.IMAGENET_MEAN), np.float32(pf.IMAGENET_STD)


@given(margins, margins, margins, margins, st.sampled_from(["constant", "edge", "reflect"]), st.integers(1, 6))
def test_pad_equals_numpy_in_every_layout(left, top, right, bottom, mode, height):
    batch = np.stack([textured(height, 5, seed=seed) for seed in (0, 1)])
    expected = np.pad(batch, [(0, 0), (top, bottom), (left, right), (0, 0)], mode)
    views = [(lambda x: x, None), (lambda x: x[0], "HWC"), (lambda x: x[0, :, :, 0], None)]
    views += [(pf.hwc_to_chw, "NCHW"), (lambda x: pf.hwc_to_chw(x[1]), "CHW")]
    for view, layout in views:
        padded = pf.pad(view(batch), left, top, right, bottom, mode=mode, layout=layout)
        np.testing.assert_array_equal(padded, view(expected))
        np.testing.assert_array_equal(pf.crop(padded, (left, top, left + 5, top + height), layout=layout), view(batch))


def test_fill_is_per_channel_and_never_wraps():
    image = textured(2, 2)
    assert pf.pad(image, 1, 0, 0, 0, fill=(1, 2, 3))[0, 0].tolist() == [1, 2, 3]
    assert pf.pad(pf.hwc_to_chw(image), 1, 0, 0, 0, fill=(1, 2, 3), layout="CHW")[:, 0, 0].tolist() == [1, 2, 3]
    assert pf.pad(image / 2, 1, 0, 0, 0, fill=-np.inf)[0, 0, 0] == -np.inf
    for fill in -1, 256, 0.5, (1, 2):
        with pytest.raises(ValueError, match="fill must be"):
            pf.pad(image, 1, 0, 0, 0, fill=fill)


@pytest.mark.parametrize(
    ("arithmetic", "formula"),
    [
        ("divide", lambda p: (p / np.float32(255) - MEAN) / STD),
        ("multiply", lambda p: (p * np.float32(1 / 255) - MEAN) / STD),
        ("fused", lambda p: (p - MEAN * np.float32(255)) / (STD * np.float32(255))),
        ("double-scale", lambda p: ((p * (1 / 255)).astype(np.float32) - MEAN) / STD),
        ("double", lambda p: ((p * (1 / 255) - pf.IMAGENET_MEAN) / pf.IMAGENET_STD).astype(np.float32)),
    ],
)
def test_normalize_keeps_each_order_of_operations(isa, arithmetic, formula):
    levels = np.arange(256, dtype=np.uint8).reshape(1, 4, 64, 1).repeat(3, -1)
    options = {"mean": pf.IMAGENET_MEAN, "std": pf.IMAGENET_STD, "arithmetic": arithmetic}
    np.testing.assert_array_equal(pf.normalize(levels, **options), formula(levels))
    np.testing.assert_array_equal(
        pf.normalize(pf.hwc_to_chw(levels), layout="NCHW", **options), pf.hwc_to_chw(formula(levels))
    )
    np.testing.assert_array_equal(
        pf.normalize(levels[0].astype(np.float32), scale=1 / 255, **options), formula(levels[0])
    )


def test_normalize_scales_each_integer_type_to_one():
    assert pf.normalize(np.full((2, 2), 65535, np.uint16)).tolist() == [[1, 1], [1, 1]]
    with pytest.raises(ValueError, match="scale must be stated"):
        pf.normalize(np.ones((2, 2)))


def test_layout_changes_are_contiguous_copies_and_stack_names_the_odd_one():
    image = textured(4, 5, 1)
    planes = pf.hwc_to_chw(image)
    assert planes.shape == (1, 4, 5)
    assert not np.shares_memory(planes, image)
    np.testing.assert_array_equal(pf.chw_to_hwc(pf.stack([planes, planes])), [image, image])
    with pytest.raises(ValueError, match=r"images\[1\] is a uint8 array of shape \(1, 4, 5\)"):
        pf.stack([image, planes])


@pytest.mark.parametrize(
    ("arguments", "source", "expected"),
    [
        ((256,), (375, 500), (256, 341)),
        ((800, 1333), (300, 900), (444, 1333)),
        ((None, 100), (300, 901), (33, 100)),
        ((800, 1333, "short-side-rounded"), (333, 1000), (444, 1333)),
        (((100, 200), None, "cover"), (300, 301), (199, 200)),
        (((100, 200), None, "contain"), (300, 302), (100, 101)),
        (((100, 200), None, "contain-floor"), (300, 302), (100, 100)),
    ],
)
def test_size_rules(arguments, source, expected):
    size, max_size, sizing = (*arguments, None, None)[:3]
    assert pf.Pipeline([pf.Resize(size, max_size=max_size, sizing=sizing)]).output_shape(source)[1:] == expected


def test_centre_offsets():
    spares = [1, 3, 5, 7, -1, -3]
    assert [centre_offset(10 + spare, 10, "even") for spare in spares] == [0, 2, 2, 4, 0, -1]
    assert [centre_offset(10 + spare, 10, "floor") for spare in spares] == [0, 1, 2, 3, 0, -1]
    assert [centre_offset(10 + spare, 10, "floor-pad-ceil") for spare in spares] == [0, 1, 2, 3, -1, -2]


@pytest.mark.parametrize("dtype", [bool, np.int8, ">i4", np.int64, np.float16, np.float64])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "move",
    [
        lambda image: pf.center_crop(image, (20, 50), fill=1),
        lambda image: pf.resize(image, (41, 13), interpolation="nearest"),
        lambda image: pf.resize(image, 17, interpolation="nearest-exact", like="torch"),
        lambda image: pf.letterbox(image, 48, fill=1, like="hasktorch"),
    ],
)
def test_masks_of_any_dtype_move_as_bytes_do(isa, move, channels, dtype):
    image = (textured(33, 27, channels) // 2).squeeze()[::-1]
    result = move(image.astype(dtype))
    assert (result.dtype, result.flags.owndata) == (np.dtype(dtype), True)
    np.testing.assert_array_equal(result, move(image).astype(dtype))


def test_large_labels_survive_a_nearest_resize():
    labels = np.array([[2**62 + 1, -7]])
    assert pf.resize(labels, (1, 4), interpolation="nearest").tolist() == [[2**62 + 1] * 2 + [-7] * 2]


@pytest.mark.parametrize(("dtype", "fill"), [(bool, True), (np.float32, np.float32("nan")), (float, -np.inf)])
def test_fills_that_are_not_ordinary_numbers(dtype, fill):
    mask, expected = np.zeros((1, 1), dtype), np.array([[fill, 0]], dtype)
    np.testing.assert_array_equal(pf.pad(mask, 1, 0, 0, 0, fill=fill), expected)
    geometry = pf.Pipeline([pf.Pad(1, 0, 0, 0)]).geometry((1, 1))
    np.testing.assert_array_equal(geometry.mask_to_output(mask, fill=fill), expected)


def test_other_spellings_of_sizes_and_statistics():
    image = textured(20, 30)
    assert pf.resize(image, np.array(10)).shape == (10, 15, 3)
    assert pf.center_crop(image, np.array(10)).shape == (10, 10, 3)
    np.testing.assert_array_equal(pf.normalize(image, memoryview(MEAN), STD), pf.normalize(image, MEAN, STD))
    with pytest.raises(TypeError, match="size must be"):
        pf.resize(image, {10, 20})
    with pytest.raises(ValueError, match="mean must fit float32"):
        pf.normalize(image, 1e300, 1, scale=1)
    with pytest.raises(TypeError, match="images must be a list"):
        pf.stack(3)
