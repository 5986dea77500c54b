import numpy as np
import pytest

import pixfeed as pf
from tests.support import textured


def test_masks_tint_only_their_pixels_in_the_colour_of_their_boxes():
    image, masks = textured(30, 40), np.zeros((2, 30, 40), bool)
    masks[0, 2:9, 3:20], masks[1, 15:, 30:] = True, True
    picture = pf.draw.masks(image, masks, color="red")
    np.testing.assert_array_equal(picture[~masks.any(0)], image[~masks.any(0)])
    assert np.abs(picture[masks[0]] - (image[masks[0]] + np.array([255, 0, 0])) / 2).max() <= 1
    solid = pf.draw.masks(image, masks, ["cat", 3], opacity=1)
    assert (solid[masks[1]] == pf.draw.boxes(image, [(0, 0, 40, 30)], [3])[-1, -1]).all()
    np.testing.assert_array_equal(pf.draw.masks(image, []), image)


def test_a_class_map_leaves_background_and_ignored_pixels():
    ids = np.array([[0, 1, 2, 255]], np.uint8)
    picture = pf.draw.masks(np.full((1, 4), 9, np.uint8), ids, color={1: "red", 2: "blue"}, opacity=1)
    assert picture.tolist() == [[[9, 9, 9], [255, 0, 0], [0, 0, 255], [9, 9, 9]]]


def test_points_show_only_what_is_visible():
    black = np.zeros((40, 40, 3), np.uint8)
    points = [[(5.5, 5.5, 2), (30, 5, 1), (20, 30, 0), (np.nan, 9, 2), (1e12, 9, 2)]]
    picture = pf.draw.points(black, points, skeleton=[(0, 1), (1, 2)], color="white", radius=2)[:, :, 0]
    assert picture[5, 3:33].all()
    assert picture[3:8, 5].all()
    assert not picture[8:].any()
    assert not black.any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image: pf.draw.masks(image, np.zeros((2, 9, 8))), "at the image's size"),
        (lambda image: pf.draw.masks(image, np.full((1, 8, 9), 0.3)), "threshold"),
        (lambda image: pf.draw.masks(image, np.zeros((2, 8, 9)), ["one"]), "one entry per mask"),
        (lambda image: pf.draw.points(image, [1, 2]), "points must be"),
        (lambda image: pf.draw.points(image, [(1, 2)], skeleton=[(0, 1)]), "skeleton must be at most 0"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(textured(8, 9))
