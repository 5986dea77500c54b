"""Pipelines as JSON. What one release wrote, every later one reads."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pixfeed import _checks
from pixfeed._files import decode_text
from pixfeed.ops.conventions import Unstated
from pixfeed.pipeline import augment, detection_steps
from pixfeed.pipeline.augment.containers import Branching
from pixfeed.pipeline.framing_steps import CenterCropFraction, PadToMultiple, PadToSquare
from pixfeed.pipeline.random_steps import RandomCrop, RandomFlip, RandomResizedCrop
from pixfeed.pipeline.steps import CenterCrop, Crop, Flip, Letterbox, Normalize, Pad, PadTo, Resize, Step

FORMAT = "pixfeed-pipeline"
VERSION = 2  # a pipeline that version 1 can hold is written as that, so that older releases can read it

_FIRST_KINDS = (
    Resize,
    Letterbox,
    CenterCrop,
    Crop,
    Pad,
    PadTo,
    Flip,
    Normalize,
    RandomResizedCrop,
    RandomCrop,
    RandomFlip,
)
_KINDS: tuple[type[Step], ...] = (
    *_FIRST_KINDS,
    *(CenterCropFraction, PadToMultiple, PadToSquare),
    *(getattr(augment, name) for name in augment.__all__),
    *(getattr(detection_steps, name) for name in detection_steps.__all__),
)
_FIRST_SIZINGS = (None, "short-side", "short-side-rounded", "exact", "cover", "contain", "contain-floor")
_LATER_OPTIONS = {"value_range", "color", "mask_fill"}
_STEPS: dict[str, type[Step]] = {kind.__name__: kind for kind in _KINDS}
_Pipeline = TypeVar("_Pipeline")


def dumps(given: Sequence[Step], resolved: Sequence[Step], options: dict[str, Any]) -> str:
    options = {name: value for name, value in options.items() if value or name not in _LATER_OPTIONS}
    version = 1 if _fits_version_1(resolved, options) else VERSION
    head = json.dumps({"format": FORMAT, "version": version, **options}, indent=2).removesuffix("\n}")
    steps = ",".join(f"\n    {json.dumps(_step_record(*pair))}" for pair in zip(given, resolved, strict=True))
    return f'{head},\n  "steps": [{steps}\n  ]\n}}\n'


def _fits_version_1(steps: Sequence[Step], options: dict[str, Any]) -> bool:
    if options.keys() & _LATER_OPTIONS or options["dtype"] == "bfloat16" or options["output_channels"] == "native":
        return False
    if any(isinstance(step, Resize) and step.sizing not in _FIRST_SIZINGS for step in steps):
        return False
    return all(
        type(step) in _FIRST_KINDS and not any(field.metadata.get("since") for field in _written_fields(step))
        for step in steps
    )


def _written_fields(step: Step) -> list[dataclasses.Field[Any]]:
    fields = sorted(dataclasses.fields(step), key=lambda field: bool(field.kw_only))
    return [field for field in fields if not field.metadata.get("since") or getattr(step, field.name) != field.default]


def _step_record(given: Step, resolved: Step) -> dict[str, Any]:
    if type(resolved) not in _KINDS:
        raise ValueError(f"JSON cannot hold the {type(resolved).__name__} step, which is code; pickle the pipeline")
    fields = _written_fields(resolved)
    record = {"step": type(resolved).__name__} | {field.name: getattr(resolved, field.name) for field in fields}
    if isinstance(resolved, Branching) and isinstance(given, Branching):
        return record | {"transforms": _nested_records(given.transforms, resolved.transforms)}
    # Remembered so that replace(like=...) works the same after a round trip.
    stated = {field.name: getattr(given, field.name) for field in fields}
    inherited = [name for name, value in stated.items() if isinstance(value, Unstated) or value != record[name]]
    return record | ({"from_like": inherited} if inherited else {})


def _nested_records(given: Any, resolved: Any) -> Any:
    if isinstance(resolved, Step):
        return _step_record(given, resolved)
    return [_nested_records(*pair) for pair in zip(given, resolved, strict=True)]


def _nested_steps(records: Any, like: str) -> Any:
    if not isinstance(records, list):
        return records
    return [
        _nested_steps(each, like) if isinstance(each, list) else _step(number, each, like)
        for number, each in enumerate(records)
    ]


def loads(text: str | bytes, make: Callable[..., _Pipeline]) -> _Pipeline:
    if not isinstance(text, str | bytes):
        raise TypeError(f"text must be the JSON itself, as str or bytes, got {_checks.shown(text)}")
    try:
        source = decode_text(text, "the text") if isinstance(text, bytes) else text.removeprefix("\ufeff")
        record = json.loads(source, object_pairs_hook=_without_repeats)
        if not isinstance(record, dict) or record.pop("format", FORMAT) != FORMAT:
            raise ValueError('expected an object with "version" and "steps", as to_json writes it')
        version = _checks.integer('"version"', record.pop("version", None), least=1)
        if version > VERSION:
            raise ValueError(
                f"it has version {version}, and this pixfeed reads up to version {VERSION}; upgrade pixfeed"
            )
        if not isinstance(steps := record.pop("steps", None), list):
            raise ValueError(f'"steps" must be a list, got {_checks.shown(steps)}')
        return make([_step(number, each, record.get("like", "pillow")) for number, each in enumerate(steps)], **record)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"not valid pipeline JSON: {_reworded(error)}") from None


def _step(number: int, record: Any, like: str) -> Step:
    try:
        if not isinstance(record, dict):
            raise ValueError(f"expected an object, got {_checks.shown(record)}")
        kind = _STEPS[_checks.choice('"step"', record.pop("step", None), _STEPS)]
        inherited = list(record.pop("from_like", ()))
        if issubclass(kind, Branching) and "transforms" in record:
            record["transforms"] = _nested_steps(record["transforms"], like)
        step = kind(**record)
    except (ValueError, TypeError) as error:
        raise ValueError(f"steps[{number}]: {_reworded(error)}") from None
    # The stored rules always win: one is left open again only while that gives the same step.
    for name in inherited:
        opened = {key: value for key, value in record.items() if key != name}
        try:
            if kind(**opened)._resolved(like) == step._resolved(like):
                record = opened
        except (ValueError, TypeError):
            continue
    return kind(**record)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError(f"a key is given twice among {_checks.shown([key for key, _ in pairs])}")
    return record


def _reworded(error: Exception) -> str:
    return (
        str(error)
        .replace(".__init__() got an unexpected keyword argument", " has no setting")
        .replace(".__init__()", "")
    )
