"""Pipelines as JSON. What one release wrote, every later one reads."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any, TypeVar

from pixfeed._util import checks
from pixfeed._util.files import decode_text
from pixfeed.ops.conventions import Unstated
from pixfeed.steps.apply import Apply
from pixfeed.steps.augment.containers import Branching
from pixfeed.steps.base import Step

FORMAT = "pixfeed-pipeline"
VERSION = 3
_GROUP_VERSION = 1
_READERS = {FORMAT: "Pipeline", "pixfeed-views": "Views", "pixfeed-aligned": "Aligned"}

_Pipeline = TypeVar("_Pipeline")


def with_earlier_defaults(options: dict[str, Any]) -> dict[str, Any]:
    """The options of a pipeline that 0.1 or 0.2 stored, with what those releases did where they are silent."""
    return {
        "background": None,
        "mask_fill": 0,
        "orient": True,
        "ycbcr": options.get("output_channels") == "native",
    } | options


def dumps(given: Sequence[Step], resolved: Sequence[Step], options: dict[str, Any]) -> str:
    head = json.dumps({"format": FORMAT, "version": VERSION, **options}, indent=2).removesuffix("\n}")
    steps = ",".join(f"\n    {json.dumps(_step_record(*pair))}" for pair in zip(given, resolved, strict=True))
    return f'{head},\n  "steps": [{steps}\n  ]\n}}\n'


def _step_class(name: Any) -> type[Step] | None:
    """By its public name after "pixfeed.", such as "Resize" or "albumentations.Resize". An Apply is code."""
    home, _, short = f"pixfeed.{name}".rpartition(".")
    kind = getattr(import_module(home), short, None) if home in ("pixfeed", "pixfeed.albumentations") else None
    return kind if isinstance(kind, type) and issubclass(kind, Step) and kind is not Apply else None


def _step_record(given: Step, resolved: Step) -> dict[str, Any]:
    kind = type(resolved)
    name = f"{kind.__module__}.{kind.__name__}".removeprefix("pixfeed.")
    if _step_class(name) is not kind:
        raise ValueError(f"JSON cannot hold the {kind.__name__} step, which is code; pickle the pipeline")
    fields = sorted(dataclasses.fields(resolved), key=lambda field: bool(field.kw_only))
    record = {"step": name} | {field.name: getattr(resolved, field.name) for field in fields}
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
    with _reading(text, FORMAT, VERSION) as (version, record):
        if not isinstance(steps := record.pop("steps", None), list):
            raise ValueError(f'"steps" must be a list, got {checks.shown(steps)}')
        record = with_earlier_defaults(record) if version < 3 else record
        return make([_step(number, each, record.get("like", "pillow")) for number, each in enumerate(steps)], **record)


def dump_group(kind: str, fields: dict[str, Any]) -> str:
    """Views or Aligned, in the format `kind`."""
    record = {"format": kind, "version": _GROUP_VERSION, **fields}
    return json.dumps(record, indent=2, default=lambda pipe: json.loads(pipe.to_json())) + "\n"


def load_group(
    text: str | bytes, kind: str, make: Callable[..., _Pipeline], make_member: Callable[..., Any]
) -> _Pipeline:
    def members(value: Any) -> Any:
        if isinstance(value, dict) and value.get("format") == FORMAT:
            return loads(json.dumps(value), make_member)
        if isinstance(value, dict):
            return {name: members(each) for name, each in value.items()}
        return list(map(members, value)) if isinstance(value, list) else value

    with _reading(text, kind, _GROUP_VERSION) as (_, record):
        return make(**members(record))


@contextlib.contextmanager
def _reading(text: str | bytes, kind: str, newest: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """The version and the other keys of JSON in the format `kind`. Errors in the block are put down to the text."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"text must be the JSON itself, as str or bytes, got {checks.shown(text)}")
    try:
        source = decode_text(text, "the text") if isinstance(text, bytes) else text.removeprefix("\ufeff")
        record = json.loads(source, object_pairs_hook=_without_repeats)
        if isinstance(record, dict) and (found := str(record.pop("format", kind))) != kind and found in _READERS:
            raise ValueError(f"it has the format {found!r}, which {_READERS[found]}.from_json reads")
        if not isinstance(record, dict) or found != kind:
            raise ValueError('expected an object with "version" and "steps", as to_json writes it')
        if (version := checks.integer('"version"', record.pop("version", None), least=1)) > newest:
            raise ValueError(
                f"it has version {version}, and this pixfeed reads up to version {newest}; upgrade pixfeed"
            )
        yield version, record
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"not valid pipeline JSON: {_reworded(error)}") from None


def _step(number: int, record: Any, like: str) -> Step:
    try:
        if not isinstance(record, dict):
            raise ValueError(f"expected an object, got {checks.shown(record)}")
        if (kind := _step_class(name := record.pop("step", None))) is None:
            raise ValueError(f'"step" must be the name of a step, such as "Resize", got {checks.shown(name)}')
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
        raise ValueError(f"a key is given twice among {checks.shown([key for key, _ in pairs])}")
    return record


def _reworded(error: Exception) -> str:
    return (
        str(error)
        .replace(".__init__() got an unexpected keyword argument", " has no setting")
        .replace(".__init__()", "")
        .replace("not valid pipeline JSON: ", "")
    )
