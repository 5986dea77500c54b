"""A loader with what Ultralytics' trainer asks of one. It imports nothing of Ultralytics."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.engine.engine import engine_of
from pixfeed.loader.loader import Loader
from pixfeed.pipeline import Pipeline
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.mosaic import DetectionMixUp, Mosaic
from pixfeed.targets.joining import yolo_batch
from pixfeed.targets.labels import target_in


class YOLOLoader:
    """What `DetectionTrainer.get_dataloader` returns for training. It is its own `dataset` and `sampler`.

    A batch is a dict of tensors: "img", and what `collate="yolo"` gives. The trainer divides "img" by 255, so a last
    `Normalize()` is left out. `options` are those of `Loader`, with `shuffle=True` and `shard="pad"` by default.

    Attributes:
        loader: The `Loader` that makes the batches.
    """

    def __init__(self, dataset: Any, pipe: Pipeline, *, batch_size: int, **options: Any) -> None:
        if not isinstance(pipe, Pipeline):
            raise TypeError(f"pipe must be a Pipeline, such as the preset 'yolo-train', got {checks.shown(pipe)}")
        steps = pipe._given_steps[: -1 if pipe._given_steps[-1:] == (Normalize(),) else None]
        if any(isinstance(step, Normalize) for step in steps) or (pipe.layout, pipe.dtype or "uint8") != (
            "CHW",
            "uint8",
        ):
            raise ValueError(f"pipe must give CHW uint8, or end in a plain Normalize(), as YOLO takes it; got {pipe!r}")
        options = {"shuffle": options.get("sampler") is None, "shard": "pad", **options}
        self.loader = Loader(
            dataset, pipe.replace(steps=steps), batch_size=batch_size, collate="yolo", to="torch", **options
        )
        self.batch_size, self.num_workers = batch_size, self.loader.threads
        self.drop_last: bool = options.get("drop_last", False)
        self.dataset = self.sampler = TrainerSamples(self.loader)

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return ({"img": images, **labels} for images, labels in self.loader)

    def reset(self) -> None:
        """Does nothing: no batch of an epoch is made before it starts."""


class TrainerSamples:
    """What the trainer asks of a loader's dataset and sampler."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self.set_epoch = loader, loader.set_epoch

    def __len__(self) -> int:
        return len(self._loader.dataset)

    @functools.cached_property
    def labels(self) -> list[dict[str, Array]]:
        """Each image's "cls" and "bboxes", before any step."""
        return list(map(self._label, range(len(self))))

    def _label(self, index: int) -> dict[str, Array]:
        source, label = self._loader._maker.dataset.read_sample(index)
        if (target := target_in(label)) and target.size is None:
            target = target._with(size=engine_of(self._loader.pipe).entries[0].reader._size(source))
        return yolo_batch([target], lambda _: f"dataset[{index}]")

    def close_mosaic(self, hyp: Any = None) -> None:
        """From the next epoch, each sample stands alone."""
        pipe: Any = self._loader.pipe
        steps = [
            dataclasses.replace(step, p=0) if isinstance(step, Mosaic | DetectionMixUp) else step
            for step in pipe._given_steps
        ]
        self._loader.pipe = pipe.replace(steps=steps)
