"""Plain boxes come from the planner, and those that have keypoints are moved afterwards. The two must agree."""

import numpy as np

import pixfeed as pf

STEPS = [
    pf.RandomResizedCrop(40),
    pf.RandomFlip(),
    pf.RandomZoomOut(),
    pf.RandomIoUCrop(),
    pf.Letterbox(48),
    pf.Pad(5, mode="reflect"),
    pf.RandomRotation(40),
    pf.RandomAffine(0, translate=(0.3, 0.3), scale=(0.5, 2)),
    pf.RandomPerspective(p=1),
    pf.SanitizeBoundingBoxes(),
]


def test_boxes_are_the_same_beside_keypoints_that_are_not_annotated():
    random, image = np.random.default_rng(0), np.zeros((57, 83, 3), np.uint8)
    for seed in range(200):
        corners = random.uniform(-10, 80, (6, 2))
        objects = {"boxes": np.hstack([corners, corners + random.uniform(0, 40, (6, 2))]), "labels": np.arange(6)}
        pipe = pf.Pipeline([STEPS[each] for each in random.integers(len(STEPS), size=seed % 4)])
        plain, beside = (
            pipe.transform(image, pf.Target(**objects, points=points), seed=seed)[1]
            for points in (None, np.zeros((6, 1, 3)))
        )
        np.testing.assert_array_equal(plain.labels, beside.labels)
        np.testing.assert_array_equal(plain.boxes, beside.boxes)
