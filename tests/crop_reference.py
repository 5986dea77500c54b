"""TensorFlow's crop_and_resize rules in plain NumPy, and random jobs to try them on. It shares no code with pixfeed."""

from typing import NamedTuple

import numpy as np

f32 = np.float32


class Job(NamedTuple):
    images: np.ndarray
    boxes: np.ndarray
    indices: np.ndarray
    size: tuple[int, int]

    def grad(self, dtype=f32):
        shape = (len(self.boxes), *self.size, self.images.shape[3])
        return np.random.default_rng(shape).standard_normal(shape).astype(dtype)

    def in_pixels(self):
        """The same job with boxes for like="torch"."""
        _, height, width, _ = self.images.shape
        return self._replace(boxes=self.boxes[:, [1, 0, 3, 2]].astype(np.float64) * [width, height, width, height])


# Whole, flipped, a point, wholly outside, around the image, and on pixel centres.
AWKWARD_BOXES = [[0, 0, 1, 1], [1, 1, 0, 0], [0.5] * 4, [1.5, 1.5, 2, 2], [-1, -1, 2, 2], [0, 0.25, 0.5, 0.75]]


def random_job(seed, channels=3, dtype=f32, *, image=None, size=None, awkward=True):
    rng = np.random.default_rng(seed)
    height, width = image or rng.integers(1, 30, 2)
    images = rng.uniform(0, 255, (3, height, width, channels)).astype(dtype)
    boxes = np.vstack([rng.uniform(-0.2, 1.2, (5, 4)), *(AWKWARD_BOXES if awkward else [])]).astype(f32)
    return Job(images, boxes, rng.integers(0, 3, len(boxes)), size or tuple(rng.integers(1, 40, 2).tolist()))


def relative_error(actual, expected):
    return np.abs(np.asarray(actual, np.float64) - expected).max() / max(np.abs(expected).max(), 1e-30)


def _axis(start, end, pixels, samples, *, for_boxes=False, nearest=False, clamp=False):
    last = f32(pixels - 1)
    if samples == 1:
        x = np.array([0.5 * float(start + end) * (pixels - 1)], f32)
    else:
        step = (end - start) * (last / f32(samples - 1)) if for_boxes else (end - start) * last / f32(samples - 1)
        x = start * last + np.arange(samples, dtype=f32) * step
    inside = clamp | ((x >= 0) & (x <= last))
    x = x.clip(0, last)
    if nearest:
        x = np.floor(x.astype(np.float64) + 0.5).astype(f32)
    return np.floor(x).astype(int), np.ceil(x).astype(int), x - np.floor(x), inside


def _grid(job, box, **rules):
    """The indices of the four corners, the fractions across and down, and which samples are inside."""
    y1, x1, y2, x2 = job.boxes[box]
    top, bottom, v, rows = _axis(y1, y2, job.images.shape[1], job.size[0], **rules)
    left, right, u, columns = _axis(x1, x2, job.images.shape[2], job.size[1], **rules)
    corners = [(job.indices[box], y[:, None], x) for y in (top, bottom) for x in (left, right)]
    return corners, u[:, None], v[:, None, None], (rows[:, None] & columns)[..., None]


def crops(job, interpolation="bilinear", fill=0.0):
    out = np.empty((len(job.boxes), *job.size, job.images.shape[3]), f32)
    for box in range(len(out)):
        corners, u, v, inside = _grid(job, box, nearest=interpolation == "nearest", clamp=fill == "edge")
        a, b, c, d = (job.images[corner].astype(f32) for corner in corners)
        upper, lower = a + (b - a) * u, c + (d - c) * u
        out[box] = np.where(inside, upper + (lower - upper) * v, 0 if fill == "edge" else fill)
    return out


def gradients(job, grad, interpolation="bilinear", fill=0.0):
    grad_images, grad_boxes = np.zeros(job.images.shape), np.zeros(job.boxes.shape)
    for box in range(len(grad)):
        corners, u, v, inside = _grid(job, box, nearest=interpolation == "nearest", clamp=fill == "edge")
        for corner, weight in zip(corners, [(1 - v) * (1 - u), (1 - v) * u, v * (1 - u), v * u], strict=True):
            np.add.at(grad_images, corner, grad[box] * weight * inside)

        corners, u, v, inside = _grid(job, box, for_boxes=True, clamp=fill == "edge")
        a, b, c, d = (job.images[corner].astype(np.float64) for corner in corners)
        down = (((1 - u) * (c - a) + u * (d - b)) * grad[box] * inside).sum((1, 2))
        across = (((1 - v) * (b - a) + v * (d - c)) * grad[box] * inside).sum((0, 2))
        for axis, slopes in enumerate([down, across]):
            last = job.images.shape[1 + axis] - 1
            to_end = np.linspace(0, last, len(slopes)) if len(slopes) > 1 else np.array([last / 2])
            grad_boxes[box, [axis, axis + 2]] = slopes @ (last - to_end), slopes @ to_end
    return grad_images, grad_boxes
