"""A model, its preprocessing and its labels, behind one call."""

import contextlib
import functools
from collections.abc import Generator, Iterable, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed._util.names import EngineName, Layout, OnError, Scores, SourceChannels
from pixfeed._util.threads import thread_count
from pixfeed.classify import scores as scoring
from pixfeed.classify.labels import load_labels
from pixfeed.classify.loading import EngineOptions, load_model
from pixfeed.classify.onnx_engine import Provider
from pixfeed.classify.preprocessing import choose_pipeline, output_sizes, sample_tensor
from pixfeed.classify.results import Classification, OutputError, Prediction
from pixfeed.engine.engine import engine_of
from pixfeed.engine.keys import Key, resolve_seed
from pixfeed.engine.running import in_groups, run_ahead
from pixfeed.engine.samples import BatchOptions, BatchResult, Samples
from pixfeed.engine.sources import STABLE_COLLECTIONS
from pixfeed.io.sources.source import SourceLike, source_name
from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.arguments import checked_sources

DEFAULT_MODEL = "microsoft/resnet-50"
_CPU_BATCH, _ACCELERATOR_BATCH, _LARGEST_BATCH = 8, 64, 4096


class _Sources(Samples):
    """A batch, with each source as it was given beside what was taken from it."""

    def __init__(self, group: list[tuple[int, SourceLike, Any]], seed: int) -> None:
        numbers, self.given, taken = zip(*group, strict=True)
        super().__init__(list(taken), Key(seed), numbers)


_Batch = BatchResult[_Sources]


class Classifier:
    """Classifies images with an ONNX or PyTorch model. Safe to share between threads.

    Args:
        model: An ONNX file, a model's folder or hub name, or a `torch.nn.Module`.
        pipeline: A `Pipeline`, a pipeline's JSON file, or the name of a preset, which is fitted to the model's input
            size. By default a pipeline JSON beside the model, else its own config; without either it must be given.
        labels: Class names: a list, a dict by index, or a text, JSON or CSV file. By default those in the config.
        scores: "softmax", "sigmoid", or "raw" for the outputs as they are. "auto" applies softmax unless the outputs
            sum to 1 already, and sigmoid if the config says that the model is multi-label.
        engine: "onnx" or "torch". By default ONNX Runtime wherever it can run the model.
        device: For the torch engine, such as "cuda".
        providers: ONNX Runtime's execution providers, each a name such as "cuda", or (name, options).
        threads: For decoding and for inference. By default the cores that this process may use.
        batch_size: Images per run of the model, unless the model fixes it. By default 8, or 64 on an accelerator.
        revision: A branch, tag or commit on the hub.
        onnx_file: Which file to run, where a folder or repository holds several.
        output_name: Which output holds the scores, where an ONNX model has several.

    Attributes:
        pipeline: The preprocessing in use.
        labels: The name of each class. A model without names has "0", "1" and so on.
    """

    def __init__(
        self,
        model: Any = DEFAULT_MODEL,
        *,
        pipeline: Pipeline | PathLike | None = None,
        labels: Any = None,
        scores: Scores = "auto",
        engine: EngineName | None = None,
        device: Any = None,
        providers: Sequence[Provider] | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
        revision: str | None = None,
        onnx_file: str | None = None,
        output_name: str | None = None,
    ) -> None:
        self._rule = checks.choice("scores", scores, scoring.SCORE_RULES)
        self._threads = thread_count(threads)
        if batch_size is not None:
            batch_size = checks.integer("batch_size", batch_size, least=1, most=_LARGEST_BATCH)
        options = EngineOptions(engine, device, providers, threads, output_name)
        loaded = load_model(model, options, revision=revision, onnx_file=onnx_file)
        self._name, self._engine, self._repository = loaded.name, loaded.engine, loaded.repository
        self.pipeline = choose_pipeline(loaded, pipeline)

        usual_batch = batch_size or (_ACCELERATOR_BATCH if self._engine.accelerated else _CPU_BATCH)
        self._batch_size = (self._engine.input.batch or usual_batch) if len(output_sizes(self.pipeline)) == 1 else 1

        count = self._engine.classes or len(self._sample_outputs)
        self._labels = loaded.labels(count) if labels is None else load_labels(labels, count)
        self.labels = [label.name for label in self._labels]
        if scores == "auto" and loaded.config.get("problem_type") == "multi_label_classification":
            self._rule = "sigmoid"
        elif scores == "auto" and count == 1:
            raise ValueError(
                f"{self._name} has a single output, which softmax would always turn into 1; "
                "set scores to 'sigmoid' if it is a logit, or to 'raw'"
            )

    def __repr__(self) -> str:
        return f"<Classifier {self._name!r}: {len(self.labels)} classes on {self._engine.runtime}>"

    def __call__(
        self,
        source: SourceLike,
        *,
        top: int = 5,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
    ) -> list[Prediction]:
        """The `top` most likely classes, best first."""
        top = checks.integer("top", top, least=1)
        image = self.pipeline(source, source_channels=source_channels, source_layout=source_layout)
        result = self._classification(source, self._outputs(image[None])[0], top)
        if result.error is not None:
            raise result.error
        return result.predictions

    def batch(
        self,
        sources: Iterable[SourceLike],
        *,
        top: int = 5,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
    ) -> list[list[Prediction]]:
        """The predictions for each source, in order."""
        results = self.stream(sources, top=top, source_channels=source_channels, source_layout=source_layout)
        return [result.predictions for result in results]

    def stream(
        self,
        sources: Iterable[SourceLike],
        *,
        top: int = 5,
        on_error: OnError = "raise",
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
    ) -> Generator[Classification, None, None]:
        """One `Classification` for each source, lazily and in order. Decoding runs ahead of the model.

        With `on_error="skip"`, a bad file gives a result with an `error` and no predictions, and the rest continue.
        """
        top = checks.integer("top", top, least=1)
        skip = checks.choice("on_error", on_error, ("raise", "skip")) == "skip"
        engine, seed = engine_of(self.pipeline).for_arrays(source_channels, source_layout), resolve_seed(None)
        sources = checked_sources("sources", sources, source_layout, engine.columns[0].compiled.channels)
        stable = isinstance(sources, STABLE_COLLECTIONS)
        items = ((number, each, each if stable else engine.snapshot(each)) for number, each in enumerate(sources))
        groups = (_Sources(group, seed) for group in in_groups(items, self._batch_size))
        batches = run_ahead(engine, groups, BatchOptions(self._threads, self._input_buffer, "skip"))
        return self._streamed(batches, top, skip)

    def _streamed(
        self, batches: Generator[_Batch, None, None], top: int, skip: bool
    ) -> Generator[Classification, None, None]:
        with contextlib.closing(batches):
            for batch in batches:
                for result in self._classified(batch, top):
                    if result.error is not None and not skip:
                        raise result.error
                    yield result

    def _classified(self, batch: _Batch, top: int) -> list[Classification]:
        given = batch.samples.given
        results = {row: Classification(given[row], error=error) for row, error in batch.failures}
        if batch.images:
            for row, outputs in zip(batch.rows, self._outputs(batch.images[0]), strict=True):
                results[row] = self._classification(given[row], outputs, top)
        return [results[row] for row in sorted(results)]

    def _classify_tensors(self, images: Array, top: int) -> list[Classification]:
        """For images that have been through a pipeline elsewhere."""
        starts = range(0, len(images), self._batch_size)
        rows = (row for start in starts for row in self._outputs(images[start : start + self._batch_size].copy()))
        return [self._classification(image, row, top) for image, row in zip(images, rows, strict=True)]

    def _input_buffer(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """Where the pipeline writes and the engine reads. Blank rows follow if the model needs a full batch."""
        fixed = self._engine.input.batch
        if fixed is None or fixed == shape[0]:
            return np.empty(shape, dtype)
        return np.zeros((fixed, *shape[1:]), dtype)[: shape[0]]

    def _outputs(self, images: Array) -> Array:
        """(images, classes)"""
        count, fixed = len(images), self._engine.input.batch
        if fixed is not None and fixed != count:
            full = images.base  # from _input_buffer, it has its blank rows already
            if not (isinstance(full, np.ndarray) and full.shape == (fixed, *images.shape[1:])):
                full = np.concatenate([images, np.zeros((fixed - count, *images.shape[1:]), images.dtype)])
            images = full
        return scoring.class_rows(self._engine.run(images), len(images), self._name)[:count]

    @functools.cached_property
    def _sample_outputs(self) -> Array:
        row: Array = self._outputs(sample_tensor(self.pipeline, self._engine.input)[None])[0]
        return row

    def _description(self) -> list[str]:
        """The shapes of a real run, which a model need not declare."""
        image = sample_tensor(self.pipeline, self._engine.input)
        images = np.stack([image] * (self._engine.input.batch or 1))
        outputs = self._engine.run(images)
        return [
            f"model: {self._name} on {self._engine.runtime}, in batches of {self._batch_size}",
            f"input: {images.shape} {images.dtype}",
            f"output: {outputs.shape} {outputs.dtype}",
            f"preprocessing: {self.pipeline!r}",
        ]

    def _classification(self, source: SourceLike, row: Array, top: int) -> Classification:
        if len(row) != len(self.labels):
            raise ValueError(f"{self._name} gave {len(row)} outputs for an image, but has {len(self.labels)} classes")
        if flaw := scoring.flaw(row):
            cause = f"the model's output holds {flaw}; check its weights and the preprocessing"
            return Classification(source, error=OutputError(source_name(source), cause))
        scores = scoring.scored(row, self._rule_for(row))
        best = [Prediction(i, self.labels[i], float(scores[i])) for i in scoring.best_first(row, top)]
        return Classification(source, best, row.copy())

    def _rule_for(self, row: Array) -> str:
        if self._rule != "auto":
            return self._rule
        # The logits of a few classes can sum to 1 by chance, so a second image has to agree.
        if scoring.sums_to_one(row):
            sample = self._sample_outputs
            return "raw" if scoring.sums_to_one(sample) or scoring.flaw(sample) else "softmax"
        return "softmax"
