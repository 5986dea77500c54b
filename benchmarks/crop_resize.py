"""crop_and_resize and both of its gradients on one CPU thread, against TensorFlow and torchvision's roi_align.

A large result in fresh memory costs as much in page faults as in arithmetic. By default glibc is told to reuse freed
memory, which shows every contender at its best; --fresh-memory shows what a program gets.
"""

import ctypes
import platform
from typing import NamedTuple

import numpy as np

import pixfeed as pf
from benchmarks import harness


class Work(NamedTuple):
    boxes: int
    side: int
    images: tuple[int, int, int, int]

    def __str__(self):
        return f"{self.boxes} boxes to {self.side}x{self.side} from {'x'.join(map(str, self.images))}"

    def arrays(self):
        """NHWC images, normalised boxes covering 10% to 60% of each side, their indices, and a gradient."""
        rng = np.random.default_rng(0)
        extents = rng.uniform(0.1, 0.6, (self.boxes, 2))
        starts = rng.uniform(0, 1 - extents)
        boxes = np.hstack([starts, starts + extents]).astype(np.float32)
        indices = rng.integers(0, self.images[0], self.boxes, np.int32)
        grad = rng.standard_normal((self.boxes, self.side, self.side, self.images[3]), np.float32)
        return rng.random(self.images, np.float32), boxes, indices, grad

    def pixel_boxes(self, boxes):
        _, height, width, _ = self.images
        return boxes[:, [1, 0, 3, 2]] * np.float32([width, height, width, height])


WORKS = [Work(512, 14, (2, 50, 68, 256)), Work(64, 224, (1, 1080, 1920, 3))]


def pixfeed_calls(work, layout):
    images, boxes, indices, grad = work.arrays()
    if layout == "NCHW":
        images, grad = pf.hwc_to_chw(images), pf.hwc_to_chw(grad)
    options = {"layout": layout, "like": "tensorflow", "threads": 1}
    return (
        lambda: pf.crop_and_resize(images, boxes, indices, work.side, **options),
        lambda: pf.crop_and_resize_backward(grad, images, boxes, indices, **options),
    )


def tensorflow_calls(work):
    import tensorflow as tf

    images, boxes, indices, grad = map(tf.constant, work.arrays())
    size, shape = tf.constant([work.side, work.side]), tf.constant(work.images)
    shared = {"grads": grad, "boxes": boxes, "box_ind": indices}
    return (
        lambda: tf.raw_ops.CropAndResize(image=images, boxes=boxes, box_ind=indices, crop_size=size),
        lambda: (
            tf.raw_ops.CropAndResizeGradImage(image_size=shape, T=tf.float32, **shared),
            tf.raw_ops.CropAndResizeGradBoxes(image=images, **shared),
        ),
    )


def roi_align_calls(work):
    import torch
    from torchvision.ops import roi_align

    images, boxes, indices, grad = work.arrays()
    images, grad = torch.from_numpy(pf.hwc_to_chw(images)).requires_grad_(), torch.from_numpy(pf.hwc_to_chw(grad))
    rois = torch.from_numpy(np.column_stack([indices.astype(np.float32), work.pixel_boxes(boxes)]))

    def forward():
        return roi_align(images, rois, work.side, sampling_ratio=1, aligned=True)

    crops = forward()
    return forward, lambda: torch.autograd.grad(crops, images, grad, retain_graph=True)


def reuse_freed_memory():
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(most_mappings, 0)
    libc.mallopt(trim_threshold, 2**31 - 1)


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--fresh-memory", action="store_true", help="leave the allocator as programs find it")
    options = parser.parse_args()
    reused = not options.fresh_memory and platform.libc_ver()[0] == "glibc"
    if reused:
        reuse_freed_memory()
    import tensorflow as tf
    import torch

    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    torch.set_num_threads(1)
    rows = []
    for work in WORKS:
        calls = {
            "TensorFlow": tensorflow_calls(work),
            "pixfeed": pixfeed_calls(work, "NHWC"),
            "roi_align": roi_align_calls(work),
            "pixfeed, NCHW": pixfeed_calls(work, "NCHW"),
        }
        np.testing.assert_array_equal(calls["pixfeed"][0](), calls["TensorFlow"][0]())
        for which, direction in enumerate(["forward", "gradients"]):
            times = harness.best_times({name: pair[which] for name, pair in calls.items()}, options.rounds)
            speedup = times["TensorFlow"] / times["pixfeed"]
            rows.append([work, direction, *(f"{time * 1e3:.1f}" for time in times.values()), f"{speedup:.2f}x"])
    memory = "reused" if reused else "fresh"
    title = f"float32, ms, {memory} memory. roi_align is NCHW and has no box gradient. {harness.machine()}"
    harness.print_table(title, ["work", "direction", *calls, "speed against TensorFlow"], rows)


if __name__ == "__main__":
    main()
