import numpy as np
import pytest

from pixfeed import draw
from pixfeed.draw.colors import class_color, readable_on
from tests.support import run_python, textured

BLANK = np.zeros((200, 300, 3), np.uint8)
BOX = (100, 80, 200, 160)


def edge_color(label):
    return tuple(draw.boxes(BLANK, [BOX], [label])[159, 150].tolist())


def white_pixels(picture):
    return (picture.min(-1) > 128).sum()


def test_boxes_without_labels_are_rectangles():
    image = textured(200, 300)
    expected = draw.rectangle(draw.rectangle(image, BOX, width=3), (-5, 10, 40, 900), width=3)
    np.testing.assert_array_equal(draw.boxes(image, np.array([BOX, (-5, 10, 40, 900)]), color="red", width=3), expected)


def test_colour_depends_only_on_the_label():
    assert tuple(draw.boxes(BLANK, [(0, 0, 9, 9), BOX], ["dog", "cat"], [0.1, 0.2])[159, 150]) == edge_color("cat")
    assert edge_color(3) == edge_color(np.int64(3)) == edge_color(3.0)
    assert len({edge_color(label) for label in [*range(80), "cat", "dog", "person", "car"]}) == 84
    code = "from pixfeed.draw.colors import class_color; print(class_color('cat')[:3])"
    assert run_python(code).stdout.strip() == str(edge_color("cat"))


def test_colours_by_label():
    drawn = draw.boxes(BLANK, [BOX, (0, 100, 50, 160)], ["cat", "dog"], color={"cat": "blue"})
    assert (tuple(drawn[159, 150]), tuple(drawn[159, 25])) == ((0, 0, 255), edge_color("dog"))


def test_text_has_enough_contrast_on_every_class_colour():
    def luminance(color):
        levels = np.array(color[:3]) / 255
        return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    for color in map(class_color, range(1000)):
        dark, light = sorted([luminance(color), luminance(readable_on(color))])
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_tag_is_the_label_and_score_above_the_box():
    expected = draw.rectangle(BLANK, BOX, color="navy", width=2)
    expected = draw.text(expected, "cat 0.93", (100, 80 - 26), background="navy", size=20)
    np.testing.assert_array_equal(draw.boxes(BLANK, [BOX], ["cat"], [0.934], color="navy", size=20), expected)


@pytest.mark.parametrize("box", [(0, 0, 50, 50), (290, 0, 300, 9), (295, 195, 400, 400), (-1e12, -1e12, 1e12, 1e12)])
def test_tag_stays_whole_at_the_edges(box):
    def letters(box):
        return white_pixels(draw.boxes(BLANK, [box], ["crème brûlée"], [0.5], color="navy"))

    assert letters(box) == letters(BOX) > 50


def test_tags_on_one_box_avoid_each_other():
    once = white_pixels(draw.boxes(BLANK, [BOX], ["cat"], color="navy"))
    assert white_pixels(draw.boxes(BLANK, [BOX] * 4, ["cat"] * 4, color="navy")) == 4 * once


def test_long_label_is_cut_but_keeps_its_score():
    first, second = (draw.boxes(BLANK, [BOX], ["word " * 50_000], [score], color="navy") for score in (0.11, 0.99))
    assert (first != second).any()
    assert not white_pixels(first[:, [0, -1]])


@pytest.mark.parametrize("boxes", [[], np.zeros((0, 4)), np.zeros(0)])
def test_no_boxes(boxes):
    drawn = draw.boxes(BLANK, boxes, [], [])
    np.testing.assert_array_equal(drawn, BLANK)
    assert not np.shares_memory(drawn, BLANK)


def test_unseen_box_has_no_tag_and_a_thin_one_shows():
    assert not draw.boxes(BLANK, [(400, 0, 500, 50)], ["cat"]).any()
    assert draw.boxes(BLANK, [(10.1, 10, 10.2, 20)]).any(-1).sum() == 10


@pytest.mark.parametrize("shape", [(200, 300), (200, 300, 1)])
def test_grey_image_gets_coloured_boxes(shape):
    grey = textured(200, 300, 1)
    expected = draw.boxes(grey.repeat(3, axis=2), [BOX], ["cat"])
    np.testing.assert_array_equal(draw.boxes(grey.reshape(shape), [BOX], ["cat"]), expected)
    assert draw.boxes(np.zeros(shape, np.uint8), [BOX], ["cat"], inplace=True).shape == shape


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3)])
def test_tiny_images(shape):
    assert draw.boxes(np.zeros(shape, np.uint8), [(0, 0, 2, 2)], ["cat"], [1]).any()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([BOX, (0, np.nan, 5, 5)],), ValueError, r"boxes\[1\] must be finite"),
        (([BOX, (9, 0, 5, 5)],), ValueError, r"boxes\[1\].*x1 <= x2.*\(9, 0, 5, 5\)"),
        (([(0, 5.2, 5, 5.1)],), ValueError, "y1 <= y2"),
        ((np.zeros((2, 5)),), ValueError, r"\(x1, y1, x2, y2\)"),
        ((BOX,), ValueError, r"boxes must be \(N, 4\)"),
        (([BOX], ["a", "b"]), ValueError, r"labels must have one entry per box \(1\), got 2"),
        (([BOX], "a"), TypeError, "labels must be a list"),
        (([BOX], None, []), ValueError, "scores must have one entry"),
        (([BOX], None, [np.nan]), ValueError, r"scores\[0\] must be finite"),
    ],
)
def test_wrong_arguments_leave_the_image_alone(arguments, error, message):
    image = BLANK.copy()
    with pytest.raises(error, match=message):
        draw.boxes(image, *arguments, inplace=True)
    assert not image.any()


@pytest.mark.frameworks
def test_torch_tensors():
    import torch

    boxes = torch.tensor([BOX], dtype=torch.float32, requires_grad=True)
    drawn = draw.boxes(BLANK, boxes, torch.tensor([3]), torch.tensor([0.5], dtype=torch.bfloat16))
    np.testing.assert_array_equal(drawn, draw.boxes(BLANK, [BOX], [3], [0.5]))
