"""The transforms that move no pixel, against Albumentations itself."""

import collections
import inspect
import pickle

import albumentations as original
import cv2
import numpy as np
import pytest

import pixfeed as pf
import pixfeed.albumentations as A
from tests.support import distance, textured

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore::UserWarning")]

# OpenCV's HSV to RGB rounds differently in what is left of a row after its whole vectors.
IMAGE = textured(77, 128)


def ours(step, image=IMAGE, seed=0):
    return pf.Pipeline([step], layout="HWC", output_channels="native")(image, seed=seed)


def theirs(transform, image=IMAGE):
    return np.atleast_3d(transform(image=image.copy())["image"])


def fixed(**values):
    return {name: (value, value) for name, value in values.items()}


def jitter(**values):
    return fixed(**{"brightness": 1, "contrast": 1, "saturation": 1, "hue": 0} | values)


EXACT = [
    ("Normalize", {}),
    ("Normalize", {"mean": 0.3, "std": 0.7, "max_pixel_value": 200}),
    ("ToFloat", {}),
    ("ToFloat", {"max_value": 77}),
    *(
        ("RandomBrightnessContrast", fixed(brightness_limit=b, contrast_limit=c) | options)
        for b, c in [(0.2, -0.1), (-0.137, 0.3), (0.5, -1.4)]
        for options in [{}, {"brightness_by_max": False}, {"ensure_safe_range": True}]
    ),
    *(("RandomGamma", fixed(gamma_limit=gamma)) for gamma in (80, 100, 133.3)),
    *(("ColorJitter", jitter(**{name: x})) for name in ("brightness", "contrast", "saturation") for x in (0, 0.7, 1.3)),
    ("RGBShift", fixed(r_shift_limit=20, g_shift_limit=-13.7, b_shift_limit=0.1)),
    *(("CLAHE", fixed(clip_limit=2.5) | {"tile_grid_size": grid}) for grid in [(8, 8), (4, 5), (3, 7), (1, 1)]),
    *(("ToGray", {"method": each}) for each in ("weighted_average", "from_lab", "desaturation", "average", "max")),
    ("InvertImg", {}),
    *(("Equalize", {"mode": mode, "by_channels": each}) for mode in ("cv", "pil") for each in (True, False)),
    ("Posterize", {"num_bits": 3}),
    *(("Solarize", fixed(threshold_range=threshold)) for threshold in (0.2, 0.5)),
    *((name, fixed(blur_limit=side)) for name in ("Blur", "MedianBlur") for side in (3, 5, 7, 15, 25)),
    *(("Sharpen", fixed(alpha=0.3) | {"method": "gaussian", "kernel_size": side, "sigma": 1.3}) for side in (3, 9)),
    *(
        ("Downscale", fixed(scale_range=scale) | {"interpolation_pair": {"downscale": down, "upscale": up}})
        for scale in (0.25, 0.3, 0.5, 0.77)
        for down, up in [(cv2.INTER_NEAREST,) * 2, (cv2.INTER_LINEAR,) * 2, (cv2.INTER_AREA, cv2.INTER_LINEAR)]
    ),
    ("GaussNoise", fixed(std_range=0, mean_range=-0.11)),
    ("GridDropout", {"random_offset": False, "holes_number_xy": (7, 4), "shift_xy": (3, 2), "fill": 9, "ratio": 0.4}),
]
CLOSE = [
    *(
        ("HueSaturationValue", fixed(hue_shift_limit=h, sat_shift_limit=s, val_shift_limit=v))
        for h, s, v in [(13.4, -22.8, 9.9), (-170, 60, -30), (0, 0, 0), (0, 0.5, 0)]
    ),
    *(("ColorJitter", jitter(hue=hue)) for hue in (-0.37, 0.1)),
    *(("GaussianBlur", fixed(sigma_limit=sigma, blur_limit=side)) for sigma, side in [(0.5, 0), (3, 0), (2, 4)]),
    *(("Sharpen", fixed(alpha=alpha, lightness=lightness)) for alpha, lightness in [(0.3, 1), (0.437, 0.61)]),
    *(
        ("MotionBlur", fixed(blur_limit=side, angle_range=angle, direction_range=direction) | {"allow_shifted": False})
        for side, angle, direction in [(3, 10, 0), (7, 33, 0.4), (7, 100, -0.2), (9, 200, 0.7), (11, 301, 0.3)]
    ),
]


@pytest.mark.parametrize(("name", "arguments"), EXACT + CLOSE, ids=str)
@pytest.mark.parametrize("channels", [3, 1])
def test_bytes_equal_the_original(name, arguments, channels, isa):
    image = IMAGE[:, :, :channels]
    found = ours(getattr(A, name)(**arguments, p=1), image)
    wanted = theirs(getattr(original, name)(**arguments, p=1), image.squeeze())
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    if (name, arguments) in EXACT:
        np.testing.assert_array_equal(found, wanted)
    else:
        assert np.abs(found.astype(int) - wanted).max() <= 1
        assert (found != wanted).mean() <= 0.002


@pytest.mark.parametrize(("name", "arguments"), EXACT + CLOSE, ids=str)
def test_floats_equal_the_original(name, arguments):
    image = (IMAGE / np.float32(255)) ** np.float32(1.1)
    found = ours(getattr(A, name)(**arguments, p=1), image)
    wanted = theirs(getattr(original, name)(**arguments, p=1), image)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert np.abs(found - wanted).max() <= (1.01 / 255 if name == "HueSaturationValue" else 1e-5)


@pytest.mark.parametrize("how", ["image", "image_per_channel", "min_max", "min_max_per_channel"])
@pytest.mark.parametrize(
    "image", [IMAGE, IMAGE // 2 + 9, IMAGE[:, :, :1], IMAGE * np.uint16(99), IMAGE / np.float32(9)]
)
def test_normalizing_by_the_image_itself(how, image):
    wanted = theirs(original.Normalize(normalization=how), image)
    np.testing.assert_allclose(ours(A.Normalize(normalization=how), image), wanted, atol=3e-5)


@pytest.mark.parametrize(
    ("step", "space", "back"),
    [
        (A.HueSaturationValue(0, 0, (0.5, 0.5), p=1), cv2.COLOR_RGB2HSV, cv2.COLOR_HSV2RGB),
        (A.ToGray(method="from_lab", p=1), cv2.COLOR_RGB2LAB, None),
        (A.CLAHE((3, 3), p=1), None, None),
    ],
)
def test_every_colour(step, space, back):
    colours = np.arange(2**24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[:, :, :3].copy()
    found = ours(step, colours)
    if back:
        wanted = cv2.cvtColor(cv2.cvtColor(colours, space), back)
        assert cv2.absdiff(found, wanted).max() <= 1
        assert np.count_nonzero(found != wanted) <= 0.0002 * found.size
    elif space:
        assert np.array_equal(found[:, :, 0], cv2.cvtColor(colours, space)[:, :, 0])
    else:
        assert np.array_equal(found, theirs(original.CLAHE((3, 3), p=1), colours))


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5, 70), (67, 2)])
@pytest.mark.parametrize("name", ["Blur", "MedianBlur", "CLAHE", "Equalize"])
def test_images_smaller_than_the_window(name, size):
    arguments = {"Blur": fixed(blur_limit=7), "MedianBlur": fixed(blur_limit=5), "CLAHE": fixed(clip_limit=2)}.get(
        name, {}
    )
    image = textured(*size)
    wanted = theirs(getattr(original, name)(**arguments, p=1), image)
    np.testing.assert_array_equal(ours(getattr(A, name)(**arguments, p=1), image), wanted)


def test_one_grey_channel_and_bits_for_each_channel():
    np.testing.assert_array_equal(ours(A.ToGray(1, p=1)), theirs(original.ToGray(1, p=1)))
    bits = [(1, 1), (5, 5), (3, 3)]
    np.testing.assert_array_equal(ours(A.Posterize(bits, p=1)), theirs(original.Posterize(bits, p=1)))


def features(image):
    change = image.astype(float) - SMALL
    rough = np.abs(np.diff(image.astype(float), axis=1)).mean()
    return *change.mean((0, 1)), change.std(), rough, change[:8].any(2).mean(), (change[..., 0] - change[..., 1]).std()


SMALL = textured(40, 64)
RANDOM = [
    *((name, {}) for name in sorted({name for name, _ in EXACT + CLOSE} | {"ChannelShuffle", "CoarseDropout"})),
    ("RandomBrightnessContrast", {"brightness_limit": 0.4, "contrast_limit": (0.5, -0.1)}),
    ("RandomGamma", {"gamma_limit": 150}),
    ("ColorJitter", {"brightness": 0.5, "contrast": 1.2, "saturation": 0.3, "hue": 0.1}),
    ("Posterize", {"num_bits": (2, 6)}),
    ("Blur", {"blur_limit": 8}),
    ("GaussianBlur", {"blur_limit": 6, "sigma_limit": 4}),
    ("GaussNoise", {"per_channel": False, "mean_range": (-0.1, 0.2)}),
    ("GaussNoise", {"noise_scale_factor": 0.3, "std_range": (0.1, 0.1)}),
    ("Downscale", {"scale_range": (0.2, 0.9)}),
    (
        "CoarseDropout",
        {"num_holes_range": (1, 6), "hole_height_range": (3, 50), "hole_width_range": (2, 9), "fill": "random"},
    ),
    ("GridDropout", {"unit_size_range": (5, 20), "ratio": 0.7, "fill": "random_uniform"}),
]


@pytest.mark.parametrize(("name", "arguments"), RANDOM, ids=str)
def test_the_same_distribution(name, arguments):
    count = 400
    pipe = pf.Pipeline([getattr(A, name)(**arguments, p=1)], layout="HWC")
    compose = original.Compose([getattr(original, name)(**arguments, p=1)], seed=1)
    found = np.array([features(each) for each in pipe.batch([SMALL] * count, seed=1)])
    wanted = np.array([features(theirs(compose, SMALL)) for _ in range(count)])
    assert distance(found, wanted, 2) < 0.15


@pytest.mark.parametrize("name", sorted({name for name, _ in RANDOM} | {"OneOf", "SomeOf", "Sequential", "ToTensorV2"}))
def test_the_same_arguments_and_defaults(name):
    wanted = inspect.signature(getattr(original, name).__init__).parameters
    found = inspect.signature(getattr(A, name).__init__).parameters
    assert list(found) == list(wanted)
    if name != "Downscale":
        assert [each.default for each in found.values()] == [each.default for each in wanted.values()]


@pytest.mark.parametrize(("name", "arguments"), RANDOM, ids=str)
def test_stored_steps_give_the_same(name, arguments):
    pipe = pf.Pipeline([getattr(A, name)(**arguments, p=1)])
    for again in pf.Pipeline.from_json(pipe.to_json()), pickle.loads(pickle.dumps(pipe)):
        assert again == pipe
        np.testing.assert_array_equal(again(SMALL, seed=3), pipe(SMALL, seed=3))


@pytest.mark.parametrize(
    "recipe",
    [
        lambda m, a, b, c: m.OneOf([a, b, c], p=0.7),
        lambda m, a, b, c: m.OneOf([m.Sequential([a, b], p=0.2), m.SomeOf([b, c], p=0.6)], p=1),
        lambda m, a, b, c: m.SomeOf([a, b, c], 2, p=0.9),
        lambda m, a, b, c: m.SomeOf([a, b, c], 3, replace=True),
        lambda m, a, b, c: m.RandomOrder([a, b, c], 2),
    ],
)
def test_containers_choose_as_the_original_does(recipe):
    def built(m):
        lines = [(0.1, 0, 0.9), (0, -0.45, 0.5), (0.03, 0.2, 0.3)]
        return recipe(m, *(m.RandomBrightnessContrast((b, b), (c, c), p=p) for b, c, p in lines))

    count, grey = 2000, np.full((1, 1, 3), 100, np.uint8)
    found = collections.Counter(pf.Pipeline([built(A)]).batch([grey] * count, seed=0)[:, 0, 0, 0].tolist())
    compose = original.Compose([built(original)], seed=0)
    wanted = collections.Counter(theirs(compose, grey).item(0) for _ in range(count))
    assert all(abs(found[key] - wanted[key]) < 4 * (found[key] + wanted[key]) ** 0.5 for key in found | wanted)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomGamma", {"gamma_limit": (0, 5)}),
        ("RandomGamma", {"p": 2}),
        ("ColorJitter", {"brightness": -1}),
        ("HueSaturationValue", {"hue_shift_limit": (1, 2, 3)}),
        ("Solarize", {"threshold_range": (0.9, 0.1)}),
        ("GaussNoise", {"var_limit": (10, 50)}),
        ("Blur", {"blur_limit": "3"}),
        ("Normalize", {"std": 0}),
        ("Normalize", {"p": 0.5}),
        ("Downscale", {"interpolation_pair": {"upscale": 0}}),
        ("CoarseDropout", {"hole_width_range": (4, 8)}),
        ("OneOf", {"transforms": [print]}),
    ],
)
def test_a_bad_argument_is_named(name, arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        getattr(A, name)(**arguments)


@pytest.mark.parametrize("fill_mask", [None, 7])
@pytest.mark.parametrize("rules", [{}, {"min_visibility": 0.6}, {"min_area": 100}])
def test_holes_reach_masks_boxes_and_keypoints(fill_mask, rules):
    given = {
        "image": IMAGE,
        "mask": IMAGE[:, :, 0] // 60,
        # The original truncates corners after a round trip through float32, which can take a whole one down by 1.
        "bboxes": np.array([[4, 3, 12, 7], [10, 5, 60, 30], [2, 1, 30, 9], [20, 8, 34, 13]]) + 0.3,
        "keypoints": np.array([[3, 2], [2.9, 2], [18.9, 6.5], [19, 6], [100, 50]]),
    }
    found, wanted = (
        library.Compose(
            [library.GridDropout(0.5, False, holes_number_xy=(7, 4), shift_xy=(3, 2), fill_mask=fill_mask, p=1)],
            library.BboxParams("pascal_voc", **rules),
            library.KeypointParams("xy"),
        )(**given)
        for library in (A, original)
    )
    for key in given:
        np.testing.assert_allclose(found[key], wanted[key], atol=1e-4)


@pytest.mark.parametrize("width", [15, 143])  # every build of OpenCV leaves 15 pixels after its whole vectors
def test_hsv_rounds_the_end_of_a_row(width, isa):
    image, shifts = textured(77, width), [(9, 9)] * 3
    found = ours(A.HueSaturationValue(*shifts, p=1), image)
    assert (found != theirs(original.HueSaturationValue(*shifts, p=1), image)).mean() <= 0.002


@pytest.mark.parametrize("name", ["InvertImg", "Posterize", "Solarize"])
def test_one_table_on_an_array(name):
    found = A.Compose([getattr(A, name)(p=1)])(image=IMAGE)["image"]
    np.testing.assert_array_equal(found, theirs(getattr(original, name)(p=1)))
