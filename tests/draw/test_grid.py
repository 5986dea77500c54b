import numpy as np
import pytest

from pixfeed import DecodeError, draw
from tests.support import encode, textured, to_pillow

IMAGES = [textured(30, 40, seed=seed) for seed in range(5)]


def test_equal_images_are_tiled_unchanged():
    white = np.full_like(IMAGES[0], 255)
    expected = np.vstack([np.hstack(IMAGES[:3]), np.hstack([*IMAGES[3:], white])])
    for images in IMAGES, np.stack(IMAGES), iter(IMAGES):
        np.testing.assert_array_equal(draw.grid(images, gap=0), expected)
    np.testing.assert_array_equal(draw.grid(IMAGES, columns=99, gap=0), np.hstack(IMAGES))
    assert draw.grid(IMAGES, columns=2, gap=5).shape == (3 * 35 + 5, 2 * 45 + 5, 3)


def test_any_source(tmp_path):
    image = IMAGES[0]
    (tmp_path / "a.png").write_bytes(encode(image))
    sources = [tmp_path / "a.png", encode(image), to_pillow(image), image / 255, image.astype(np.uint16) * 257]
    np.testing.assert_array_equal(draw.grid(sources, columns=5, gap=0), np.hstack([image] * 5))
    np.testing.assert_array_equal(draw.grid([image[:, :, ::-1]], gap=0, source_channels="BGR"), image)
    with pytest.raises(DecodeError):
        draw.grid([b"not an image"])


def test_grey_and_transparent_images():
    grey, clear = textured(8, 8, 1), np.zeros((8, 8, 4), np.uint8)
    sheet = draw.grid([grey[:, :, 0], clear, encode(clear)], columns=3, gap=0, background="blue")
    assert (sheet[:, :8] == grey).all()
    assert (sheet[:, 8:] == (0, 0, 255)).all()


def test_images_keep_their_shape_in_the_cell():
    sheet = draw.grid([np.zeros((100, 400), np.uint8), np.zeros((4, 1), np.uint8)], cell=40, gap=0)
    expected = np.full((40, 80, 3), 255)
    expected[15:25, :40] = expected[:, 55:65] = 0
    np.testing.assert_array_equal(sheet, expected)
    assert draw.grid([np.zeros((1000, 2000), np.uint8)], gap=0).shape == (128, 256, 3)


@pytest.mark.parametrize("caption", ["é", 7, "a very long caption " * 50, "two\nlines"], ids=range(4))
def test_caption_stays_under_its_own_image(caption):
    sheet = draw.grid(IMAGES[:3], [None, caption, ""], columns=3, cell=(30, 40), gap=0)
    np.testing.assert_array_equal(sheet[:30], np.hstack(IMAGES[:3]))
    inked = np.nonzero((sheet[30:] != 255).any((0, 2)))[0]
    assert 40 <= inked.min() < inked.max() < 80


def test_long_paths_keep_their_ends():
    first, second = (draw.grid(IMAGES[:1], ["folder/" * 30 + name]) for name in ("a.jpg", "b.jpg"))
    assert (first != second).any()


def test_small_images_grow_to_make_room_for_captions():
    digit = textured(28, 28)
    np.testing.assert_array_equal(draw.grid([digit], ["seven"], gap=0)[:112], digit.repeat(4, 0).repeat(4, 1))


@pytest.mark.parametrize(
    ("images", "options", "error", "message"),
    [
        ([], {}, ValueError, "at least one image"),
        ("a.jpg", {}, TypeError, "list of images"),
        (np.zeros((2, 3, 32, 32)), {}, ValueError, r"images\[0\].*restore"),
        (IMAGES[0], {}, ValueError, r"one image.*list"),
        (IMAGES, {"captions": ["a"]}, ValueError, r"one entry per image \(5\), got 1"),
        (IMAGES, {"columns": 0}, ValueError, "columns"),
        (IMAGES, {"cell": 10**6}, ValueError, "at most 268435456 pixels"),
        (IMAGES, {"gap": 10**6}, ValueError, "at most 268435456 pixels"),
    ],
)
def test_wrong_arguments(images, options, error, message):
    with pytest.raises(error, match=message):
        draw.grid(images, **options)
