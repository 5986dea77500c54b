"""A dataset with a YOLO text file for each image."""

import math
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pixfeed._util import checks
from pixfeed._util.files import PathLike, read_text
from pixfeed.datasets.annotated.base import AnnotatedImages, existing_folder
from pixfeed.datasets.annotated.objects import Objects
from pixfeed.datasets.strings import Strings
from pixfeed.io import info, listing
from pixfeed.targets import Target
from pixfeed.targets.skeletons import checked_pairs

_SPLITS = {"train", "val", "valid", "test"}
_LEAST, _MOST = -0.25, 1.25  # tools let an object reach a little outside the image; further out, these are pixels


class YOLO(AnnotatedImages):
    """The images below `root`, in sorted order, with their YOLO text labels. `dataset[i]` is `(path, Target)`.

    The labels of `images/train/a.jpg` are in `labels/train/a.txt`, or else beside it in `a.txt`. An image without a
    file has no objects. A line is a class and then, in fractions of the image, a box as centre x, centre y, width and
    height, perhaps followed by keypoints; or the x, y of each corner of a polygon.

    Args:
        root: A folder that holds `images` and `labels`, or one split's folder such as `images/train`.
        masks: False gives only the box of each polygon.
        keypoints: (points, 2 or 3 numbers for each) for pose labels. By default `kpt_shape` from `data.yaml`.
        flip_pairs: As in `Target`. By default from `flip_idx` in `data.yaml`.
        orient: False if the labels were made on the stored picture, ignoring its EXIF orientation.

    Attributes:
        classes: The name of each label, from `data.yaml`, `classes.txt` or `obj.names`; otherwise its number.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        masks: bool = True,
        keypoints: tuple[int, int] | None = None,
        flip_pairs: Iterable[tuple[int, int]] | None = None,
        orient: bool = True,
    ) -> None:
        self.root = existing_folder("root", root)
        self._orient, masks = checks.flag("orient", orient), checks.flag("masks", masks)
        top = Path(self.root, "images") if os.path.isdir(os.path.join(self.root, "images")) else Path(self.root)
        paths = list(listing.walk_images(str(top)))
        if not paths:
            raise FileNotFoundError(f"no images found in {top}")
        if len(splits := sorted(_SPLITS.intersection(listing.scan(str(top))[1]))) > 1:
            example = top / splits[0]
            warnings.warn(f"{top} holds the splits {splits}, and all are used; for one, pass {example}", stacklevel=2)
        settings = _Settings(top)
        shape = settings.keypoints if keypoints is None else _keypoint_shape("keypoints", keypoints)
        self._flip_pairs = settings.flip_pairs if flip_pairs is None else checked_pairs(flip_pairs)

        self._objects, found = Objects(), False
        for image, path in enumerate(paths):
            if file := next(filter(os.path.isfile, _label_files(path)), None):
                found = True
                self._read_labels(file, image, shape, masks)
        if not found and not os.path.isdir(_labels_folder(str(top)) or ""):
            raise FileNotFoundError(f"no labels found for {top}: expected files such as {_label_files(paths[0])[0]}")
        self._objects.group(len(paths))
        self._names = Strings(path[len(os.path.join(self.root, "")) :] for path in paths)
        self.classes = settings.names or {label: str(label) for label in sorted(set(self._objects.labels.tolist()))}

    def _read_labels(self, file: str, image: int, shape: tuple[int, int] | None, masks: bool) -> None:
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if words := line.partition("#")[0].split():
                try:
                    label, box, polygon, points = _parsed(words, shape)
                except ValueError as error:
                    raise ValueError(f"{file}, line {number}: {error}; got {checks.shown(line)}") from None
                self._objects.add(image, label, box, polygons=[polygon] if polygon and masks else (), points=points)

    def _target(self, index: int, path: str) -> Target:
        header = info(path, orient=self._orient)
        size, (width, height) = (header.height, header.width), (header.width, header.height)
        objects, rows = self._objects, self._objects.rows(index)
        return Target(
            boxes=objects.boxes(rows) * (width, height, width, height),
            labels=objects.labels[rows],
            masks=objects.masks(rows, size, scale=(width, height)) if objects.has_outlines else None,
            points=objects.points(rows) * (width, height, 1) if objects.point_count else None,
            flip_pairs=self._flip_pairs,
            size=size,
            image_id=index,
        )


def _labels_folder(folder: str) -> str | None:
    """The path with its last `images` changed to `labels`."""
    head, found, tail = os.path.join(folder, "").rpartition(f"{os.sep}images{os.sep}")
    return os.path.join(head + os.sep, "labels", tail) if found else None


def _label_files(image: str) -> list[str]:
    folder, name = os.path.split(os.path.splitext(image)[0] + ".txt")
    return [os.path.join(each, name) for each in (_labels_folder(folder), folder) if each]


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
    if min(values) < _LEAST or max(values) > _MOST:
        raise ValueError("coordinates must be fractions of the image's width and height, from 0 to 1")
    if polygon:
        return int(label), [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])], polygon, []
    x, y, width, height = values
    if width < 0 or height < 0:
        raise ValueError("a box's width and height must not be negative")
    return int(label), [x - width / 2, y - height / 2, x + width / 2, y + height / 2], [], points


def _keypoint_shape(name: str, value: Any) -> tuple[int, int]:
    count, each = checks.items(name, value, 2, "(points, 2 or 3)")
    return checks.integer(name, count, least=1), checks.integer(f"{name}[1]", each, least=2, most=3)


class _Settings:
    """What the files at the top of a dataset say about its labels."""

    def __init__(self, images: Path) -> None:
        self.names: dict[int, str] = {}
        self.keypoints: tuple[int, int] | None = None
        self.flip_pairs: tuple[tuple[int, int], ...] = ()
        # They lie beside `images`, or one folder higher where each split has its own `images`.
        top = next((each.parent for each in (images, *images.parents[:1]) if each.name == "images"), images)
        folders = [top, *([top.parent] if top.name in _SPLITS else []), Path(_labels_folder(str(images)) or images)]
        for file in (folder / name for folder in folders for name in ("data.yaml", "data.yml", "dataset.yaml")):
            if file.is_file():
                self._read_yaml(file)
                break
        for file in (folder / name for folder in folders for name in ("classes.txt", "obj.names")):
            if not self.names and file.is_file():
                self.names = dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))

    def _read_yaml(self, file: Path) -> None:
        import yaml

        text = read_text(file)
        try:
            record = yaml.load(text, yaml.BaseLoader)  # all text, so that a class named "no" or "1.0" keeps its name
            if not isinstance(record, dict):
                raise ValueError(f"expected settings such as 'names:', got {checks.shown(record)}")
            if not isinstance(names := record.get("names") or [], list | dict):
                raise ValueError(f"names must be a list, or a name for each number; got {checks.shown(names)}")
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            self.names = {int(label): str(name) for label, name in numbered}
            if shape := record.get("kpt_shape"):
                self.keypoints = _keypoint_shape("kpt_shape", list(map(int, shape)))
            twins = enumerate(map(int, record.get("flip_idx") or ()))
            self.flip_pairs = checked_pairs([(point, twin) for point, twin in twins if point < twin])
        except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
            raise ValueError(f"{file}: {error}") from None
