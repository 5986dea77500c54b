import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixfeed import draw
from tests.support import encode, textured

RAMP = np.arange(256, dtype=np.uint8)[None]
sides = st.integers(1, 200)


def shape_of(text):
    lines = text.split("\n")
    (width,) = set(map(len, lines))
    return len(lines), width


@pytest.mark.parametrize("levels", [10, 70])
def test_ramp_gives_each_character_an_equal_share(levels):
    text = draw.ascii(RAMP, width=256, levels=levels)
    assert text.isascii()
    assert text[0] == " "
    assert len(set(text)) == levels
    assert {text.count(c) for c in text} == {256 // levels, 256 // levels + 1}
    assert draw.ascii(RAMP, width=256, levels=levels, invert=True) == text[::-1]


def test_known_picture():
    assert draw.ascii(np.array([[0, 255], [128, 60]], np.uint8), width=4, height=2) == "  @@\n++::"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("value", "character"),
    [
        (np.uint8(0), " "),
        (np.uint8(255), "@"),
        (np.uint16(32896), "+"),
        (0.5, "+"),
        (-3.0, " "),
        (np.nan, " "),
        (True, "@"),
    ],
)
def test_constant_images(value, character):
    assert draw.ascii(np.full((4, 4), value)) == f"{character * 4}\n{character * 4}"


def test_values_beyond_0_to_1_are_stretched():
    assert draw.ascii(np.array([[-2.0, 0.1, 2.0, np.inf]])) == " +@@"


@given(sides, sides, sides, sides)
def test_any_size(image_height, image_width, height, width):
    image = np.zeros((image_height, image_width), np.uint8)
    assert shape_of(draw.ascii(image, width=width, height=height)) == (height, width)
    lines, columns = shape_of(draw.ascii(image, width=width))
    assert columns == width
    assert abs(lines - width * image_height / image_width / 2) < 1
    assert shape_of(draw.ascii(image, height=height))[0] == height
    assert max(shape_of(draw.ascii(image))) <= 80


def test_files_equal_arrays():
    image = textured(90, 160)
    assert draw.ascii(encode(image)) == draw.ascii(image) == draw.ascii(image[:, :, ::-1], source_channels="BGR")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"levels": 11}, "10 or 70"), ({"width": 0}, "width"), ({"height": -1}, "height"), ({"width": 10**8}, "at most")],
)
def test_wrong_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        draw.ascii(RAMP, **options)
