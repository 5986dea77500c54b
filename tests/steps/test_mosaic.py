"""Mosaics, blends and YOLO's steps, through `pipe.transform`."""

import math
import pickle

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import pixfeed as pf
import pixfeed.albumentations as A
from tests.support import PILLOW_LIKE

SIZES = [(48, 64), (90, 50), (31, 33), (64, 64)]
DEIM = [pf.RandomAffine(10, translate=(0.1, 0.1), scale=(0.5, 1.5)), pf.RandomZoomOut(), pf.RandomIoUCrop()]
RECIPES = {
    "canvas": [pf.Mosaic(96)],
    "yolo": [pf.Mosaic(96, p=0.7), pf.YOLOAffine(96), pf.RandomFlip()],
    "turned": [pf.Mosaic(96), pf.YOLOAffine((80, 112), degrees=30, shear=8, perspective=0.001)],
    "deim": [
        pf.Mosaic(64, grid=True, p=0.8),
        *DEIM,
        pf.RandomFlip(),
        pf.Resize((128, 128)),
        pf.SanitizeBoundingBoxes(4),
    ],
    "apply": [pf.Mosaic(96), pf.Apply(lambda image, target, rng: (image, target), target=True), pf.YOLOAffine(96)],
    "albumentations": [pf.Mosaic(96), A.RandomCrop(100, 120), A.HorizontalFlip()],
}


def textured(seed, size):
    return cv2.GaussianBlur(np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8), (3, 3), 0)


def painted(number):
    """Two rectangles on black. Red says which object a pixel belongs to, and green that it is wholly on one."""
    height, width = SIZES[number % 4]
    image, masks, labels = np.zeros((height, width, 3), np.uint8), np.zeros((2, height, width), bool), [1, 2]
    boxes = np.array([[2, 3, width // 2 - 3, height - 9], [width // 2 + 3, 11, width - 2, height - 2]])
    labels = np.add(labels, 2 * number)
    for mask, label, (x1, y1, x2, y2) in zip(masks, labels, boxes, strict=True):
        mask[y1:y2, x1:x2], image[y1:y2, x1:x2] = True, (label * 15, 255, 0)
    points, ids = boxes.reshape(2, 2, 2).mean(1, keepdims=True), np.tensordot(labels, masks, 1).astype(np.uint8)
    return image, pf.Target(
        boxes=boxes, labels=labels, masks=masks, points=points, class_map=ids, fields={"id": labels}
    )


def samples(count=4):
    return tuple(map(list, zip(*map(painted, range(count)), strict=True)))


def only_boxes(targets):
    return [pf.Target(boxes=each.boxes, labels=each.labels) for each in targets]


def grown(mask):
    return cv2.dilate(mask.astype(np.uint8), np.ones((7, 7))) > 0


@pytest.mark.parametrize("like", ["pillow", "opencv"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_painted_objects_lie_under_their_targets(recipe, like):
    pipe, (images, targets), seen = (
        pf.Pipeline(RECIPES[recipe], like=like, layout="HWC", mask_fill=99, mask_nearest="torch-exact"),
        samples(),
        0,
    )
    for seed in range(12):
        image, target = pipe.transform(images, targets, seed)
        assert np.array_equal(target.fields["id"], target.labels)
        assert target.size == image.shape[:2]
        for label, box, mask, ((x, y),), (visible,) in zip(
            target.labels, target.boxes, target.masks, target.points, target.visible, strict=True
        ):
            paint = (image[..., 0] == label * 15) & (image[..., 1] == 255)
            rows, columns = np.nonzero(paint)
            assert (paint <= grown(mask)).all()
            assert np.array_equal(mask, target.class_map == label)
            assert ((columns > box[0] - 2) & (columns < box[2] + 1) & (rows > box[1] - 2) & (rows < box[3] + 1)).all()
            if paint.sum() > 100:
                seen += 1
                assert grown(paint)[mask].mean() > 0.9
                assert not visible or grown(paint)[int(y), int(x)]
                if recipe not in ("turned", "deim"):
                    assert np.abs(box - (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)).max() < 4.5
        again, plain = pipe.transform(images, only_boxes(targets), seed)
        assert np.array_equal(again, image)
        assert np.array_equal(plain.labels, target.labels)
        assert np.allclose(plain.boxes, target.boxes)
        assert (plain.size, plain.source_size) == (target.size, SIZES[0])
    assert seen > 20


def test_the_canvas_is_opencvs_resizes_pasted_round_one_point():
    images, places = [textured(seed, size) for seed, size in enumerate(SIZES)], []
    pipe = pf.Pipeline([pf.Mosaic(40, fill=(1, 2, 3))], like="opencv", layout="HWC")
    targets = [pf.Target(boxes=[(0, 0, width, height)]) for height, width in SIZES]
    for seed in range(60):
        canvas, target = pipe.transform(images, targets, seed)
        places.append(target.boxes[3, :2])
        (x, y), expected = target.boxes[3, :2].astype(int) + 40, np.full((160, 160, 3), (1, 2, 3), np.uint8)
        for number, image in enumerate(images):
            height, width = (min(math.ceil(side * (40 / max(image.shape))), 40) for side in image.shape[:2])
            top, left = y - height * (number < 2), x - width * (1 - number % 2)
            expected[top : top + height, left : left + width] = cv2.resize(image, (width, height))
        assert np.array_equal(canvas, expected[40:120, 40:120])
    assert 20 <= np.min(places) < 23
    assert 56 < np.max(places) < 60


def test_a_grid_has_equal_cells():
    images = [textured(seed, size) for seed, size in enumerate([(20, 30), (40, 20), (40, 40), (20, 20)])]
    expected = np.zeros((80, 60, 3), np.uint8)
    for image, (top, left) in zip(images, [(0, 0), (0, 30), (40, 0), (40, 30)], strict=True):
        tile = pf.Pipeline([pf.Resize(20)], layout="HWC")(image)
        expected[top : top + len(tile), left : left + tile.shape[1]] = tile
    assert np.array_equal(pf.Pipeline([pf.Mosaic(20, grid=True, fill=0)], layout="HWC")(images), expected)
    assert np.array_equal(pf.Pipeline([pf.Mosaic(20, grid=True, p=0)], layout="HWC")(images[1]), images[1])


@pytest.mark.parametrize("like", ["opencv", "pillow", "tensorflow"])
@pytest.mark.parametrize(
    "later", [pf.YOLOAffine(40, degrees=20), pf.RandomCrop(9), pf.RandomResizedCrop(24), pf.RandomZoomOut()]
)
def test_decoding_only_what_shows_changes_no_value(later, like):
    kinds = zip(["JPEG", "PNG", "WEBP", "JPEG"], SIZES, [slice(3), slice(3), slice(3), 0], strict=True)
    files = [pf.encode(textured(size[0], size)[..., bands], kind) for kind, size, bands in kinds]
    nothing, whole = pf.RandomHSV(hue=0, saturation=0, value=0), pf.Apply(lambda image, rng: image)
    # The canvas is made whole for an Apply. Nested, it leaves the other steps' draws alone.
    pipes = [pf.Pipeline([pf.Mosaic(48), pf.RandomApply([each], p=1), later], like=like) for each in (nothing, whole)]
    for seed in range(15):
        assert np.array_equal(pipes[0](files, seed=seed), pipes[1](list(map(pf.read, files)), seed=seed))


def test_a_blend_has_both_samples_and_all_their_objects():
    first, shares = [pf.Mosaic(64), pf.YOLOAffine(64, degrees=5)], []
    pipe = pf.Pipeline([*first, pf.DetectionMixUp(), pf.SanitizeBoundingBoxes(6)], layout="HWC", mask_fill=0)
    alone, (images, targets) = pipe.replace(steps=[*first, pf.SanitizeBoundingBoxes(6)]), samples(8)
    for seed in range(10):
        (image, target), (own_image, own) = (
            pipe.transform(images, targets, seed),
            alone.transform(images[:4], targets[:4], seed),
        )
        assert np.array_equal(target.boxes[: len(own)], own.boxes)
        assert np.array_equal(target.class_map, own.class_map)
        assert len(target) > len(own)
        assert (target.labels[len(own) :] > 8).all()
        assert (target.boxes[:, 2:] - target.boxes[:, :2]).min() >= 6
        assert np.allclose(pipe.transform(images, only_boxes(targets), seed)[1].boxes, target.boxes)
        assert all(np.median(image[mask, 1]) > 70 for mask in target.masks)
        assert not np.array_equal(image, own_image)
    pair = [np.zeros((2, 2, 3), np.uint8), np.full((2, 2, 3), 255, np.uint8)]
    shares = pf.Pipeline([pf.DetectionMixUp()]).batch([pair] * 2000, seed=0)[:, 0, 0, 0] / 255
    expected = 0.5 - np.abs(np.random.default_rng(0).beta(32, 32, 100_000) - 0.5)
    assert np.allclose(np.percentile(shares, [5, 50, 95]), np.percentile(expected, [5, 50, 95]), atol=0.01)


def test_the_warp_and_the_gains_are_opencvs():
    image, pipe = (
        textured(0, (50, 70)),
        pf.Pipeline([pf.YOLOAffine(40, degrees=9), pf.RandomHSV(hue=0.3)], layout="HWC"),
    )
    for seed in range(8):
        (_, warp), (_, gains) = pipe.operations((50, 70), seed=seed)
        flags, levels = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, np.arange(256)
        warped = cv2.warpAffine(
            image, np.reshape(warp["matrix"], (2, 3)), (40, 40), flags=flags, borderValue=(114,) * 3
        )
        own = pipe.replace(steps=pipe.steps[:1])(image, seed=seed)
        assert np.abs(own.astype(int) - warped).max() <= 1
        tables = [(levels + 180 * gains["hue"]) % 180, levels * gains["saturation"], levels * gains["value"]]
        hsv = cv2.LUT(cv2.cvtColor(own, cv2.COLOR_RGB2HSV), np.dstack(tables).clip(0, 255).astype(np.uint8))
        assert np.abs(pipe(image, seed=seed).astype(int) - cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).max() <= 1


def test_the_rule_for_dropping_boxes():
    pipe = pf.Pipeline([pf.YOLOAffine(300, scale=(0.5, 0.5), translate=0)])  # shows 200 to 800
    boxes = {
        (300, 300, 305, 305): True, (300, 300, 303.8, 400): False,
        (250, 300, 740, 305): True, (250, 300, 760, 305): False,
        (110, 300, 212, 400): True, (110, 300, 208, 400): False,
    }  # fmt: skip
    target = pipe.transform(np.zeros((1000, 1000, 3), np.uint8), pf.Target(boxes=list(boxes), labels=range(6)))[1]
    assert target.labels.tolist() == np.flatnonzero(list(boxes.values())).tolist()


def test_the_preset_is_stored_and_gives_floats():
    pipe, (images, targets) = pf.Pipeline.preset("yolo-train", size=32), samples()
    image, _ = pipe.transform(images, only_boxes(targets), seed=0)
    assert (image.shape, image.dtype) == (pipe.output_shape((9, 7)), np.float32)
    assert 0.1 < image.max() <= 1
    assert np.array_equal(pipe(images, seed=0), image)
    assert image.shape == (3, 32, 32)
    pipe = pipe.replace(steps=[*pipe.steps[:2], pf.DetectionMixUp(p=0.1)])
    assert pf.Pipeline.from_json(pipe.to_json()) == pipe == pickle.loads(pickle.dumps(pipe))


def test_targets_without_objects_need_no_arrays():
    (images, targets), pipe = samples(), pf.Pipeline([pf.Mosaic(32, grid=True)])
    for empty in pf.Target(), pf.Target(boxes=[]):
        assert pipe.transform(images, [empty, *only_boxes(targets[1:])])[1].labels.tolist() == [3, 4, 5, 6, 7, 8]
        assert len(pipe.transform(images, [empty] * 4)[1]) == 0


MOSAIC = pf.Pipeline([pf.Mosaic(32)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda images, targets: MOSAIC(images[0]), "source must be a list of 4"),
        (lambda images, targets: MOSAIC(images[:3]), "source must be a list of 4"),
        (lambda images, targets: MOSAIC.transform(images, targets[0]), "target must be a list of 4"),
        (lambda images, targets: MOSAIC.transform(images, targets), "mask_fill="),
        (
            lambda images, targets: MOSAIC.transform(
                images, [*only_boxes(targets[:3]), pf.Target(boxes=[(1, 1, 9, 9)])]
            ),
            r"same arrays.*source\[3\]",
        ),
        (lambda images, targets: MOSAIC.transform(images, [pf.Target(size=SIZES[0])] * 4), r"source\[1\].*90 high"),
        (lambda images, targets: MOSAIC(images, return_geometry=True), "no one geometry"),
        (lambda images, targets: MOSAIC([each.astype(np.uint16) for each in images]), "8-bit"),
        (lambda images, targets: pf.Pipeline([pf.DetectionMixUp()])(images[:2]), "of one size"),
        (lambda *_: pf.Pipeline([pf.RandomFlip(), pf.Mosaic(32)]), "first step"),
        (lambda *_: pf.Pipeline([pf.RandomApply([pf.Mosaic(32)])]), "give it p="),
        (lambda *_: pf.Pipeline([pf.Apply(abs), pf.DetectionMixUp()]), "must come after"),
        (lambda *_: pf.Pipeline([pf.Mosaic(32), pf.RandomCrop(8, cat_max_ratio=0.5)]), "one picture's mask"),
        (lambda images, _: pf.Views([MOSAIC, MOSAIC])(images[0]), "not in Views"),
        (lambda *_: pf.Mosaic(32, p=2), "p must"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call(*samples())


@pytest.mark.parametrize("interpolation", ["bilinear", "lanczos"])
def test_deims_warp_padding_and_resize_are_pillows(interpolation):
    """Wide enough for the vector kernel of the warp, and only the part of the padding that the resize reads is made."""
    rng = np.random.default_rng(0)
    for _ in range(25):
        image, angle = rng.integers(0, 256, (*rng.integers(70, 260, 2), 3), np.uint8), rng.uniform(-40, 40)
        angle += rng.choice([0, 180])
        edges, size = tuple(rng.integers(0, 400, 4).tolist()), tuple(rng.integers(20, 500, 2).tolist())
        steps = [pf.RandomRotation((angle, angle)), pf.Pad(*edges, fill=(9, 130, 255))]
        pipe = pf.Pipeline([*steps, pf.Resize(size, interpolation=interpolation)], layout="HWC", like=PILLOW_LIKE)
        expected = ImageOps.expand(Image.fromarray(image).rotate(angle), edges, (9, 130, 255))
        assert np.array_equal(pipe(image), expected.resize(size[::-1], Image.Resampling[interpolation.upper()]))
