"""A dataset with a YOLO text file for each image."""

import contextlib
import functools
import math
import os
from pathlib import Path

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike, read_text
from pixfeed._util.pickling import public
from pixfeed.datasets.annotated import base
from pixfeed.datasets.annotated.objects import Objects
from pixfeed.datasets.annotated.outlines import BOX_AMONG_OUTLINES
from pixfeed.datasets.annotated.yolo_settings import Settings, find_settings, keypoint_shape, labels_folder, read_yaml
from pixfeed.datasets.strings import Strings
from pixfeed.io import info, listing
from pixfeed.targets import Target
from pixfeed.targets.skeletons import GivenPairs, checked_pairs
from pixfeed.targets.target import MOST_FRACTION

_UNLABELLED = Target()._with(_is_in_pixels=True, _is_sized_by_header=True)


@public()
class YOLO(base.AnnotatedImages):
    """The images of a YOLO dataset, in sorted order, with their text labels. `dataset[i]` is `(path, Target)`.

    The labels of `images/train/a.jpg` are in `labels/train/a.txt`, or else beside it in `a.txt`. An image without a
    file has no objects. A line is a class and then, in fractions of the image, a box as centre x, centre y, width and
    height, perhaps followed by keypoints; or the x, y of each corner of a polygon. A repeated line counts once.

    Args:
        root: The dataset's YAML file, a folder that holds `images` and `labels`, or one split's folder.
        split: "train", "val" or another that the YAML or the folders declare. It is needed if there are several.
        masks: False gives only the box of each polygon.
        first_label: The label of class 0. torchvision's detectors need 1.
        keypoints: (points, 2 or 3 numbers for each) for pose labels. By default the YAML's `kpt_shape`.
        flip_pairs: As in `Target`. By default from the YAML's `flip_idx`, or else its `kpt_names`.
        orient: As in `Target`. Ultralytics takes labels to be of the upright picture, which is True.

    Attributes:
        classes: The name of each label, from the YAML, `classes.txt` or `obj.names`; otherwise its number.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        split: str | None = None,
        masks: bool = True,
        first_label: int = 0,
        keypoints: tuple[int, int] | None = None,
        flip_pairs: GivenPairs = None,
        orient: bool | None = None,
    ) -> None:
        self._orient, masks = base.checked_orient(orient), checks.flag("masks", masks)
        first_label = checks.integer("first_label", first_label, least=0, most=2**31)
        given = base.checked_path("root", root)
        is_yaml = os.path.isfile(given) and given.lower().endswith((".yaml", ".yml"))
        self.root = os.path.dirname(given) if is_yaml else base.existing_folder("root", root)
        top = Path(self.root, "images") if os.path.isdir(os.path.join(self.root, "images")) else Path(self.root)
        settings = read_yaml(Path(given)) if is_yaml else find_settings(top)
        paths = _declared_images(settings, split) if is_yaml and settings.splits else _images(top, settings, split)
        if not paths:
            raise FileNotFoundError(f"no images found in {given}")
        shape = settings.keypoints if keypoints is None else keypoint_shape("keypoints", keypoints)
        pairs = settings.flip_pairs
        pairs = {label + first_label: each for label, each in pairs.items()} if isinstance(pairs, dict) else pairs
        self._flip_pairs = pairs if flip_pairs is None else checked_pairs(flip_pairs)

        self._read_labels(paths, shape, masks, settings.names)
        self._names = Strings(path.removeprefix(os.path.join(self.root, "")) for path in paths)
        names = settings.names or {label: str(label) for label in sorted(set(self._objects.labels.tolist()))}
        self.classes = {label + first_label: name for label, name in names.items()}
        self._objects.labels[:] += first_label

    @property
    def labels(self) -> list[dict[str, Array]]:
        """Each image's "cls" and "bboxes", as `collate="yolo"` gives them, for Ultralytics' trainer."""
        near, far = np.split(self._objects.boxes(slice(None)).astype(np.float32), 2, axis=1)
        boxes, labels = np.hstack([(near + far) / 2, far - near]), self._objects.labels[:, None].astype(np.float32)
        return [{"cls": labels[rows], "bboxes": boxes[rows]} for rows in map(self._objects.rows, range(len(self)))]

    @functools.cached_property
    def _sizes(self) -> Array:
        """0 until an image's header is read. A mosaic asks for each four times an epoch."""
        return np.zeros((len(self._names), 2), np.int32)

    def _read_labels(self, paths: list[str], shape: tuple[int, int] | None, masks: bool, names: dict[int, str]) -> None:
        self._objects, boxes_only = Objects(), []
        files = [next(filter(os.path.isfile, _label_files(path)), None) for path in paths]
        if not any(files):
            raise FileNotFoundError(
                f"no labels found: none of the {len(paths)} images has a label file, like {_label_files(paths[0])[0]}"
            )
        for image, file in enumerate(files):
            seen = set()
            for number, line in enumerate(read_text(file).splitlines() if file else (), 1):
                if not (words := line.partition("#")[0].split()):
                    continue
                try:
                    label, box, polygon, points = _parsed(words, shape)
                    if names and label not in names:
                        raise ValueError(
                            f"the class must be one of the {len(names)} that have names, from {min(names)}"
                        )
                except ValueError as error:
                    self._refuse(f"{file}, line {number}", f"{error}; got {checks.shown(line)}")
                    continue
                if (row := (label, *box, *polygon, *points)) not in seen:
                    seen.add(row)
                    self._objects.add(image, label, box, polygons=[polygon] if polygon and masks else (), points=points)
                    boxes_only += [] if polygon else [(file, number)]
                elif self._faults is not None:
                    self._refuse(f"{file}, line {number}", "it repeats an earlier line, and counts once")
        for file, number in boxes_only if self._objects.has_outlines else ():
            self._refuse(f"{file}, line {number}", BOX_AMONG_OUTLINES)
        self._objects.group(len(paths))
        for file in _files_without_images(paths, files) if self._faults is not None else ():
            self._refuse(file, "no image has this name")

    def _target(self, index: int, path: str) -> Target:
        if not self._sizes[index, 1]:
            header = info(path, orient=self._orient is not False)
            self._sizes[index] = header.height, header.width
        height, width = size = tuple(self._sizes[index].tolist())
        objects, rows = self._objects, self._objects.rows(index)
        # The labels were checked when they were read, and checking again would cost a mosaic a tenth of its time.
        return _UNLABELLED._with(
            boxes=objects.boxes(rows) * (width, height, width, height),
            labels=objects.labels[rows],
            masks=objects.masks(rows, size, path, scale=(width, height)) if objects.has_outlines else None,
            points=objects.points(rows) * (width, height, 1) if objects.point_count else None,
            fields={},
            flip_pairs=self._flip_pairs,
            size=size,
            image_id=index,
            orient=self._orient,
        )


def _declared_images(settings: Settings, split: str | None) -> list[str]:
    """Small datasets give one folder as both train and val, which leaves nothing to choose."""
    if split is None and len(set(map(tuple, settings.splits.values()))) == 1:
        split = min(settings.splits)
    return settings.images(base.chosen_split(settings.splits, split, str(settings.file)))


def _images(top: Path, settings: Settings, split: str | None) -> list[str]:
    """The images below `top` of one split, as the YAML declares them or, failing that, the folders' names."""
    paths = list(listing.walk_images(str(top)))
    declared = {}
    for name in settings.splits:
        with contextlib.suppress(FileNotFoundError):
            declared[name] = frozenset(settings.images(name))
    if split is None or Path(settings.file or "").parent not in (top, top.parent):
        declared = {name: below for name, each in declared.items() if (below := each.intersection(paths))}
    if declared and (split is not None or len(set(declared.values())) > 1):
        return sorted(declared[base.chosen_split(declared, split, str(settings.file))])
    splits = base.splits_of_paths(path[len(str(top)) :] for path in paths)
    own = [next(filter(base.own_split, top.parts[-2:]), None)] * len(paths)
    return [paths[row] for row in base.rows_of_split(splits if any(splits) else own, split, str(top))]


def _files_without_images(paths: list[str], files: list[str | None]) -> list[str]:
    """Of those in a `labels` folder that this split does not share with another."""
    used, listed = set(files), set(paths)
    folders = [each for each in set(map(os.path.dirname, paths)) if listed.issuperset(listing.walk_images(each))]
    found = (file for each in filter(None, map(labels_folder, folders)) for file in Path(each).glob("[!.]*.txt"))
    return sorted(str(file) for file in found if str(file) not in used and file.name != "classes.txt")


def _label_files(image: str) -> list[str]:
    folder, name = os.path.split(os.path.splitext(image)[0] + ".txt")
    return [os.path.join(each, name) for each in (labels_folder(folder), folder) if each]


def _parsed(words: list[str], shape: tuple[int, int] | None) -> tuple[int, list[float], list[float], list[float]]:
    """One line's class, box as corners, polygon, and points with their visibility."""
    try:
        label, *values = map(float, words)
    except ValueError:
        raise ValueError("expected numbers separated by spaces, with a point before their decimals") from None
    if not (label.is_integer() and 0 <= label < 2**31):
        raise ValueError("the class must be a whole number from 0")
    if not all(map(math.isfinite, values)):
        raise ValueError("the numbers must be finite")
    polygon, points = [], []
    if shape:
        count, each = shape
        if len(values) != 4 + count * each:
            raise ValueError(f"expected a class, a box and {count} keypoints of {each} numbers each")
        for start in range(4, len(values), each):
            x, y, *visibility = values[start : start + each]
            points += [x, y, *(visibility or [2.0 * (x >= 0 and y >= 0)])]
        values = values[:4]
    elif len(values) >= 6 and len(values) % 2 == 0:
        polygon = values
    elif len(values) != 4:
        raise ValueError(
            "expected a class and then a box of 4 numbers or a polygon's x, y pairs (for poses, pass keypoints=)"
        )
    if min(values) < 1 - MOST_FRACTION or max(values) > MOST_FRACTION:
        raise ValueError("coordinates must be fractions of the image's width and height, from 0 to 1")
    if polygon:
        return int(label), [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])], polygon, []
    x, y, width, height = values
    if width < 0 or height < 0:
        raise ValueError("a box's width and height must not be negative")
    return int(label), [x - width / 2, y - height / 2, x + width / 2, y + height / 2], [], points
