"""The transforms that move pixels, against Albumentations: with fixed parameters, then in distribution."""

import warnings

import numpy as np
import pytest

import pixfeed as pf
import pixfeed.albumentations as A

pytestmark = pytest.mark.frameworks

HEIGHT, WIDTH = 90, 124
BOXES = [[10.4, 12.1, 60.2, 50.25], [70, 40, 118, 85], [2, 60, 21, 88]]
POINTS = [[20.5, 30, 40, 2], [100, 70.25, 250, 3], [5, 80, 135, 1]]


@pytest.fixture(scope="module")
def original():
    import albumentations

    return albumentations


def sample(channels=3, dtype=np.uint8, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "image": rng.uniform(0, 255, (HEIGHT, WIDTH, channels)).astype(dtype),
        "mask": rng.integers(0, 5, (HEIGHT, WIDTH), np.uint8),
        "bboxes": BOXES,
        "names": ["a", "b", "c"],
        "keypoints": POINTS,
        "numbers": [0, 1, 2],
    }


def composed(library, name, options, **rules):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return library.Compose(
            [getattr(library, name)(**{"p": 1} | options)],
            library.BboxParams("pascal_voc", ["names"], **rules),
            library.KeypointParams("xyas", ["numbers"]),
            seed=1,
        )


def twice(value):
    return value, value


TURN = {
    "rotate": 23.7,
    "scale": {"x": 0.83, "y": 1.13},
    "shear": {"x": 7.1, "y": -3.3},
    "translate_px": {"x": 5, "y": -8},
}
FILLS = {"fill": 114, "fill_mask": 9}
EXACT = [
    ("HorizontalFlip", {}),
    ("VerticalFlip", {}),
    ("Transpose", {}),
    *(("Resize", {"height": 61, "width": 150, "interpolation": each}) for each in (0, 1, 3, 5, 6)),
    ("Resize", {"height": 40, "width": 50, "area_for_downscale": "image_mask"}),
    ("Resize", {"height": 140, "width": 150, "mask_interpolation": 1}),
    ("LongestMaxSize", {"max_size": 77}),
    ("LongestMaxSize", {"max_size_hw": (50, None), "area_for_downscale": "image"}),
    ("SmallestMaxSize", {"max_size": [133]}),
    ("SmallestMaxSize", {"max_size_hw": (50, 100)}),
    ("RandomScale", {"scale_limit": twice(0.37)}),
    *(("PadIfNeeded", {"min_height": 301, "min_width": 150, "border_mode": each, **FILLS}) for each in range(5)),
    *(
        ("PadIfNeeded", {"min_height": None, "pad_height_divisor": 32, "min_width": 131, "position": each})
        for each in ("top_left", "top_right", "bottom_left", "bottom_right")
    ),
    ("CenterCrop", {"height": 51, "width": 60}),
    ("CenterCrop", {"height": 101, "width": 60, "pad_if_needed": True, "border_mode": 4}),
    ("Crop", {"x_min": 15, "y_min": 20, "x_max": 101, "y_max": 75}),
    ("Crop", {"x_min": 15, "y_min": 20, "x_max": 151, "y_max": 75, "pad_if_needed": True, **FILLS}),
]
CLOSE = [
    *(("Affine", {**TURN, "border_mode": each, **FILLS}) for each in range(5)),
    *(("Affine", {**TURN, "interpolation": each, "fill": (1, 2, 3)}) for each in (0, 2, 3, 4)),
    ("Affine", {**TURN, "fit_output": True, "rotate_method": "ellipse"}),
    ("Affine", {"translate_percent": 0.13, "shear": {"x": 11.3}, "mask_interpolation": 1}),
    ("Affine", {"scale": 1.2}),
    ("Affine", {"scale": 0.77, "translate_px": 3}),
    ("Affine", {}),
    ("Rotate", {"limit": twice(-31.3), "crop_border": True}),
    ("Rotate", {"limit": twice(12.1), "crop_border": True, "border_mode": 2}),
    ("ShiftScaleRotate", {"shift_limit": twice(0.1), "scale_limit": twice(-0.23), "rotate_limit": twice(70.7)}),
    ("Resize", {"height": 61, "width": 150, "interpolation": 4}),
    ("Perspective", {"scale": (0, 0), "keep_size": False}),
    ("GridDistortion", {"distort_limit": twice(0.17), "normalized": False, **FILLS}),
    ("GridDistortion", {"distort_limit": twice(-0.2), "num_steps": 7}),
    *(("OpticalDistortion", {"distort_limit": twice(0.4), "border_mode": each, **FILLS}) for each in range(5)),
    ("OpticalDistortion", {"distort_limit": twice(-0.3), "mode": "fisheye"}),
    ("ElasticTransform", {"alpha": 0}),
]


def assert_same_objects(got, wanted):
    assert (got["names"], got["numbers"]) == (wanted["names"], wanted["numbers"])
    np.testing.assert_allclose(got["bboxes"], wanted["bboxes"], atol=0.01)
    np.testing.assert_allclose(got["keypoints"], wanted["keypoints"], atol=0.001)


@pytest.mark.parametrize(("name", "options"), EXACT + CLOSE, ids=str)
def test_fixed_parameters_give_the_originals_result(original, name, options):
    got, wanted = (composed(library, name, options)(**sample()) for library in (A, original))
    for key in ("image", "mask"):
        assert (got[key].shape, got[key].dtype) == (wanted[key].shape, wanted[key].dtype)
        distance = np.abs(got[key].astype(int) - wanted[key])
        assert (distance > 0).mean() <= (0 if (name, options) in EXACT else 0.002), key
        assert distance.max() <= 1 or key == "mask" or options.get("interpolation") == 0
    assert_same_objects(got, wanted)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 4, 6, 9])
def test_every_band_count_and_depth(original, channels, dtype):
    for name, options in [("Transpose", {}), EXACT[4], EXACT[19], CLOSE[0], CLOSE[4], CLOSE[-7]]:
        data = sample(channels, dtype)
        got, wanted = (composed(library, name, options)(**data)["image"] for library in (A, original))
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        distance = np.abs(got.astype(float) - wanted)
        assert distance.max() <= 1, name
        assert (distance > 0.02).mean() <= 0.002 or (name, dtype) == ("Resize", np.uint16), name


@pytest.mark.parametrize(("name", "count"), [("RandomRotate90", 4), ("D4", 8)])
def test_symmetries_are_the_originals(original, name, count):
    ours, theirs = (
        {(each := compose(**sample()))["image"].tobytes(): each for _ in range(60)}
        for compose in (composed(A, name, {}), composed(original, name, {}))
    )
    assert len(ours) == count
    for key, got in ours.items():
        np.testing.assert_array_equal(got["mask"], theirs[key]["mask"])
        assert_same_objects(got, theirs[key])


RANDOM = [
    ("RandomCrop", {"height": 100, "width": 70, "pad_if_needed": True, "pad_position": "random"}),
    ("RandomResizedCrop", {"size": (40, 50), "scale": (0.3, 1)}),
    ("RandomSizedCrop", {"min_max_height": (40, 100), "size": (40, 50), "w2h_ratio": 1.4}),
    ("RandomSizedBBoxSafeCrop", {"height": 40, "width": 50, "erosion_rate": 0.4}),
    ("CropNonEmptyMaskIfExists", {"height": 40, "width": 50, "ignore_values": [1, 2, 3, 4, 5, 6]}),
    ("CoarseDropout", {"hole_height_range": (0.2, 0.6), "hole_width_range": (0.2, 0.6), "fill_mask": 3}),
    ("RandomScale", {"scale_limit": 0.4, "p": 0.7}),
    ("LongestMaxSize", {"max_size": [50, 70, 90]}),
    (
        "Affine",
        {"scale": (0.7, 2), "balanced_scale": True, "keep_ratio": True, "translate_px": (-3, 9), "shear": (0, 20)},
    ),
    ("ShiftScaleRotate", {"shift_limit_x": 0.3, "scale_limit": 0.3}),
    ("Rotate", {"crop_border": True}),
    ("Perspective", {"scale": (0.05, 0.2)}),
    ("Perspective", {"keep_size": False}),
    ("Perspective", {"fit_output": True}),
    ("GridDistortion", {}),
    ("OpticalDistortion", {"distort_limit": 0.5}),
    ("ElasticTransform", {"alpha": 300, "sigma": 12}),
    ("ElasticTransform", {"alpha": 20, "sigma": 3, "noise_distribution": "uniform", "same_dxdy": True}),
    ("ElasticTransform", {"alpha": 100, "approximate": True, "border_mode": 1}),
]


def measures(compose, count):
    """For each call: sizes, where some pixels came from, how fast that changes, and where objects went."""
    places = np.dstack(np.mgrid[:HEIGHT, :WIDTH]).astype(np.float32)
    data = sample() | {"image": np.dstack([places, places[..., 0]]), "mask": (places.sum(2) // 20).astype(np.uint8)}
    rows = []
    for _ in range(count):
        result = compose(**data)
        image, boxes, points = result["image"], result["bboxes"], result["keypoints"]
        height, width = image.shape[:2]
        middle = image[height // 2 : height // 2 + 2, width // 2, :2]
        picked = [*image[1, 1, :2], *image[-1, width // 3, :2], *middle[0], *middle[1] - middle[0]]
        objects = [len(boxes), len(points), *(boxes[0] if boxes else [0] * 4), *(points[0] if points else [0] * 4)]
        rows.append([height, width, *picked, result["mask"].mean(), *objects])
    return np.round(np.array(rows) + 1e-3, 2)


@pytest.mark.parametrize(("name", "options"), RANDOM, ids=str)
def test_distributions_are_the_originals(original, name, options):
    count = 300
    ours, theirs = (np.sort(measures(composed(library, name, options), count), 0) for library in (A, original))
    for column, (a, b) in enumerate(zip(ours.T, theirs.T, strict=True)):
        both = np.concatenate([a, b])
        gap = np.abs(np.searchsorted(a, both, "right") - np.searchsorted(b, both, "right")).max() / count
        assert gap < 0.2, column  # Kolmogorov and Smirnov's test, which chance fails once in 80,000 times


@pytest.mark.parametrize(
    "rules",
    [{"min_visibility": 0.5}, {"min_area": 900}, {"min_width": 30}, {"min_height": 25}, {"max_accept_ratio": 1.3}],
    ids=str,
)
@pytest.mark.parametrize("check_each_transform", [True, False])
def test_box_rules_hold_in_a_call_and_for_a_target(original, rules, check_each_transform):
    ours, theirs = (
        library.Compose(
            [
                library.VerticalFlip(p=0),
                library.Crop(12, 20, 110, 80),
                library.Affine(scale=1.3, rotate=20, border_mode=2, p=1),
            ],
            library.BboxParams("pascal_voc", ["names"], check_each_transform=check_each_transform, **rules),
        )
        for library in (A, original)
    )
    data = {"image": sample()["image"], "bboxes": BOXES, "names": [0, 1, 2]}
    got, wanted = ours(**data), theirs(**data)
    target = ours.pipeline.transform(data["image"], pf.Target(boxes=BOXES, labels=[0, 1, 2]), seed=0)[1]
    assert got["names"] == wanted["names"] == target.labels.tolist()
    np.testing.assert_allclose(got["bboxes"], wanted["bboxes"], atol=0.001)
    np.testing.assert_allclose(target.boxes, np.reshape(wanted["bboxes"], (-1, 4)), atol=0.001)
