"""A dataset from a COCO annotation file."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike, read_text
from pixfeed._util.pickling import public
from pixfeed.datasets.annotated import base
from pixfeed.datasets.annotated.coco_reader import Reader, category_names, whole
from pixfeed.datasets.class_names import check_numbering
from pixfeed.datasets.splits import split_of, training_twin
from pixfeed.datasets.strings import Strings
from pixfeed.io import info
from pixfeed.targets import Target
from pixfeed.targets.skeletons import GivenPairs, checked_pairs, pairs_of_skeletons
from pixfeed.targets.target import are_fractions


@public()
class COCO(base.AnnotatedImages):
    """The images of a COCO or LVIS annotation file, in its order. `dataset[i]` is `(path, Target)`.

    A target has boxes, labels, `fields["iscrowd"]`, the recorded size and the image's id, and masks and keypoints if
    the file has any. An image with no objects has empty arrays.

    Args:
        root: The folder that the file names are relative to. Without `annotations`, the dataset's top folder, or
            the JSON file itself.
        annotations: The JSON file. By default it is found below `root`, as `annotations/instances_val2017.json` or
            `valid/_annotations.coco.json` is, and so is its folder of images.
        split: Which of those files, or which images of a file that holds several splits.
        masks: False skips polygons and run-length masks, which saves their time and memory.
        crowds: False leaves out the objects marked "iscrowd".
        first_label: Number the categories from this, in the order of their ids. By default a label is the id itself.
        classes: The training split's `classes`, to number the categories by their names as it does.
        flip_pairs: As in `Target`. By default, each category's keypoints whose names differ only in their side.
        orient: As in `Target`. If it is given, it overrules a recorded size that is a quarter turn out.

    Attributes:
        classes: The name of each label.
        category_ids: The file's id for each label.
    """

    def __init__(
        self,
        root: PathLike,
        annotations: PathLike | None = None,
        *,
        split: str | None = None,
        masks: bool = True,
        crowds: bool = True,
        first_label: int | None = None,
        classes: Mapping[int, str] | None = None,
        flip_pairs: GivenPairs = None,
        orient: bool | None = None,
    ) -> None:
        given, is_found = base.checked_path("root", root), annotations is None
        if is_found and os.path.isfile(given):
            annotations, folder = given, Path(given).parent
            root = folder.parent if folder.name == "annotations" else folder
        self.root, self._orient = base.existing_folder("root", root), base.checked_orient(orient)
        first_label = None if first_label is None else checks.integer("first_label", first_label, least=0)
        if not isinstance(classes, Mapping | None):
            raise TypeError(f"classes must be a dict from labels to names, got {checks.shown(classes)}")
        self._flip_pairs = checked_pairs(flip_pairs)
        self._file = base.checked_path("annotations", annotations or _find_file(self.root, split))
        reader = Reader(checks.flag("masks", masks), checks.flag("crowds", crowds), self._refuse)
        text = read_text(self._file)
        try:
            record = reader.parse(text)
            del text
            self._objects = reader.objects
            self._read_images(_entries(record, "images"), reader, split)
            self._read_categories(_entries({"categories": []} | record, "categories"), first_label, classes)
            if are_fractions(self._objects.boxes(slice(None))):
                raise ValueError('"bbox" must be in pixels, but all are fractions; multiply them by the image\'s size')
        except base.SeveralSplitsError:
            raise
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise ValueError(f"{self._file}: {error}") from None
        if is_found and len(self):
            self.root = _find_images(Path(self.root), Path(self._file), self._names[0])
        if classes is None and (twin := training_twin(self._file)):
            names = category_names(twin)
            others = names if first_label is None else dict(enumerate(names.values(), first_label))
            try:
                check_numbering("categories", self.classes, twin, others, "pass classes= that dataset's .classes")
            except ValueError as error:
                self._refuse(self._file, error)

    def image_sizes(self) -> Array | None:
        return self._sizes if self._orient is None and self._sizes.all() else None

    def _read_images(self, images: list[dict[str, Any]], reader: Reader, split: str | None) -> None:
        names, sizes, positions = [], [], dict[Any, int]()
        for number, image in enumerate(images):
            # LVIS gives only a URL, which ends in the folder and the name.
            name = image.get("file_name") or "/".join(str(image.get("coco_url") or "").split("/")[-2:])
            image_id = image.get("id")
            if not (name and isinstance(name, str)) or "\0" in name or not isinstance(image_id, int | float | str):
                raise ValueError(f'images[{number}] must have an "id" and a "file_name", got {checks.shown(image)}')
            if positions.setdefault(image_id, number) != number:
                raise ValueError(f"images[{positions[image_id]}] and images[{number}] have the same id, {image_id!r}")
            names.append(name.replace("\\", "/"))
            sizes.append([whole(f"the {side} of {name}", image.get(side) or 0) for side in ("height", "width")])
        by_text = {str(image_id): number for image_id, number in positions.items()}
        annotated = [positions.get(each, by_text.get(str(each), -1)) for each in reader.image_ids]
        for unknown in (each for each, number in zip(reader.image_ids, annotated, strict=True) if number < 0):
            self._refuse("annotations", f'some have image ids that are not in "images": {checks.shown(unknown)}')
        for (met, size), annotation in reader.mask_sizes.items():
            if (number := annotated[met]) >= 0 and all(sizes[number]) and sorted(size) != sorted(sizes[number]):
                cause = f"its mask must have the image's size, {sizes[number]}, got {list(size)}"
                self._refuse(f"{names[number]}: {annotation}", cause)

        rows = self._rows_of_split(images, names, split)
        ids, row_of = list(positions), {number: row for row, number in enumerate(rows)}
        self._names = Strings(names[number] for number in rows)
        self._sizes = np.array(sizes, np.int64).reshape(-1, 2)[rows]
        self._ids = np.array(ids, None if len(set(map(type, ids))) == 1 else object)[rows]
        self._objects.group(len(rows), [row_of.get(number, len(rows)) for number in annotated])

    def _rows_of_split(self, images: list[dict[str, Any]], names: list[str], split: str | None) -> list[int]:
        """A file that is named as a split is one, wherever its images lie: LVIS validates on some of train2017."""
        splits = [each if isinstance(each := image.get("split"), str) else None for image in images]
        own = split_of(Path(self._file).stem) or base.own_split(Path(self._file).parent.name)
        if not any(splits) and own and own == split_of(str(split or own)):
            return list(range(len(images)))
        if not any(splits) and all("file_name" in image for image in images):
            splits = base.splits_of_paths(names)
        return base.rows_of_split(splits, split, self._file)

    def _read_categories(self, categories: list[dict[str, Any]], first_label: int | None, classes: Any) -> None:
        labels = self._objects.labels
        used = np.unique(labels).tolist()
        ids = [whole("a category's id", category.get("id")) for category in categories]
        if repeated := [each for each, count in Counter(ids).items() if count > 1]:
            raise ValueError(f'"categories" repeats the ids {checks.shown(repeated)}')
        if first_label is not None and used and not ids:
            raise ValueError('first_label needs "categories", or a split that lacks a class would be numbered anew')
        by_id = dict(zip(ids, categories, strict=True)) or {each: {} for each in used}
        for unknown in (each for each in used if each not in by_id):
            self._refuse("annotations", f'some have category ids that are not in "categories": {unknown}')
        names = {each: str(by_id[each].get("name") or each) for each in sorted(by_id)}
        label_of = {each: each if first_label is None else first_label + place for place, each in enumerate(names)}
        if classes is not None:
            by_name = {name: label for label, name in classes.items()}
            if unlisted := [names[each] for each in used if names[each] not in by_name]:
                raise ValueError(f"classes must list every category that has objects; add {checks.shown(unlisted)}")
            label_of = {each: by_name[name] for each, name in names.items() if name in by_name}
        self.category_ids = {label: each for each, label in label_of.items()}
        self.classes = dict(classes or {label: names[each] for each, label in label_of.items()})
        labels[:] = np.array([label_of.get(each, each) for each in used], np.int64)[np.searchsorted(used, labels)]
        if self._flip_pairs is None:
            listed = {label: by_id[each].get("keypoints") for label, each in self.category_ids.items()}
            skeletons = {label: names for label, names in listed.items() if names and isinstance(names, list)}
            self._flip_pairs = pairs_of_skeletons(skeletons)
            if self._objects.point_count:  # a split may have no object of the longest skeleton
                self._objects.point_count = max([self._objects.point_count, *map(len, skeletons.values())])

    def _target(self, index: int, path: str) -> Target:
        objects, rows = self._objects, self._objects.rows(index)
        height, width = self._sizes[index].tolist()
        if is_recorded := height > 0 and width > 0:
            height, width = self._recorded_size(path, (height, width))
        elif objects.has_outlines:
            header = info(path, orient=self._orient is not False)
            height, width = header.height, header.width
        name = f"{self._file}: {self._names[index]}"
        target = Target(
            boxes=objects.boxes(rows),
            labels=objects.labels[rows],
            masks=objects.masks(rows, (height, width), name) if objects.has_outlines else None,
            points=objects.points(rows) if objects.point_count else None,
            fields={"iscrowd": objects.flags(rows)},
            flip_pairs=self._flip_pairs,
            size=(height, width) if is_recorded else None,
            image_id=self._ids.item(index),
            orient=self._orient,
        )
        return target._with(_is_in_pixels=True, _is_sized_by_header=objects.has_outlines and not is_recorded)


def _entries(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    entries = record[key]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError(f'"{key}" must be a list of objects, got {checks.shown(entries)}')
    return entries


def annotation_files(root: str) -> list[Path]:
    """The JSON files where COCO's layout and its imitators keep them. Beside `instances`, the others are left out."""
    folders = [name for name in os.listdir(root) if split_of(name) or name == "annotations"]
    files = sorted(file for name in ("", *folders) for file in Path(root, name).glob("[!.]*.json"))
    return [file for file in files if file.name.startswith("instances")] or files


def _find_file(root: str, split: str | None) -> str:
    files = annotation_files(root)
    folders = base.splits_of_paths(os.path.relpath(file, root) for file in files)
    by_split = {name or file.stem.removeprefix("instances_"): file for name, file in zip(folders, files, strict=True)}
    if not files or len(by_split) < len(files) or (len(files) > 1 and not any(map(split_of, by_split))):
        found = checks.shown([file.name for file in files]) if files else "no JSON file"
        raise FileNotFoundError(f"annotations must be given, because {root} holds {found}")
    return str(files[0] if len(files) == 1 else by_split[base.chosen_split(by_split, split, root)])


def _find_images(root: Path, file: Path, first_name: str) -> str:
    own = split_of(file.stem)
    tops = (root, root / "images")
    named = [each for top in tops for each in top.glob("*") if own and split_of(each.name) == own]
    named.sort(key=lambda folder: not file.stem.endswith(folder.name))
    folders = [*named, file.parent, file.parent / "images", *tops]
    return str(next((folder for folder in folders if os.path.exists(folder / first_name)), root))
