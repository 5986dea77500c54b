"""Pictures whose objects can be found again by their colour."""

import numpy as np

import pixfeed as pf


def scene(height, width, seed, count=4):
    """Rectangles that do not overlap. Object k has k + 1 in the red channel; green is 255 all over the picture."""
    rng = np.random.default_rng(seed)
    image, boxes = np.zeros((height, width, 3), np.uint8), []
    image[:, :, 1] = 255
    for k in range(count):
        left, right = k * width // count, (k + 1) * width // count
        x1, y1 = int(rng.integers(left, right - 6)), int(rng.integers(0, height - 12))
        x2, y2 = int(rng.integers(x1 + 6, right + 1)), int(rng.integers(y1 + 12, height + 1))
        image[y1:y2, x1:x2, 0] = k + 1
        boxes.append((x1, y1, x2, y2))
    labels, corners = np.arange(1, count + 1), np.array(boxes).reshape(count, 2, 2)
    target = pf.Target(
        boxes=boxes,
        labels=labels,
        masks=image[:, :, 0] == labels[:, None, None],
        points=np.dstack([corners.mean(1, keepdims=True), np.full((count, 1), 2)]),
        class_map=image[:, :, 0].copy(),
        fields={"name": [f"object {label}" for label in labels]},
    )
    return image, target


def bounds(mask):
    rows, columns = mask.nonzero()
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def assert_same_target(one, other):
    for name in "boxes", "labels", "masks", "points", "class_map", "size":
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)
