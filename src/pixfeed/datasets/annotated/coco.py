"""A dataset from a COCO annotation file."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.files import PathLike, read_text
from pixfeed.datasets.annotated import outlines
from pixfeed.datasets.annotated.base import AnnotatedImages, existing_folder
from pixfeed.datasets.annotated.objects import Objects
from pixfeed.datasets.strings import Strings
from pixfeed.io import info
from pixfeed.ops.padding import check_pixel_count
from pixfeed.targets import Target
from pixfeed.targets.skeletons import checked_pairs

_TAKEN = object()  # stands in the parsed file for an annotation that has gone into the arrays


class COCO(AnnotatedImages):
    """The images of a COCO annotation file, in its order. `dataset[i]` is `(path, Target)`.

    A target has boxes, labels, `fields["iscrowd"]`, the recorded size and the image's id, and masks and keypoints if
    the file has any. An image with no objects has empty arrays.

    Args:
        root: The folder that the file names are relative to.
        annotations: The JSON file.
        masks: False skips polygons and run-length masks, which saves their time and memory.
        crowds: False leaves out the objects marked "iscrowd".
        first_label: Number the categories from this, in the order of their ids. By default a label is the id itself.
        flip_pairs: As in `Target`. By default, the keypoints whose names differ only in "left" and "right".

    Attributes:
        classes: The name of each label.
        category_ids: The file's id for each label.
    """

    def __init__(
        self,
        root: PathLike,
        annotations: PathLike,
        *,
        masks: bool = True,
        crowds: bool = True,
        first_label: int | None = None,
        flip_pairs: Iterable[tuple[int, int]] | None = None,
    ) -> None:
        self.root = existing_folder("root", root)
        if not isinstance(annotations, str | os.PathLike):
            raise TypeError(f"annotations must be the path of a JSON file, got {checks.shown(annotations)}")
        first_label = None if first_label is None else checks.integer("first_label", first_label, least=0)
        given_pairs = None if flip_pairs is None else checked_pairs(flip_pairs)
        self._file = os.path.expanduser(os.fsdecode(annotations))
        reader = _Reader(checks.flag("masks", masks), checks.flag("crowds", crowds))
        text = read_text(self._file)
        try:
            record = reader.parse(text)
            del text
            self._objects = reader.objects
            self._read_images(_entries(record, "images"), list(reader.image_ids))
            categories = _entries(record, "categories") if "categories" in record else []
            self._read_categories(categories, first_label)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise ValueError(f"{self._file}: {error}") from None
        self._flip_pairs = _named_pairs(categories) if given_pairs is None else given_pairs

    def _read_images(self, images: list[dict[str, Any]], annotated_ids: list[Any]) -> None:
        names, sizes, positions = [], [], dict[Any, int]()
        for number, image in enumerate(images):
            name, image_id = image.get("file_name"), image.get("id")
            if not isinstance(name, str) or "\0" in name or not isinstance(image_id, int | float | str):
                raise ValueError(f'images[{number}] must have an "id" and a "file_name", got {checks.shown(image)}')
            if positions.setdefault(image_id, number) != number:
                raise ValueError(f"images[{positions[image_id]}] and images[{number}] have the same id, {image_id!r}")
            names.append(name.replace("\\", "/"))
            sizes.append([_whole(f"the {side} of {name}", image.get(side) or 0) for side in ("height", "width")])
        if unknown := [image_id for image_id in annotated_ids if image_id not in positions]:
            raise ValueError(f'annotations have image ids that are not in "images": {checks.shown(unknown)}')
        self._names = Strings(names)
        self._sizes = np.array(sizes, np.int64)
        self._ids = np.array(list(positions), None if len(set(map(type, positions))) == 1 else object)
        self._objects.group(len(names), [positions[image_id] for image_id in annotated_ids])

    def _read_categories(self, categories: list[dict[str, Any]], first_label: int | None) -> None:
        labels = self._objects.labels
        used = np.unique(labels).tolist()
        ids = [_whole("a category's id", category.get("id")) for category in categories]
        if repeated := [each for each, count in Counter(ids).items() if count > 1]:
            raise ValueError(f'"categories" repeats the ids {checks.shown(repeated)}')
        names = {each: str(category.get("name") or each) for each, category in zip(ids, categories, strict=True)}
        names = names or {each: str(each) for each in used}
        if unknown := [each for each in used if each not in names]:
            raise ValueError(f'annotations have category ids that are not in "categories": {checks.shown(unknown)}')
        ids = sorted(names)
        self.category_ids = {each: each for each in ids} if first_label is None else dict(enumerate(ids, first_label))
        self.classes = {label: names[each] for label, each in self.category_ids.items()}
        if first_label is not None:
            labels[:] = np.searchsorted(ids, labels) + first_label

    def _target(self, index: int, path: str) -> Target:
        objects, rows = self._objects, self._objects.rows(index)
        height, width = self._sizes[index].tolist()
        size = (height, width) if height > 0 and width > 0 else None
        masks = None
        if objects.has_outlines:
            header = None if size else info(path)
            try:
                masks = objects.masks(rows, (header.height, header.width) if header else (height, width))
            except ValueError as error:
                raise ValueError(f"{self._file}: {self._names[index]}: {error}") from None
        return Target(
            boxes=objects.boxes(rows),
            labels=objects.labels[rows],
            masks=masks,
            points=objects.points(rows) if objects.point_count else None,
            fields={"iscrowd": objects.crowds(rows)},
            flip_pairs=self._flip_pairs,
            size=size,
            image_id=self._ids.item(index),
        )


class _Reader:
    """Moves each annotation into the arrays as soon as it is parsed, so that they never all exist as dicts."""

    def __init__(self, masks: bool, crowds: bool) -> None:
        self.objects = Objects()
        self.image_ids: dict[Any, int] = {}  # numbered as they are met, because "images" may come later in the file
        self._masks, self._crowds = masks, crowds
        self._seen = 0

    def parse(self, text: str) -> dict[str, Any]:
        try:
            record = json.loads(text, object_hook=self._take)
        except json.JSONDecodeError as error:
            raise ValueError(f"not valid JSON: {error}") from None
        if not isinstance(record, dict) or "images" not in record:
            raise ValueError('expected a COCO annotation file: an object with "images" and "annotations"')
        annotations = record.get("annotations") or []
        if not isinstance(annotations, list):
            raise ValueError(f'"annotations" must be a list, got {checks.shown(annotations)}')
        for number, entry in enumerate(annotations):
            if entry is not _TAKEN:
                raise ValueError(
                    f'annotations[{number}] must be an object with "image_id" and "category_id", '
                    f"got {checks.shown(entry)}"
                )
        if len(annotations) != self._seen:
            raise ValueError('it has objects with "image_id" and "category_id" outside its "annotations"')
        return record

    def _take(self, entry: dict[str, Any]) -> Any:
        if "image_id" not in entry or "category_id" not in entry:
            return entry
        try:
            self._add(entry)
        except (ValueError, TypeError, OverflowError) as error:
            which = f" (id {checks.shown(entry['id'])})" if "id" in entry else ""
            raise ValueError(f"annotations[{self._seen}]{which}: {error}") from None
        self._seen += 1
        return _TAKEN

    def _add(self, entry: dict[str, Any]) -> None:
        crowd = _whole('"iscrowd"', entry.get("iscrowd") or 0)
        if crowd not in (0, 1):
            raise ValueError(f'"iscrowd" must be 0 or 1, got {checks.shown(crowd)}')
        if crowd and not self._crowds:
            return
        outline, points = entry.get("segmentation") or [], entry.get("keypoints") or ()
        if len(points) % 3:
            raise ValueError(f'"keypoints" must be x, y and visibility for each point, got {len(points)} numbers')
        self.objects.add(
            self.image_ids.setdefault(entry["image_id"], len(self.image_ids)),
            _whole('"category_id"', entry["category_id"]),
            _corners(entry["bbox"]) if entry.get("bbox") else _bounds(outline),
            crowd=bool(crowd),
            polygons=_polygons(outline) if self._masks and not isinstance(outline, dict) else (),
            run_lengths=outline if self._masks and isinstance(outline, dict) else None,
            points=points,
        )


def _entries(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    entries = record[key]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError(f'"{key}" must be a list of objects, got {checks.shown(entries)}')
    return entries


def _whole(name: str, value: Any) -> int:
    """Exporters write whole numbers as 3, 3.0 or "3"."""
    if isinstance(value, int):
        return value
    if (isinstance(value, float) and value.is_integer()) or (isinstance(value, str) and value.isdecimal()):
        return int(value)
    raise ValueError(f"{name} must be a whole number, got {checks.shown(value)}")


def _corners(box: Any) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, box if isinstance(box, list) else ())
    except (TypeError, ValueError):
        raise ValueError(f'"bbox" must be [x, y, width, height], got {checks.shown(box)}') from None
    return x, y, x + width, y + height


def _polygons(outline: Any) -> list[list[float]]:
    """Those of fewer than three points cover nothing, and are left out."""
    polygons = [outline] if isinstance(outline, list) and outline and not isinstance(outline[0], list) else outline
    for polygon in polygons:
        if not isinstance(polygon, list) or len(polygon) % 2:
            raise ValueError(f'"segmentation" must be lists of x, y, x, y ..., got {checks.shown(outline)}')
    return [polygon for polygon in polygons if len(polygon) >= 6]


def _bounds(outline: Any) -> tuple[float, float, float, float]:
    """The box of an annotation that gives only its mask."""
    if isinstance(outline, dict):
        size = checks.size("the size of its mask", outline.get("size"))
        check_pixel_count(*size)
        outlines.fill_run_lengths(mask := np.zeros(size, bool), outline)
        xs, ys = (np.flatnonzero(mask.any(axis)) for axis in (0, 1))
        return (xs[0], ys[0], xs[-1] + 1, ys[-1] + 1) if len(xs) else (0, 0, 0, 0)
    if not (values := [value for polygon in _polygons(outline) for value in polygon]):
        raise ValueError('it has neither a "bbox" nor a "segmentation"')
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def _named_pairs(categories: list[dict[str, Any]]) -> tuple[tuple[int, int], ...]:
    """Empty unless every category that has keypoints agrees."""
    found = set()
    for category in categories:
        if isinstance(points := category.get("keypoints"), list) and points:
            places = {str(name).lower(): place for place, name in enumerate(points)}
            twins = {name: name.replace("left", "right") for name in places if "left" in name and "right" not in name}
            found.add(tuple((places[name], places[twin]) for name, twin in twins.items() if twin in places))
    return found.pop() if len(found) == 1 else ()
