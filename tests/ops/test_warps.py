"""OpenCV's warps, against OpenCV."""

import cv2
import numpy as np
import pytest

import pixfeed as pf

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "edge": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "symmetric": cv2.BORDER_REFLECT,
    "wrap": cv2.BORDER_WRAP,
}
FILTERS = {"nearest": 0, "bilinear": 1, "bicubic": 2, "lanczos": 4}
SIZE = (83, 150)


def noise(rng, channels, dtype):
    return rng.uniform(0, 255, (70, 101, channels)).astype(dtype)


def cases(rng, least_scale):
    """Our function and its arguments, then OpenCV's."""
    matrix = cv2.getRotationMatrix2D((50.3, 33.1), rng.uniform(-180, 180), rng.uniform(least_scale, 2))
    tilted = np.vstack([matrix, [*rng.uniform(-1e-3, 1e-3, 2), 1]])
    rows, columns = np.mgrid[: SIZE[0], : SIZE[1]]
    maps = [(each + rng.normal(-10, 4, SIZE)).astype(np.float32) for each in (columns, rows)]
    yield pf.affine, [matrix], {"size": SIZE}, cv2.warpAffine, [matrix, SIZE[::-1], None]
    yield pf.perspective, [tilted], {"size": SIZE}, cv2.warpPerspective, [tilted, SIZE[::-1], None]
    yield pf.remap, maps, {}, lambda image, *a: cv2.remap(image, *maps, a[0], None, *a[1:]), []


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", FILTERS)
def test_values_are_opencvs(name, border):
    rng = np.random.default_rng(0)
    least_scale = 1.3 if name == "bicubic" else 0.4  # OpenCV's bicubic stops reflecting one image away from the edge
    for dtype in (np.uint8, np.uint16, np.int16, np.float32):
        for channels in (1, 2, 3, 4, *([7] if name in ("nearest", "bilinear") else [])):
            image, fill = noise(rng, channels, dtype), (9, 200, 31, 77)[:channels] if channels <= 4 else 0
            for ours, arguments, options, theirs, their_arguments in cases(rng, least_scale):
                got = ours(image, *arguments, **options, interpolation=name, border=border, fill=fill, like="opencv")
                wanted = theirs(image, *their_arguments, FILTERS[name], BORDERS[border], fill).reshape(got.shape)
                assert got.dtype == dtype
                distance, case = np.abs(got.astype(float) - wanted), (ours.__name__, dtype, channels)
                assert (distance > 0.02).mean() <= 0.002, case
                # A position on the edge between two picks, or two of 32 steps, may go either way.
                assert (distance > 1).mean() <= 0.001, case
                if name == "bicubic" or (name == "bilinear" and channels in (1, 3, 4) and dtype != np.int16):
                    assert distance.max() <= 1, case


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int32, np.int64, np.float16, np.float64, ">u2"])
def test_nearest_takes_any_dtype(dtype):
    rng = np.random.default_rng(1)
    numbers = np.arange(70 * 101, dtype=np.float32).reshape(70, 101)
    values = rng.integers(-500, 500, numbers.size).astype(dtype)
    maps = rng.uniform(0, 69, (*SIZE, 2)).astype(np.float32)
    got = pf.remap(values.reshape(numbers.shape), maps, interpolation="nearest")
    assert got.dtype == values.dtype
    np.testing.assert_array_equal(got, values[cv2.remap(numbers, maps, None, 0).astype(int)])


@pytest.mark.parametrize("border", BORDERS)
def test_positions_that_are_far_off_or_no_numbers_stay_inside_the_image(border):
    image = np.full((1, 3, 3), 7, np.uint8)
    positions = np.resize(np.float32([np.nan, np.inf, -np.inf, 1e30, -3e9, 5e6]), (4, 40))
    for name in FILTERS:
        got = pf.remap(image, positions, positions[::-1], interpolation=name, border=border, fill=3)
        assert (got == (3 if border == "constant" else 7)).all()


def test_a_horizon_may_cross_the_output():
    image = noise(np.random.default_rng(2), 3, np.uint8)
    matrix = np.array([[1.01, 0.13, 0.7], [0.07, 0.93, 0.3], [-0.0213, 0.0031, 1]])
    got = pf.perspective(image, matrix, inverse=True)
    assert (got != cv2.warpPerspective(image, matrix, (101, 70), flags=1 | cv2.WARP_INVERSE_MAP)).mean() < 0.002


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image: pf.affine(image, np.eye(3)[:2], border="wrap"), "like="),
        (lambda image: pf.affine(image, np.zeros((2, 3)), like="opencv"), "matrix must have an inverse"),
        (lambda image: pf.perspective(image, np.eye(2)), "matrix must be nine"),
        (lambda image: pf.perspective(image, np.eye(3), border="mirror"), "border"),
        (lambda image: pf.perspective(image, np.eye(3), interpolation="box"), "interpolation"),
        (lambda image: pf.perspective(image, np.eye(3), fill=300), "fill"),
        (lambda image: pf.perspective(image.astype(int), np.eye(3)), "uint8, uint16, int16 or float32"),
        (lambda image: pf.remap(image, np.zeros((3, 4)), np.zeros((4, 3))), "map_x and map_y"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(np.zeros((5, 6, 3), np.uint8))
