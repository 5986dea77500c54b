"""Albumentations' Compose: a Pipeline that is called with named arrays, and answers with a dict."""

import functools
import inspect
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any, TypeVar

import numpy as np

from pixfeed._util import checks, tensors
from pixfeed._util.checks import Array, Size, within
from pixfeed._util.pickling import public
from pixfeed.engine.engine import engine_of
from pixfeed.engine.keys import Key, random_words, resolve_seed
from pixfeed.engine.running import run_alone, run_batch
from pixfeed.engine.samples import BatchOptions, Sample, Samples
from pixfeed.io.options import ReadOptions
from pixfeed.ops.following import followed
from pixfeed.ops.moves import Move
from pixfeed.ops.programs import NUMPY_DTYPES, as_moves, plans_for
from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.arguments import check_one_source
from pixfeed.steps import bands
from pixfeed.steps.albumentations.annotations import BboxParams, KeypointParams
from pixfeed.steps.albumentations.containers import Nestable, Sequential, as_list, flattened
from pixfeed.steps.albumentations.values import ToTensorV2
from pixfeed.steps.augment.containers import Branching
from pixfeed.steps.base import Step
from pixfeed.targets import Target
from pixfeed.targets.class_maps import read_class_map

_KINDS = ("image", "images", "mask", "masks", "bboxes", "keypoints")
_VOLUMES = ("volume", "volumes", "mask3d", "masks3d")

Seed = tuple[int, int]  # a seed, and the number of the call
_Params = TypeVar("_Params", BboxParams, KeypointParams)


@public("pixfeed.albumentations")
class Compose(Nestable):
    """Transforms in turn, which may include pixfeed's own steps. Call it as `compose(image=..., mask=..., bboxes=...)`.

    An array keeps its bands and dtype. `image` may also be a path or a file's bytes, which is read as RGB, and `mask`
    a file of class ids. `additional_targets` maps further keys to "image", "mask", "bboxes" and so on. Other keys pass
    through, or with `strict` are an error. With a `seed` the calls repeat; each of a DataLoader's workers then mixes in
    its own seed, so that workers and epochs differ.

    `pipeline` is the same recipe as a Pipeline, which is what a Loader takes from it.
    """

    def __init__(
        self,
        transforms: Sequence["Step | Compose"],
        bbox_params: BboxParams | Mapping[str, Any] | None = None,
        keypoint_params: KeypointParams | Mapping[str, Any] | None = None,
        additional_targets: Mapping[str, str] | None = None,
        p: float = 1.0,
        is_check_shapes: bool = True,
        strict: bool = False,
        mask_interpolation: int | None = None,
        seed: int | None = None,
        save_applied_params: bool = False,
    ) -> None:
        if save_applied_params:
            raise ValueError("save_applied_params must be False; compose.pipeline.operations lists a sample's draws")
        transforms = as_list(transforms)
        if mask_interpolation is not None:
            transforms = _with_mask_filter(flattened(transforms), mask_interpolation)
        self.transforms, self.p = tuple(transforms), within("p", p, 0, 1)
        self.bbox_params = _params("bbox_params", bbox_params, BboxParams)
        self.keypoint_params = _params("keypoint_params", keypoint_params, KeypointParams)
        self.is_check_shapes = checks.flag("is_check_shapes", is_check_shapes)
        self.strict = checks.flag("strict", strict)
        self.additional_targets: dict[str, str] = {}
        self.add_targets(additional_targets or {})
        self.set_random_seed(seed)
        self._for_arrays = self._pipeline(self._steps, "native", mask_fill=0)
        self._needs_annotations = self._for_arrays._compiled.needs_annotations
        self._moves_in_python = any(step.moves_pixels for step in self._for_arrays._compiled.python_steps)

    def add_targets(self, additional_targets: Mapping[str, str]) -> None:
        if not isinstance(additional_targets, Mapping):
            raise TypeError(
                f'additional_targets must be as {{"image2": "image"}}, got {checks.shown(additional_targets)}'
            )
        for key, kind in additional_targets.items():
            self.additional_targets[key] = checks.choice(f"additional_targets[{key!r}]", kind, _KINDS)
        self._kinds = {kind: kind for kind in (*_KINDS, *_VOLUMES)} | self.additional_targets

    def set_random_seed(self, seed: int | None) -> None:
        """Start again from this seed."""
        self.seed, self._calls = None if seed is None else checks.integer("seed", seed), itertools.count()

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        steps = self._steps if self.p == 1 else [Sequential(self._steps, self.p)]
        return self._pipeline(steps, self._file_channels)

    @functools.cached_property
    def _steps(self) -> list[Step]:
        steps = flattened(self.transforms)
        # Albumentations first checks boxes after the first transform, whether or not that runs.
        return [*steps[:1], self.bbox_params, *steps[1:]] if self.bbox_params else steps

    @functools.cached_property
    def _to_tensor(self) -> ToTensorV2 | None:
        return next((step for step in self._steps if isinstance(step, ToTensorV2)), None)

    @property
    def _file_channels(self) -> str:
        return "RGB" if bands.stated_count(self._steps) in (0, 3) else "native"

    @functools.cached_property
    def _for_files(self) -> Pipeline:
        return self._pipeline(self._steps, self._file_channels, mask_fill=0)

    def _pipeline(self, steps: Sequence[Step], channels: Any, **options: Any) -> Pipeline:
        return Pipeline(steps, layout="CHW" if self._to_tensor else "HWC", output_channels=channels, **options)

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        if args:
            raise TypeError("pass the data by name, as in compose(image=image)")
        seed = self._next_seed()
        if self.p < 1 and not force_apply and random_words((*seed, 0), "compose", 1)[0] >= self.p * 2.0**64:
            return Compose([], self.bbox_params, self.keypoint_params, self.additional_targets)(**data)
        if len(data) == 1 and data.get("image") is not None and not self._needs_annotations:
            return {"image": self._handed_over(self._run(data["image"], seed, {}, False)[0])}

        kinds = self._kinds_in(data)
        images = {key: _listed(data[key], kind) for key, kind in kinds.items() if kind in ("image", "images")}
        sources = [source for each in images.values() for source in each]
        if not sources:
            raise ValueError(f"image must be given, as in compose(image=image); got {list(data)}")
        if len(sources) > 1 or self._needs_annotations:  # their sizes are needed first
            sources = [each if isinstance(each, np.ndarray) else self._reader(each) for each in sources]
        if len(kinds) > len(images) and self._moves_in_python:
            return data | self._as_target(data, kinds, seed)
        drawn_from = self._drawn_from(data, sources[0].shape[:2]) if self._needs_annotations else {}
        first, moves = self._run(sources[0], seed, drawn_from, len(kinds) > len(images))
        size = moves[0].before if moves else first.shape[1:] if self._to_tensor else first.shape[:2]
        for source in sources[1:]:
            self._moves_for("image", source.shape[:2], sources[0].shape[:2], [], None)
        made = iter([first, *(self._run(source, seed, drawn_from, False)[0] for source in sources[1:])])

        result = dict(data)
        for key, kind in kinds.items():
            if key in images:
                result[key] = self._in_given_form([next(made) for _ in images[key]], data[key], kind)
            elif kind in ("mask", "masks"):
                masks = [self._mask(key, each, size, moves, seed) for each in _listed(data[key], kind)]
                none = np.empty((0, *(moves[-1].after if moves else size)), getattr(data[key], "dtype", bool))
                result[key] = self._in_given_form(masks, data[key], kind, none)
            else:
                result |= self._objects(key, kind, data, size, moves)
        return result

    def _next_seed(self) -> Seed:
        if self.seed is None:
            return resolve_seed(None), 0
        worker = (data := sys.modules.get("torch.utils.data")) and data.get_worker_info()
        return self.seed + (worker.seed + 1 << 64 if worker else 0), next(self._calls)

    def _kinds_in(self, data: Mapping[str, Any]) -> dict[str, str]:
        kinds = {key: self._kinds[key] for key, value in data.items() if key in self._kinds and value is not None}
        if volumes := kinds.keys() & _VOLUMES:
            raise ValueError(f"{min(volumes)} is not supported; give a volume's slices as images= and masks=")
        if self.strict:
            labels = [
                key for each in (self.bbox_params, self.keypoint_params) if each for key in each.label_fields or ()
            ]
            if unknown := data.keys() - self._kinds.keys() - {"labels", *labels}:
                raise ValueError(f"{min(unknown)} is in neither additional_targets nor label_fields, and strict=True")
        return kinds

    def _run(self, source: Any, seed: Seed, drawn_from: dict[str, Any], wants_moves: bool) -> tuple[Array, list[Move]]:
        """The image and, where they are wanted, its moves."""
        is_array, key = isinstance(source, np.ndarray), Key(seed[0], 0, seed[1])
        pipeline = self._for_arrays if is_array else self._for_files
        compiled, image = pipeline._compiled, None
        records: list[Any] = []
        if is_array and source.dtype in bands.DTYPES and not (compiled.python_steps or compiled.needs_mask):
            # The engine's batches would cost more than a flip does.
            pixels = source if source.ndim == 3 and source.size else checks.image("image", source)
            (plan,) = plans_for(compiled.program, pixels.shape[:2], pixels.shape[2], pixels.dtype, key, **drawn_from)
            image = np.empty(compiled.shape(plan.size, plan.channels), NUMPY_DTYPES[plan.dtype])
            plan.run(pixels, compiled.as_rgb_hwc(image))
            records = plan.moves if wants_moves else records
        elif not is_array and engine_of(pipeline).needs_only_the_core:
            image, source = run_alone(engine_of(pipeline), source, key, records if wants_moves else None)
        moves = as_moves(records) if records else []
        if image is None:
            check_one_source(source, False)
            if wants_moves:
                compiled.check_geometry_known()
            samples = Samples([Sample(source, Target(**drawn_from)) if drawn_from else source], key)
            result = run_batch(engine_of(pipeline), samples, BatchOptions(geometry=wants_moves))
            image, moves = result.images[0][0], list(result.geometries[0][0]._moves) if wants_moves else []
        return self._like(source, image), moves

    def _like(self, source: Any, image: Array) -> Array:
        """One channel has an axis only if the source's one channel had."""
        is_grey = image.shape[2] == 1 and not self._to_tensor and getattr(source, "shape", ())[2:] != (1,)
        return image[:, :, 0] if is_grey else image

    @functools.cached_property
    def _reader(self) -> Pipeline:
        return self._for_files.replace(steps=(), layout="HWC")

    def _drawn_from(self, data: Mapping[str, Any], size: Size) -> dict[str, Any]:
        """The boxes and the mask that some steps draw their windows from."""
        compiled = self._for_arrays._compiled
        boxes, mask = None, data.get("mask") if compiled.needs_mask else None
        if self.bbox_params and data.get("bboxes") is not None:
            boxes = self.bbox_params._pixel_boxes("bboxes", data["bboxes"], size).tolist()
        if compiled.needs_mask and mask is None and len(masks := _listed(data.get("masks", ()), "masks")):
            mask = np.dstack([read_class_map(each, ReadOptions()) for each in masks])
        if compiled.needs_boxes and boxes is None:
            raise ValueError("a transform draws its crop from the boxes; give bboxes=, and give Compose bbox_params")
        if compiled.needs_mask and mask is None:
            raise ValueError(f"{compiled.needs_mask} draws its crop from the mask; give mask= or masks=")
        return {"boxes": boxes} if mask is None else {"boxes": boxes, "class_map": mask}

    def _as_target(self, data: Mapping[str, Any], kinds: Mapping[str, str], seed: Seed) -> dict[str, Any]:
        """Where a Python step moves pixels, it must move the mask too, which it gets in a Target."""
        if others := kinds.keys() - {"image", "mask"}:
            raise ValueError(
                f"only mask can follow an Apply or Original that moves pixels, not {min(others)}; if it moves none, "
                "give Apply moves_pixels=False, or else call compose.pipeline.transform(image, pf.Target(...))"
            )
        pipeline = self._for_arrays if isinstance(given := data["image"], np.ndarray) else self._for_files
        image, target = pipeline.transform(given, Target(class_map=data["mask"]), seed=seed)
        mask = np.asarray(target.class_map, getattr(data["mask"], "dtype", None))
        return {"image": self._handed_over(self._like(given, image)), "mask": self._handed_over(self._mask_form(mask))}

    def _moves_for(self, key: str, size: Size, wanted: Size, moves: list[Move], seed: Seed | None) -> list[Move]:
        if size == wanted:
            return moves
        if self.is_check_shapes:
            raise ValueError(
                f"{key} must have the height and width {wanted} of the first image, got {size}; "
                "if the transforms bring them to one size, give Compose is_check_shapes=False"
            )
        return list(self._for_arrays.geometry(size, seed=seed)._moves) if seed else []

    def _mask(self, key: str, given: Any, size: Size, moves: list[Move], seed: Seed) -> Array:
        mask = (
            read_class_map(tensors.as_array(key, given), ReadOptions()) if not isinstance(given, np.ndarray) else given
        )
        channels = checks.image(key, mask).shape[2]
        moves = self._moves_for(key, mask.shape[:2], size, moves, seed)
        is_rare = channels == 2 or mask.dtype not in (bool, np.uint8, np.uint16, np.float32)
        return self._mask_form(followed(mask, moves, 0, fixed_point=is_rare))

    def _mask_form(self, mask: Array) -> Array:
        is_transposed = mask.ndim == 3 and self._to_tensor and self._to_tensor.transpose_mask
        return np.ascontiguousarray(mask.transpose(2, 0, 1)) if is_transposed else mask

    def _objects(self, key: str, kind: str, data: Mapping[str, Any], size: Size, moves: list[Move]) -> dict[str, Any]:
        """Boxes or keypoints, and their labels."""
        params = self.bbox_params if kind == "bboxes" else self.keypoint_params
        if params is None:
            example = (
                'bbox_params=A.BboxParams("pascal_voc")'
                if kind == "bboxes"
                else 'keypoint_params=A.KeypointParams("xy")'
            )
            raise ValueError(f"{key} need a format; give Compose {example}, or the one that they have")
        moved, rows = params._moved(key, data[key], size, moves)
        result = {key: moved}
        for name in (params.label_fields or ()) if key == kind else ():
            labels = data.get(name)
            if not isinstance(labels, Sized) or len(labels) != len(data[key]):
                raise ValueError(
                    f"{name} is in label_fields, so it must have one label for each of the {len(data[key])} {key}, "
                    f"got {checks.shown(labels)}"
                )
            is_array = isinstance(labels, np.ndarray) or tensors.is_torch(labels)
            result[name] = data[name][rows] if is_array else np.fromiter(data[name], object)[rows].tolist()
        return result

    def _in_given_form(self, arrays: list[Array], given: Any, kind: str, none: Any = None) -> Any:
        if kind in ("image", "mask"):
            return self._handed_over(arrays[0])
        if isinstance(given, list | tuple):
            return [self._handed_over(each) for each in arrays]
        return self._handed_over(np.stack(arrays) if arrays else none)

    def _handed_over(self, array: Array) -> Any:
        if not self._to_tensor:
            return array
        tensors.check_to("torch")
        return tensors.handed_over(array, "torch")

    def __len__(self) -> int:
        return len(self.transforms)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.transforms)

    def __getitem__(self, index: Any) -> Any:
        return self.transforms[index]

    def _options(self) -> dict[str, Any]:
        defaults = inspect.signature(Compose).parameters
        options = {name: vars(self)[name] for name in list(defaults)[1:] if name in vars(self)}
        return {name: value for name, value in options.items() if value not in (defaults[name].default, {})}

    def __getstate__(self) -> dict[str, Any]:
        calls = next(self._calls)
        self._calls = itertools.count(calls)
        return {"transforms": self.transforms, **self._options(), "calls": calls}

    def __setstate__(self, state: dict[str, Any]) -> None:
        calls = state.pop("calls")
        Compose.__init__(self, **state)
        self._calls = itertools.count(calls)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options().items())
        return f"A.Compose({list(self.transforms)}{options})"


def _listed(value: Any, kind: str) -> list[Any]:
    if kind in ("image", "mask"):
        return [value]
    if not isinstance(value, list | tuple) and getattr(value, "ndim", 0) < 3:
        raise TypeError(f"{kind} must be a list of arrays or a stack of them, got {checks.shown(value)}")
    return list(value)


def _params(name: str, value: Any, kind: type[_Params]) -> _Params | None:
    if isinstance(value, Mapping):
        return kind(**value)
    if value is None or isinstance(value, kind):
        return value
    raise TypeError(f"{name} must be pixfeed's {kind.__name__} or a dict of its arguments, got {checks.shown(value)}")


def _with_mask_filter(step: Any, interpolation: int) -> Any:
    if isinstance(step, list | tuple):
        return [_with_mask_filter(each, interpolation) for each in step]
    if isinstance(step, Branching):
        return step._with(transforms=_with_mask_filter(step.transforms, interpolation))
    return step._with(mask_interpolation=interpolation) if hasattr(step, "mask_interpolation") else step
