import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from tests.support import textured

RECIPES = [
    [pf.Resize(64), pf.CenterCrop(49)],
    [pf.Letterbox((70, 90)), pf.Flip()],
    [pf.Letterbox(96, stride=32)],
    [pf.Flip(), pf.Pad(3, 9, 1, 0), pf.Resize((100, 51)), pf.Crop((2, 7, 50, 99))],
    [pf.CenterCrop((31, 201)), pf.Pad(4, 4, 4, 4), pf.PadTo(220)],
    [pf.RandomResizedCrop(60, scale=(0.7, 1)), pf.RandomFlip(), pf.RandomCrop(56)],
]
sizes = st.tuples(st.integers(40, 150), st.integers(40, 150))


def nearest(steps, like="pillow"):
    changed = [
        type(s)(
            s.size, **{"interpolation": "nearest"} | {k: getattr(s, k) for k in ("stride", "scale") if hasattr(s, k)}
        )
        if hasattr(s, "interpolation")
        else s
        for s in steps
    ]
    return pf.Pipeline(changed, layout="HWC", like=like)


@given(st.sampled_from(RECIPES), sizes, st.integers(0, 99))
def test_each_output_pixel_maps_to_the_source_pixel_it_shows(steps, size, seed):
    y, x = np.mgrid[: size[0], : size[1]]
    result, geometry = nearest(steps)(np.dstack([x, y, x * 0 + 1]).astype(np.uint8), seed=seed, return_geometry=True)
    assert geometry == nearest(steps).geometry(size, seed=seed)
    rows, columns = result[:, :, 2].nonzero()
    centres = np.stack([columns, rows], -1) + 0.5
    in_source = geometry.points_to_source(centres)
    assert np.abs(in_source - (result[rows, columns, :2] + 0.5)).max() <= 0.5 + 1e-9
    np.testing.assert_allclose(geometry.points_to_output(in_source), centres, atol=1e-9)


@given(
    st.sampled_from([*RECIPES, [pf.Resize(30), pf.Pad(40, 2, 3, 9, mode="reflect"), pf.Pad(1, 2, 3, 4, mode="edge")]]),
    sizes,
    st.sampled_from(["pillow", "torch", "opencv", "hasktorch"]),
)
def test_a_mask_moves_exactly_as_a_nearest_image_does(steps, size, like):
    mask = textured(*size)
    result, geometry = nearest(steps, like)(mask, seed=1, return_geometry=True)
    np.testing.assert_array_equal(geometry.mask_to_output(mask), result)
    planes = geometry.mask_to_output(mask.transpose(2, 0, 1).astype(np.int64), layout="CHW")
    np.testing.assert_array_equal(planes, result.transpose(2, 0, 1))


def test_a_mask_returns_to_the_source_with_the_cropped_part_filled():
    mask = textured(20, 30)[:, :, 0].astype(np.int32)
    geometry = pf.Pipeline([pf.Resize(40), pf.Flip(), pf.Crop((10, 0, 60, 36)), pf.Pad(1, 2, 3, 4)]).geometry((20, 30))
    expected = np.full_like(mask, -1)
    expected[:18, :25] = mask[:18, :25]
    np.testing.assert_array_equal(geometry.mask_to_source(geometry.mask_to_output(mask), fill=-1), expected)
    assert geometry.mask_to_output(mask > 99).dtype == bool
    with pytest.raises(ValueError, match=r"height and width \(42, 54\)"):
        geometry.mask_to_source(mask)


def test_boxes_keep_their_corners_in_order_and_are_clipped():
    geometry = pf.Pipeline([pf.Letterbox(100), pf.Flip()]).geometry((100, 200))
    np.testing.assert_array_equal(geometry.boxes_to_output([[20, 10, 60, 50]]), [[70, 30, 90, 50]])
    np.testing.assert_array_equal(geometry.boxes_to_source([0, 0, 100, 100]), [0, 0, 200, 100])
    np.testing.assert_array_equal(geometry.boxes_to_source([0, 0, 100, 100], clip=False), [0, -50, 200, 150])
    assert geometry.boxes_to_source([]).shape == (0, 4)
    with pytest.raises(ValueError, match="boxes must have 4 numbers"):
        geometry.boxes_to_source([[1, 2, 3]])


def test_geometry_needs_a_seed_and_steps_that_it_can_follow():
    with pytest.raises(ValueError, match="seed must be given"):
        pf.Pipeline([pf.RandomFlip()]).geometry((9, 9))
    with pytest.raises(ValueError, match="moves_pixels"):
        pf.Pipeline([pf.Apply(lambda image, rng: image)]).geometry((9, 9), seed=0)
    pipe = pf.Pipeline([pf.Apply(lambda image, rng: 255 - image, moves_pixels=False), pf.RandomCrop(4)])
    assert pipe(textured(30, 30), seed=5, return_geometry=True)[1] == pipe.geometry((30, 30), seed=5)


def test_a_box_that_was_cropped_away_does_not_come_back_on_the_padding():
    geometry = pf.Pipeline([pf.Crop((0, 0, 50, 50)), pf.PadTo(100)]).geometry((100, 100))
    boxes = [[60, 60, 90, 90], [40, 10, 90, 20]]
    np.testing.assert_array_equal(geometry.boxes_to_output(boxes), [[50, 50, 50, 50], [40, 10, 50, 20]])
    np.testing.assert_array_equal(geometry.boxes_to_output(boxes, clip=False), boxes)


@given(st.sampled_from(RECIPES), sizes, st.integers(0, 99))
def test_the_pixel_mask_is_where_a_white_picture_shows(steps, size, seed):
    result, geometry = nearest(steps)(np.full((*size, 3), 255, np.uint8), seed=seed, return_geometry=True)
    assert geometry.pixel_mask().dtype == bool
    np.testing.assert_array_equal(geometry.pixel_mask(), result[:, :, 0] == 255)


@pytest.mark.parametrize("mode", ["edge", "reflect"])
def test_the_pixel_mask_is_false_on_copied_padding(mode):
    mask = pf.Pipeline([pf.Pad(1, 2, 3, 0, mode=mode)]).geometry((5, 6)).pixel_mask()
    np.testing.assert_array_equal(mask, np.pad(np.ones((5, 6), bool), ((2, 0), (1, 3))))
    assert pf.Pipeline([]).geometry((5, 6)).pixel_mask().all()


def test_a_geometry_follows_a_warp_both_ways():
    image = np.maximum(textured(40, 50), 1)
    pipe = pf.Pipeline([pf.Flip(direction="vertical"), pf.RandomRotation((90, 90), expand=True)], layout="HWC")
    result, geometry = pipe(image, seed=0, return_geometry=True)
    np.testing.assert_array_equal(geometry.mask_to_source(result), image)
    np.testing.assert_allclose(geometry.boxes_to_source(geometry.boxes_to_output([1, 2, 9, 30])), [1, 2, 9, 30])
    result, geometry = pipe.replace(steps=[pf.Pad(3, 0, 0, 5), pf.RandomRotation((30, 30))])(
        image, return_geometry=True
    )
    np.testing.assert_array_equal(geometry.pixel_mask(), result[:, :, 0] > 0)
