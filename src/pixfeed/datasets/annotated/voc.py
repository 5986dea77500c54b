"""A dataset in the format of Pascal VOC: an XML file of boxes for each image, and palette masks."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.files import PathLike, read_text
from pixfeed._util.pickling import public
from pixfeed.datasets.annotated import base
from pixfeed.datasets.annotated.objects import Objects
from pixfeed.datasets.class_names import check_spellings
from pixfeed.datasets.splits import other_words, split_of
from pixfeed.datasets.strings import Strings
from pixfeed.io import listing
from pixfeed.targets import Target
from pixfeed.targets.target import are_fractions

_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable", "dog"),
    *("horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class _Annotation(NamedTuple):
    size: Size
    objects: list[tuple[str, list[float], bool]]  # the class, the corners as written, and whether it is difficult
    faults: list[tuple[str, str]]


@public()
class VOC(base.AnnotatedImages):
    """The images of a Pascal VOC dataset. `dataset[i]` is `(path, Target)`.

    A target has boxes, labels, `fields["difficult"]`, the recorded size, and the file's name as its `image_id`.
    VOC counts pixels from 1 and includes the far edge, so 1 is taken from each box's near corner.

    Args:
        root: The folder that holds `Annotations` and `JPEGImages`, one above it such as `VOCdevkit`, or a folder
            whose XML files lie beside their images.
        split: A list in `ImageSets`, or a subfolder, such as "train". It is needed if there are several.
        masks: True takes the list in `ImageSets/Segmentation`, and gives each file in `SegmentationClass` as the
            target's class map. By default they are given if every image has one.
        classes: The names, in the order of their labels. By default VOC's twenty if there are no others, or else
            the names in all splits, sorted.
        first_label: The label of the first class. 0 is the background in VOC's masks.
        difficult: False leaves out the objects marked so.
        orient: As in `Target`.

    Attributes:
        classes: The name of each label.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        split: str | None = None,
        masks: bool | None = None,
        classes: Sequence[str] | None = None,
        first_label: int = 1,
        difficult: bool = True,
        orient: bool | None = None,
    ) -> None:
        self.root, self._orient = _top_folder(base.existing_folder("root", root)), base.checked_orient(orient)
        masks, difficult = None if masks is None else checks.flag("masks", masks), checks.flag("difficult", difficult)
        first_label, given = checks.integer("first_label", first_label, least=0), checks.names("classes", classes)
        top = Path(self.root)
        images = _images(top, split, masks)
        self._names = Strings(os.path.relpath(path, top) for path in images.values())
        self._stems = Strings(images)
        self._has_masks = masks is not False and all(map(os.path.isfile, map(self._mask, images)))
        for stem in images if masks and not self._has_masks else ():
            if not os.path.isfile(self._mask(stem)):
                self._refuse(images[stem], f"it has no mask, {self._mask(stem)}", FileNotFoundError)

        # Every split's names count, so that all number their classes alike.
        folders = top, *_other_splits(top)
        files = {str(file): _read_xml(file) for folder in folders for file in folder.rglob("[!.]*.xml")}
        if not files and not self._has_masks:
            raise FileNotFoundError(f"no XML files found in {top}")
        found = {name for each in files.values() for name, *_ in each.objects}
        check_spellings(self.root, () if given else sorted(found), "list both in classes=")
        self.classes = dict(enumerate(given or (_CLASSES if found <= set(_CLASSES) else sorted(found)), first_label))
        self._objects = self._read_objects(images, files, difficult) if files else None

    def _read_objects(self, images: dict[str, str], files: dict[str, _Annotation], difficult: bool) -> Objects:
        objects, label_of = Objects(), {name: label for label, name in self.classes.items()}
        self._sizes = np.zeros((len(images), 2), np.int64)
        for row, (stem, image) in enumerate(images.items()):
            places = [f"{Path(self.root, folder, stem)}.xml" for folder in ("Annotations", "annotations")]
            places.append(f"{os.path.splitext(image)[0]}.xml")
            if (file := next(filter(files.__contains__, places), None)) is None:
                self._refuse(image, f"it has no XML file, {places[0]} or {places[-1]}", FileNotFoundError)
                continue
            self._sizes[row] = files[file].size
            for where, cause in files[file].faults:
                self._refuse(where, cause)
            for name, corners, is_difficult in files[file].objects:
                if name not in label_of:
                    self._refuse(file, f"the class {name!r} is not in classes")
                elif difficult or not is_difficult:
                    box = (max(corners[0] - 1, 0), max(corners[1] - 1, 0), max(corners[2], 0), max(corners[3], 0))
                    objects.add(row, label_of[name], box, flag=is_difficult)
        if are_fractions(objects.boxes(slice(None))):
            raise ValueError(f"{self.root}: the boxes must be in pixels, but all are fractions of their image's size")
        objects.group(len(images))
        return objects

    def _mask(self, stem: str) -> str:
        return os.path.join(self.root, "SegmentationClass", f"{stem}.png")

    def _mask_path(self, index: int) -> str | None:
        return self._mask(self._stems[index]) if self._has_masks else None

    def _target(self, index: int, path: str) -> Target:
        stem, objects, class_map = self._stems[index], self._objects, self._mask_path(index)
        if objects is None:
            return Target(class_map=class_map, image_id=stem, orient=self._orient)
        rows, size = objects.rows(index), self._sizes[index]
        target = Target(
            boxes=objects.boxes(rows),
            labels=objects.labels[rows],
            class_map=class_map,
            fields={"difficult": objects.flags(rows)},
            size=self._recorded_size(path, tuple(size.tolist())) if size.all() else None,
            image_id=stem,
            orient=self._orient,
        )
        return target._with(_is_in_pixels=True)


def _top_folder(root: str) -> str:
    """Goes down through `VOCdevkit` and the folder of a year."""
    patterns = "JPEGImages", "VOC*/JPEGImages", "VOC*/VOC*/JPEGImages"
    years = sorted(str(each.parent) for pattern in patterns for each in Path(root).glob(pattern))
    if len(years) > 1 and root not in years:
        raise ValueError(f"root must be one dataset, but {root} holds {checks.shown(years)}")
    return years[0] if len(years) == 1 else root


def _other_splits(top: Path) -> list[Path]:
    """The folders beside `top` whose names differ from its own only in the split."""
    own, words = split_of(top.name), other_words(top.name)
    beside = top.parent.iterdir() if own else ()
    return [each for each in beside if split_of(each.name) not in (None, own) and other_words(each.name) == words]


def _images(top: Path, split: str | None, masks: bool | None) -> dict[str, str]:
    """The paths of a split's images, by their names without the extension."""
    folder = str(next((top / name for name in ("JPEGImages", "images") if (top / name).is_dir()), top))
    images: dict[str, str] = {}
    for path in listing.walk_images(folder):
        if images.setdefault(stem := os.path.splitext(os.path.relpath(path, folder))[0], path) != path:
            raise ValueError(f"{path} and {images[stem]} would have the same annotation; keep one of them")
    if not images:
        raise FileNotFoundError(f"no images found in {folder}")
    lists: dict[str, Path] = {}
    for task in ("", "Main", "Segmentation") if masks else ("", "Segmentation", "Main"):  # the last one wins
        files = {file.stem: file for file in (top / "ImageSets" / task).glob("[!.]*.txt")}
        # Main also has a list for each class, such as cat_train.txt.
        lists |= {name: file for name, file in files.items() if name.partition("_")[2] not in files}
    if not lists:
        stems = list(images)
        return {
            stems[row]: images[stems[row]] for row in base.rows_of_split(base.splits_of_paths(stems), split, folder)
        }
    file = lists[base.chosen_split(lists, min(lists) if split is None and len(lists) == 1 else split, str(top))]
    stems = [stem for line in read_text(file).splitlines() if (stem := line.strip())]
    if missing := [stem for stem in stems if stem not in images]:
        raise FileNotFoundError(f"{file} lists images that are not in {folder}: {checks.shown(missing)}")
    return {stem: images[stem] for stem in stems}


def _read_xml(file: Path) -> _Annotation:
    """Faults are kept for later, because they matter only in the chosen split."""
    try:
        root = ElementTree.parse(file).getroot()
        height, width = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("height", "width"))
        found = _Annotation(checks.size("size", (height, width)) if height and width else (0, 0), [], [])
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        return _Annotation((0, 0), [], [(str(file), f"not a valid annotation: {error}")])
    for number, element in enumerate(root.findall("object")):  # not `iter`: a person's parts have boxes too
        name, difficult = (element.findtext(tag, "").strip() for tag in ("name", "difficult"))
        texts = [element.findtext(f"bndbox/{each}", "") for each in _CORNERS]
        try:
            corners = list(map(float, texts))
        except ValueError:
            corners = [math.nan] * 4
        if name and math.isfinite(sum(corners)) and corners[0] <= corners[2] and corners[1] <= corners[3]:
            found.objects.append((name, corners, difficult.lower() in ("1", "true")))
        else:
            got = f"{checks.shown(name)} and {checks.shown(texts)}"
            cause = f"it needs a name, and a bndbox with xmin <= xmax and ymin <= ymax; got {got}"
            found.faults.append((f"{file}, object {number}", cause))
    return found
