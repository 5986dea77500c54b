"""One training job in each loader: files to shuffled batches with RandomResizedCrop(224), a flip and normalising.

Each function takes a class folder and returns one that runs an epoch. Each imports only its own framework.
"""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path

BATCH = 64
WORKERS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Epoch = Callable[[], int]  # returns the number of images


def counting(loader: Iterable) -> Epoch:
    return lambda: sum(len(labels) for _, labels in loader)


def pixfeed_loader(root: Path, *, randaugment: bool = False, erase: bool = False, **options):
    import pixfeed as pf

    steps = [pf.RandomResizedCrop(224), pf.RandomFlip()]
    if randaugment:
        steps.append(pf.RandAugment())
    pipe = pf.Pipeline([*steps, pf.Normalize(MEAN, STD), *[pf.RandomErasing()] * erase])
    return pf.Loader(
        pf.ImageFolder(root), pipe, **{"batch_size": BATCH, "shuffle": True, "threads": WORKERS, **options}
    )


def pixfeed(root: Path, **options) -> Epoch:
    return counting(pixfeed_loader(root, **options))


def _data_loader(dataset, workers: int = WORKERS) -> Epoch:
    from torch.utils.data import DataLoader

    return counting(DataLoader(dataset, BATCH, shuffle=True, num_workers=workers, persistent_workers=True))


def torch_on_pillow(root: Path, *, randaugment: bool = False, workers: int = WORKERS) -> Epoch:
    from torchvision import datasets
    from torchvision import transforms as v1

    steps = [v1.RandomResizedCrop(224), v1.RandomHorizontalFlip(), *([v1.RandAugment()] if randaugment else [])]
    transform = v1.Compose([*steps, v1.ToTensor(), v1.Normalize(MEAN, STD)])
    return _data_loader(datasets.ImageFolder(root, transform), workers)


def torch_v2(root: Path) -> Epoch:
    import torch
    from torchvision import datasets, io
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, scale=True)]
    transform = v2.Compose([*steps, v2.Normalize(MEAN, STD, inplace=True)])
    return _data_loader(datasets.ImageFolder(root, transform, loader=functools.partial(io.decode_image, mode="RGB")))


def dali(root: Path) -> Epoch:
    """Decodes only the crop."""
    from nvidia.dali import fn, pipeline_def, types

    @pipeline_def(batch_size=BATCH, num_threads=WORKERS, device_id=None)
    def job():
        files, labels = fn.readers.file(file_root=str(root), shuffle_after_epoch=True, name="files")
        crops = fn.decoders.image_random_crop(files, device="cpu", output_type=types.RGB)
        mean, std = ([255 * value for value in values] for values in (MEAN, STD))
        images = fn.resize(crops, size=(224, 224))
        return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), mean=mean, std=std), labels

    pipe = job()
    pipe.build()
    return lambda: sum(len(pipe.run()[1]) for _ in range(pipe.epoch_size("files") // BATCH))


def tf_data(root: Path) -> Epoch:
    """Decodes only the crop, with its less accurate default transform, and does not antialias."""
    import tensorflow as tf

    # Broadcasting along an axis of three is slow in TensorFlow, so these have the image's shape.
    mean, std = (tf.broadcast_to(255 * tf.constant(values), (224, 224, 3)) for values in (MEAN, STD))

    def prepare(path, label):
        data = tf.io.read_file(path)
        corner, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(data),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        crop = tf.io.decode_and_crop_jpeg(data, tf.concat([corner[:2], size[:2]], 0), channels=3)
        image = tf.image.random_flip_left_right(tf.image.resize(crop, (224, 224)))
        return (image - mean) / std, label

    paths = sorted(map(str, root.glob("*/*")))
    files = tf.data.Dataset.from_tensor_slices((paths, [0] * len(paths))).shuffle(len(paths))
    return counting(files.map(prepare, num_parallel_calls=WORKERS).batch(BATCH).prefetch(2))


BASELINE = "DataLoader on Pillow"
CONTENDERS: dict[str, Callable[[Path], Epoch]] = {
    BASELINE: torch_on_pillow,
    "DataLoader with torchvision v2": torch_v2,
    "DALI on CPU": dali,
    "tf.data": tf_data,
    "pixfeed": pixfeed,
    "pixfeed, to=torch": functools.partial(pixfeed, to="torch"),
    "pixfeed, warm cache": functools.partial(pixfeed, cache_bytes=2**33),
    "DataLoader on Pillow, RandAugment": functools.partial(torch_on_pillow, randaugment=True),
    "pixfeed, RandAugment": functools.partial(pixfeed, randaugment=True),
}
