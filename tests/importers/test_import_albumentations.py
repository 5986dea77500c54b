"""Pipeline.from_albumentations, with real recipes and the files that they save."""

import inspect
import pickle

import albumentations as original
import numpy as np
import pytest

import pixfeed as pf
import pixfeed.albumentations as A
from tests.support import textured

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore::UserWarning")]

IMAGE = textured(48, 64)
NEEDED = {
    "height": 20,
    "width": 24,
    "size": (20, 24),
    "min_max_height": (10, 30),
    "max_size": 30,
    "x_max": 40,
    "y_max": 30,
}
CONTAINERS = {"Compose", "OneOf", "SomeOf", "RandomOrder", "Sequential", "BboxParams", "KeypointParams"}


@pytest.mark.parametrize("name", sorted({name for name in A.__all__ if hasattr(original, name)} - CONTAINERS))
def test_every_transform_converts_to_its_namesake(name):
    given = {key: value for key, value in NEEDED.items() if key in inspect.signature(getattr(A, name)).parameters}
    found = pf.Pipeline.from_albumentations(original.Compose([getattr(original, name)(**given)]))
    wanted = A.Compose([getattr(A, name)(**given)]).pipeline
    target = pf.Target(boxes=[[5, 6, 30, 40]], class_map=IMAGE[:, :, 0] // 200)
    for seed in range(4):
        np.testing.assert_allclose(
            found.transform(IMAGE, target, seed)[0], wanted.transform(IMAGE, target, seed)[0], atol=1
        )


def recipe(library):
    inner = [
        library.SomeOf([library.Blur(), library.RGBShift(), library.ImageCompression()], 2),
        library.Compose([library.ToGray()], p=0.5),
    ]
    end = library.Compose([library.Normalize(), library.ToTensorV2()])
    steps = [library.RandomCrop(30, 40), library.OneOf(inner, p=0.9), end]
    return library.Compose(steps, bbox_params=library.BboxParams("coco", min_visibility=0.9))


@pytest.mark.parametrize("form", ["object", "dict", "json", "yaml"])
def test_a_recipe_in_each_form(form, tmp_path):
    source = recipe(original) if form != "dict" else original.to_dict(recipe(original))
    if form in ("json", "yaml"):
        original.save(source, source := tmp_path / "recipe", form)
    pipe = pf.Pipeline.from_albumentations(source)
    assert pipe == recipe(A).pipeline
    assert pipe(IMAGE).shape == (3, 30, 40)


class Roll(original.DualTransform):
    def apply(self, image, **_):
        return np.roll(image, 5, 1)

    def apply_to_bboxes(self, boxes, **_):
        return boxes + np.array([5 / 64, 0, 5 / 64, 0, 0])

    def apply_to_keypoints(self, points, **_):
        return points + 5 * np.eye(points.shape[1])[0]


def test_an_unknown_transform_is_named_or_runs_with_the_target():
    compose = original.Compose(
        [
            original.VerticalFlip(p=1),
            original.OneOf([Roll(p=0.1)], p=1),
            original.Normalize(),
            original.ChannelDropout(p=0),
        ]
    )
    with pytest.raises(ValueError, match=r'Roll \(step 1\), ChannelDropout \(step 3\).*unknown="apply"'):
        pf.Pipeline.from_albumentations(compose)
    with pytest.warns(UserWarning, match="stay in Python.*Roll"):
        pipe = pickle.loads(pickle.dumps(pf.Pipeline.from_albumentations(compose, unknown="apply")))
    ids = IMAGE[:, :, 0] // 50
    given = {
        "boxes": [[60, 0, 63, 9], [2, 4, 12, 20]],
        "points": [[[61, 1]], [[3.5, 5.5]]],
        "masks": [ids == 1, ids == 2],
    }
    image, target = pipe.transform(IMAGE, pf.Target(**given, labels=[7, 8], class_map=ids, flip_pairs=()))
    wanted = compose(image=IMAGE, mask=ids)
    np.testing.assert_array_equal(image, wanted["image"])
    np.testing.assert_array_equal(target.class_map, wanted["mask"])
    np.testing.assert_array_equal(target.masks, [wanted["mask"] == 2])
    np.testing.assert_allclose(target.boxes, [[7, 28, 17, 44]], atol=1e-4)
    np.testing.assert_allclose(target.points[..., 0], [[8.5]])
    assert target.labels.tolist() == [8]


def test_an_unknown_transform_in_a_file_repeats_with_the_seed(tmp_path):
    original.save(original.Compose([original.ISONoise(p=1), original.ToGray(method="pca", p=1)]), tmp_path / "a.json")
    pipe = pf.Pipeline.from_albumentations(tmp_path / "a.json", unknown="apply")
    first, again = (pipe.batch([IMAGE] * 4, seed=1) for _ in range(2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first[0], first[1])


@pytest.mark.parametrize(
    "text",
    ["", "{", "a: [", "[1]", '{"transform": 3}', '{"transform": {"__class_fullname__": "Compose", "transforms": 3}}'],
)
def test_a_file_that_is_no_recipe(text, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=r"bad\.json"):
        pf.Pipeline.from_albumentations(tmp_path / "bad.json")


@pytest.mark.parametrize("kind", ["jpeg", "webp"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_image_compression_equals_the_original(kind, channels):
    image = textured(45, 67, channels)
    found, wanted = (each.Compose([each.ImageCompression(kind, (40, 40), p=1)])(image=image) for each in (A, original))
    assert np.abs(found["image"].astype(int) - wanted["image"]).max() <= (kind == "webp" and channels != 3)
