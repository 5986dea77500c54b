"""The functions against Pillow, bit for bit."""

import numpy as np
import pytest

import pixfeed as pf
from tests.steps.oracle import on_pillow
from tests.support import textured

FILTERS = ("nearest", "bilinear", "bicubic")
FACTORS = (0, 0.01, 0.37, 1, 1.0001, 1.9, 40)
CALLS = {
    **{
        f"adjust_{name}": [{"factor": factor} for factor in FACTORS]
        for name in ("brightness", "contrast", "saturation", "sharpness")
    },
    "adjust_hue": [{"factor": factor} for factor in (-0.5, -0.11, -0.001, 0, 0.07, 0.5)],
    **{name: [{}] for name in ("grayscale", "invert", "autocontrast", "equalize")},
    "posterize": [{"bits": bits} for bits in range(9)],
    "solarize": [{"threshold": threshold} for threshold in (0, 99.5, 128, 255, 256)],
    "solarize_add": [{"add": 0}, {"add": 110}, {"add": 128, "threshold": 200}],
    "gaussian_blur": [{"sigma": sigma} for sigma in (0, 0.1, 0.77, 1.414, 2, 5.5, 300)],
    "rotate": [
        {"angle": angle, "interpolation": name, "fill": 9, **options}
        for angle in (0, 1e-9, 27.3, 45, 90, -90, 180, -135, 725)
        for name in FILTERS
        for options in ({}, {"expand": True}, {"center": (2, 3.5), "expand": angle > 0})
    ],
    "affine": [
        {"matrix": matrix, "interpolation": name, "fill": 200}
        for name in FILTERS
        for matrix in (
            (1, 0.3, 0, 0, 1, 0),
            (1, 0, 0, -0.27, 1, 0),
            (1, 0, -3, 0, 1, 2),
            (1, 0, 0.5, 0, 1, 0),
            (1, 0, 0, 0, 1, -2.2),
            (0.5, 0, 0, 0, 1 / 3, 0),
            (-1, 0, 9, 0, 0, 0.5),
            (1, 70000, -35000, 0.1, 1, 0),  # past Pillow's fixed point
            (1, 0, 1e9, 0, 1, 0),
        )
    ],
}


def images():
    yield from (textured(*size) for size in ((1, 1), (1, 9), (7, 1), (2, 2), (3, 3), (33, 65), (50, 37)))
    yield from (textured(31, 42, 1), textured(5, 4, 1)[:, :, 0], np.full((20, 40, 3), 201, np.uint8))
    yield textured(40, 40) // 128 * 255  # flat areas and overshoot
    yield (textured(48, 80) // 9 + 60)[::-1, ::2, ::-1]  # low contrast, and not contiguous


@pytest.mark.parametrize("name", CALLS)
def test_equals_pillow(name, isa):
    for image in images():
        before = image.copy()
        for arguments in CALLS[name]:
            result = getattr(pf, name)(image, **arguments)
            expected = on_pillow(name, image, **arguments)
            assert np.array_equal(result, expected), (image.shape, arguments)
            assert result.dtype == np.uint8
            assert not np.shares_memory(result, image)
        np.testing.assert_array_equal(image, before)


def test_random_warps_equal_pillow(isa):
    rng = np.random.default_rng(0)
    for case in range(60):
        image = textured(*rng.integers(8, 120, 2), seed=case)
        arguments = {
            "matrix": (np.array([1, 0, 0, 0, 1, 0]) + rng.normal(0, [0.4, 0.4, 20] * 2)).tolist(),
            "size": tuple(rng.integers(1, 120, 2).tolist()),
            "interpolation": FILTERS[case % 3],
            "fill": (1, 2, 3),
        }
        np.testing.assert_array_equal(pf.affine(image, **arguments), on_pillow("affine", image, **arguments))


@pytest.mark.parametrize("stride", [61, pytest.param(1, marks=pytest.mark.slow)])
def test_hue_and_saturation_over_the_colour_cube(stride, isa):
    colours = np.arange(0, 1 << 24, stride, dtype="<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    image = colours[: len(colours) // 512 * 512].reshape(-1, 512, 3)
    for name, factor in ("adjust_hue", 0.21), ("adjust_hue", 0), ("adjust_saturation", 1.3):
        assert (getattr(pf, name)(image, factor) == on_pillow(name, image, factor=factor)).all()


@pytest.mark.parametrize(("sigma", "size"), [(0.1, 3), (0.9, 9), (2, (5, 23)), (50, 1), (3, 41)])
def test_blur_with_a_kernel_size_is_the_sampled_gaussian(sigma, size, isa):
    for image in images():
        exact = image.astype(float)
        for axis, taps in zip((1, 0), np.resize(size, 2), strict=True):
            weights = np.exp(-0.5 * ((np.arange(taps) - taps // 2) / sigma) ** 2)
            places = np.pad(np.arange(image.shape[axis]), taps // 2, "reflect")
            shifted = [exact.take(places[k : k + image.shape[axis]], axis) for k in range(taps)]
            exact = np.average(shifted, 0, weights)
        assert np.abs(pf.gaussian_blur(image, sigma, kernel_size=size) - exact).max() < 0.501


def test_nearest_warps_take_masks_of_any_dtype():
    mask = textured(20, 30, 1)[:, :, 0]
    expected = pf.rotate(mask, 33, fill=255).astype(np.int64) * 1000
    np.testing.assert_array_equal(pf.rotate(mask.astype(np.int64) * 1000, 33, fill=255000), expected, strict=True)
    np.testing.assert_array_equal(pf.rotate(mask > 99, 33), pf.rotate(mask, 33) > 99, strict=True)


def test_bands_are_warped_and_blurred_one_by_one(isa):
    image = textured(30, 41, 7)
    for function in lambda x: pf.rotate(x, 20, interpolation="bicubic"), lambda x: pf.gaussian_blur(x, 2), pf.equalize:
        np.testing.assert_array_equal(function(image), np.stack([function(image[:, :, c]) for c in range(7)], -1))


def test_flip_and_channels():
    image = textured(5, 8)
    np.testing.assert_array_equal(pf.flip(image, direction="vertical"), image[::-1])
    np.testing.assert_array_equal(pf.permute_channels(image, (2, 0, 1)), image[:, :, [2, 0, 1]])
    np.testing.assert_array_equal(pf.grayscale(image, channels=1), on_pillow("grayscale", image)[:, :, :1])


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int32])
def test_erase(dtype):
    image = textured(9, 12).astype(dtype)
    expected = image.copy()
    expected[2:9, 3:7] = 4, 5, 6
    np.testing.assert_array_equal(pf.erase(image, (3, 2, 7, 9), fill=(4, 5, 6)), expected, strict=True)
    assert (image != expected).any()


def test_noise_is_seeded_independent_and_of_the_right_distribution():
    from statistics import NormalDist

    canvas, box = np.zeros((201, 200, 3), np.float32), (0, 1, 200, 201)
    erased = pf.erase(canvas, box, fill="noise", seed=5)
    noise = erased[1:]
    assert not erased[0].any()
    np.testing.assert_array_equal(erased, pf.erase(canvas, box, fill="noise", seed=5))
    for point in -3, -2, -1, -0.3, 0, 0.5, 1.5, 2.5:
        share = NormalDist().cdf(point)
        assert (noise < point).mean() == pytest.approx(share, abs=4 * (share * (1 - share) / noise.size) ** 0.5)
    others = [np.roll(noise, 1, axis) for axis in range(3)] + [pf.erase(canvas, box, fill="noise", seed=6)[1:]]
    assert max(abs((noise * other).mean()) for other in others) < 0.012
    counts = np.bincount(pf.erase(canvas.astype(np.uint8), box, fill="noise", seed=5)[1:].ravel(), minlength=256)
    assert 380 < counts.min() <= counts.max() < 560
    assert (pf.erase(canvas, box, fill="noise") != pf.erase(canvas, box, fill="noise")).any()


IMAGE = textured(6, 8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pf.adjust_brightness(IMAGE, -0.1), ValueError, "factor must be from 0"),
        (lambda: pf.adjust_contrast(IMAGE, float("nan")), ValueError, "factor must be finite"),
        (lambda: pf.adjust_hue(IMAGE, 0.6), ValueError, r"factor must be from -0.5 to 0.5, got 0.6"),
        (lambda: pf.adjust_hue(textured(6, 8, 4), 0.1), ValueError, "RGB or a grey image, got 4 channels"),
        (lambda: pf.invert(IMAGE / 255), TypeError, "image must be uint8, got float64"),
        (lambda: pf.invert(IMAGE[:0]), ValueError, "not empty"),
        (lambda: pf.posterize(IMAGE, 9), ValueError, "bits must be at most 8"),
        (lambda: pf.solarize(IMAGE, 257), ValueError, "threshold"),
        (lambda: pf.gaussian_blur(IMAGE, -1), ValueError, "sigma"),
        (lambda: pf.gaussian_blur(IMAGE, 0, kernel_size=3), ValueError, "sigma"),
        (lambda: pf.gaussian_blur(IMAGE, 1, kernel_size=4), ValueError, "kernel_size must be odd"),
        (lambda: pf.rotate(IMAGE, 5, interpolation="lanczos"), ValueError, "interpolation must be one of"),
        (lambda: pf.rotate(IMAGE, 5, fill=256), ValueError, "fill"),
        (lambda: pf.rotate(IMAGE, 5, fill=(1, 2)), ValueError, "fill"),
        (lambda: pf.rotate(IMAGE / 255, 5, interpolation="bilinear"), TypeError, "image must be uint8"),
        (lambda: pf.affine(IMAGE, (1, 0, 0, 1)), ValueError, "matrix must be six numbers"),
        (lambda: pf.affine(IMAGE, (1, 0, 0, 0, 1, 1e300)), ValueError, "matrix"),
        (lambda: pf.affine(IMAGE, (1, 0, 0, 0, 1, 0), size=10**6), pf.LimitError, "past the limit"),
        (lambda: pf.erase(IMAGE, (0, 0, 9, 2)), ValueError, "reaches outside"),
        (lambda: pf.erase(IMAGE, (0, 0, 2, 2), fill="random"), ValueError, "fill must be one of 'noise'"),
        (lambda: pf.erase(IMAGE, (0, 0, 2, 2), fill=0.5), ValueError, "uint8 holds"),
        (lambda: pf.permute_channels(IMAGE, (0, 1, 1)), ValueError, "order"),
        (lambda: pf.flip(IMAGE, direction="up"), ValueError, "direction"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()
