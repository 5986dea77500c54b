import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageDraw

from pixfeed import draw
from tests.support import textured, to_pillow

IMAGE = textured(40, 60)
IMAGE.flags.writeable = False
RED = (255, 0, 0)
coordinates = st.integers(-100, 150)
points = st.tuples(coordinates, coordinates)
CALLS = {
    "line": lambda image, **options: draw.line(image, (2, 3), (50, 30), **options),
    "rectangle": lambda image, **options: draw.rectangle(image, (2, 3, 50, 30), **options),
    "text": lambda image, **options: draw.text(image, "Héllo", (2, 3), **options),
    "boxes": lambda image, **options: draw.boxes(image, [(2, 3, 50, 30)], ["cat"], **options),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@given(points, points, st.integers(1, 12))
def test_line_equals_pillow(start, end, width):
    expected = to_pillow(IMAGE)
    ImageDraw.Draw(expected).line([start, end], fill=RED, width=width)
    np.testing.assert_array_equal(draw.line(IMAGE, start, end, width=width), expected)


@pytest.mark.parametrize("far", [10**4, 2**31, 10**18, 10**400])
def test_line_with_distant_ends_stays_in_place(far):
    diagonal = draw.line(IMAGE, (7 - far, -far), (7 + far, far))
    np.testing.assert_array_equal(diagonal, draw.line(IMAGE, (7, 0), (57, 50)))
    level = draw.line(IMAGE, (-far, 20), (far, 20), width=5)
    np.testing.assert_array_equal(level, draw.rectangle(IMAGE, (0, 18, 60, 23), fill="red"))
    for start, end in [((-far, far), (far, far)), ((far, 0), (2 * far, 5)), ((-far, 0), (0, -far))]:
        np.testing.assert_array_equal(draw.line(IMAGE, start, end), IMAGE)


@given(points, st.integers(12, 90), st.integers(12, 90), st.integers(1, 6), st.sampled_from([None, "blue"]))
def test_rectangle_equals_pillow_without_the_far_edges(corner, across, down, width, fill):
    x, y = corner
    expected = to_pillow(IMAGE)
    ImageDraw.Draw(expected).rectangle((x, y, x + across - 1, y + down - 1), fill, RED, width)
    actual = draw.rectangle(IMAGE, (x, y, x + across, y + down), width=width, fill=fill)
    np.testing.assert_array_equal(actual, expected)


def test_rectangle_never_leaves_its_box():
    expected = IMAGE.copy()
    expected[5:9, 10:13] = RED
    np.testing.assert_array_equal(draw.rectangle(IMAGE, (9.6, 5.4, 13, 9), width=10**12), expected)
    np.testing.assert_array_equal(draw.rectangle(IMAGE, (10, 5, 10, 30)), IMAGE)


def test_rectangle_around_the_image_shows_only_its_fill():
    box = (-1e300, -1e300, 1e300, 1e300)
    np.testing.assert_array_equal(draw.rectangle(IMAGE, box), IMAGE)
    assert (draw.rectangle(IMAGE, box, fill=(1, 2, 3)) == (1, 2, 3)).all()


def test_translucent_colour_is_blended_once():
    actual = draw.rectangle(IMAGE, (0, 0, 60, 40), color=(0, 0, 255, 51), width=25)
    np.testing.assert_allclose(actual, 0.8 * IMAGE + (0, 0, 51), atol=0.51)


@pytest.mark.parametrize(("channels", "expected"), [(1, [76]), (2, [76, 255]), (3, RED), (4, [*RED, 255])])
def test_colour_follows_the_channels(channels, expected):
    image = textured(9, 9, channels)
    for drawn in draw.line(image, (0, 0), (8, 0)), draw.rectangle(image, (0, 0, 9, 1)):
        assert (drawn[0] == expected).all()
        np.testing.assert_array_equal(drawn[1:], image[1:])


def test_grey_level_on_a_two_dimensional_image():
    np.testing.assert_array_equal(draw.line(np.zeros((5, 5), np.uint8), (0, 0), (4, 4), color=200), 200 * np.eye(5))


@each_call
def test_inplace_draws_the_same_through_any_strides(call):
    copy = call(IMAGE)
    assert copy.flags.owndata
    assert (copy != IMAGE).any()
    parent = np.zeros((80, 60, 3), np.uint8)
    view = parent[::2, ::-1, ::-1]
    view[:] = IMAGE
    assert call(view, inplace=True) is view
    np.testing.assert_array_equal(view, copy)
    assert not parent[1::2].any()


@each_call
@pytest.mark.parametrize(
    ("image", "options", "error", "message"),
    [
        (IMAGE, {"inplace": True}, ValueError, "read-only"),
        (IMAGE.astype(np.float32), {}, TypeError, "uint8.*restore"),
        (IMAGE.transpose(2, 0, 1), {}, ValueError, "1 to 4 channels"),
        (IMAGE[:0], {}, ValueError, "not empty"),
        ("photo.jpg", {}, TypeError, "NumPy array"),
        (IMAGE, {"color": "reddish"}, ValueError, "color.*reddish"),
        (IMAGE, {"color": (0, 0, 256)}, ValueError, "color.*256"),
        (IMAGE, {"color": (1.0, 0.5, 0.0)}, TypeError, "color.*integer"),
        (IMAGE, {"color": (1, 2)}, ValueError, "color"),
    ],
)
def test_wrong_image_or_colour(call, image, options, error, message):
    with pytest.raises(error, match=message):
        call(image, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: draw.line(IMAGE, (0, np.nan), (1, 1)), "start must be finite"),
        (lambda: draw.line(IMAGE, (0, 0), (1, 1, 1)), r"end must be \(x, y\)"),
        (lambda: draw.line(IMAGE, (0, 0), (1, 1), width=0), "width must be at least 1"),
        (lambda: draw.rectangle(IMAGE, (5, 0, 4, 9)), "x1 <= x2"),
        (lambda: draw.rectangle(IMAGE, (0, 0, np.inf, 9)), "box must be finite"),
    ],
)
def test_wrong_geometry(call, message):
    with pytest.raises(ValueError, match=message):
        call()
