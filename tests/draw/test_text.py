import unicodedata
from pathlib import Path

import font_source_sans_pro
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageDraw, ImageFont

from pixfeed import draw
from pixfeed.draw import fonts
from tests.support import textured, to_pillow

IMAGE = textured(60, 160)
BLANK = np.zeros((60, 160, 3), np.uint8)
FILES = font_source_sans_pro.font_files_ttf


def pillow_text(text, position, font):
    picture = to_pillow(IMAGE)
    ImageDraw.Draw(picture).text(position, text, fill="red", font=font)
    return np.asarray(picture).astype(int)


@given(st.integers(-90, 170), st.integers(-40, 70), st.integers(6, 40))
def test_equals_pillow(x, y, size):
    expected = pillow_text("Ångström jy", (x, y), ImageFont.truetype(FILES["SourceSansProSemibold"], size))
    np.testing.assert_allclose(draw.text(IMAGE, "Ångström jy", (x, y), size=size), expected, atol=1)


def test_own_font_as_a_path_or_an_object():
    path = FILES["SourceSansProLightIt"]
    expected = pillow_text("quartz", (4, 4), ImageFont.truetype(path, 30))
    for font, size in (
        (path, 30),
        (Path(path), 30),
        (ImageFont.truetype(path, 30), None),
        (ImageFont.truetype(path), 30),
    ):
        np.testing.assert_allclose(draw.text(IMAGE, "quartz", (4, 4), font=font, size=size), expected, atol=1)


@pytest.mark.filterwarnings("error")
def test_accents_greek_and_cyrillic_need_no_system_font(monkeypatch):
    monkeypatch.setattr(fonts, "_system_fonts", list)
    letters = "eéèêëěęệßøłőșğñçЖяλΩ"
    assert len({draw.text(BLANK, letter, size=30).tobytes() for letter in letters}) == len(letters)
    np.testing.assert_array_equal(draw.text(BLANK, unicodedata.normalize("NFD", letters)), draw.text(BLANK, letters))


def test_missing_script_takes_a_system_font_or_warns(monkeypatch, tmp_path):
    # The italic face has no Cyrillic, so here it is the default and the upright one plays the system's font.
    (tmp_path / "damaged.ttf").write_bytes(b"not a font")
    monkeypatch.setattr(fonts, "_DEFAULT", FILES["SourceSansProIt"])
    monkeypatch.setattr(fonts, "_covering_font", fonts._covering_font.__wrapped__)
    monkeypatch.setattr(fonts, "_system_fonts", lambda: [str(tmp_path / "damaged.ttf"), FILES["SourceSansPro"]])
    np.testing.assert_array_equal(draw.text(BLANK, "кот"), draw.text(BLANK, "кот", font=FILES["SourceSansPro"]))
    with pytest.warns(UserWarning, match="no font with '猫'; pass font="):
        draw.text(BLANK, "猫")


@pytest.mark.parametrize(("background", "ink"), [((255, 255, 0), (0, 0, 0)), ((0, 0, 128), (255, 255, 255))])
def test_background_holds_readable_text(background, ink):
    drawn = draw.text(IMAGE, "Égypte", (10, 5), background=background, size=30)
    rows, columns = np.nonzero((drawn != IMAGE).any(-1))
    assert (columns.min(), rows.min()) == (10, 5)
    tag = drawn[5 : rows.max() + 1, 10 : columns.max() + 1]
    assert (tag[:, [0, -1]] == background).all()
    assert (tag[[0, -1]] == background).all()
    assert (tag == ink).all(-1).sum() > 100


def test_lines_go_one_below_the_other():
    step = sum(ImageFont.truetype(FILES["SourceSansProSemibold"], 16).getmetrics())
    expected = draw.text(draw.text(BLANK, "one"), "two", (0, 2 * step))
    np.testing.assert_array_equal(draw.text(BLANK, "one\r\n\ntwo"), expected)


@pytest.mark.parametrize("position", [(10**30, 0), (-(10**30), 0), (0, 10**30), (0, -1e30), (-5000, 3)])
def test_text_outside_changes_nothing(position):
    np.testing.assert_array_equal(draw.text(IMAGE, "far", position, background="white"), IMAGE)


def test_only_the_seen_part_of_a_long_text_is_rendered():
    np.testing.assert_array_equal(draw.text(IMAGE, "ab " * 30_000, size=300), draw.text(IMAGE, "ab ", size=300))
    assert draw.text(BLANK, "ab " * 1000, (-9000, 0))[:, [*range(10), *range(-10, 0)]].any()
    np.testing.assert_array_equal(draw.text(IMAGE, "a\n" * 100_000), draw.text(IMAGE, "a\n" * 5))


def test_empty_text_and_control_characters():
    np.testing.assert_array_equal(draw.text(IMAGE, "", background="white"), IMAGE)
    np.testing.assert_array_equal(draw.text(IMAGE, "a\0b\udce9"), draw.text(IMAGE, "a b?"))


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        (5, {}, TypeError, "text must be a string"),
        ("a" * 100_001, {}, ValueError, "at most 100000 characters"),
        ("a", {"size": 0}, ValueError, "size must be at least 1"),
        ("a", {"size": 10**6}, ValueError, "size must be at most"),
        ("a", {"font": "no-such-font.ttf"}, ValueError, "font.*no-such-font.ttf"),
        ("a", {"font": __file__}, ValueError, "TrueType"),
        ("a", {"font": 3}, TypeError, "font must be"),
    ],
    ids=range(7),
)
def test_wrong_arguments(text, options, error, message):
    with pytest.raises(error, match=message):
        draw.text(IMAGE, text, **options)
