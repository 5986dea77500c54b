"""Reads every annotation of a detection or segmentation dataset, to count its classes and find its faults."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pixfeed import draw
from pixfeed._util.checks import Array, Size
from pixfeed.datasets.annotated import COCO, VOC, YOLO, Pairs
from pixfeed.datasets.annotated.base import AnnotatedImages, SeveralSplitsError
from pixfeed.datasets.annotated.coco import annotation_files
from pixfeed.datasets.annotated.yolo_settings import labels_folder, yaml_files
from pixfeed.errors import DecodeError, LimitError
from pixfeed.io import info, listing
from pixfeed.io.options import ReadOptions
from pixfeed.loader.loader import Loader
from pixfeed.pipeline import Pipeline
from pixfeed.steps.augment.warp_steps import RandomAffine
from pixfeed.steps.framing import Letterbox
from pixfeed.steps.random import RandomFlip
from pixfeed.targets import Target
from pixfeed.targets.moving import check_target, move_target
from pixfeed.targets.rules import TargetRules
from pixfeed.tools.map_ahead import map_ahead

_MASK_FOLDER = re.compile("^(masks?|labels|annotations|gtFine|SegmentationClass)$")
_PREVIEWED = 16
_OVERHANG = 2  # pixels by which a box may pass the image's edge, through rounding


class Layout(NamedTuple):
    kind: type[AnnotatedImages]
    paths: tuple[str, ...]  # its positional arguments


def find_layout(paths: Sequence[str], annotations: str | None, masks: str | None) -> Layout | None:
    """The annotated dataset that a command's paths name, or None if they are plain images."""
    files = [path for path in paths if path.lower().endswith(".json") and os.path.isfile(path)]
    folders = [path for path in paths if path not in files]
    if (annotations or files or masks) and (len(folders) > 1 or len(files) + bool(annotations) + bool(masks) > 1):
        raise ValueError("give one folder of images, with one JSON file or one folder of masks")
    if file := annotations or next(iter(files), None):
        return Layout(COCO, (folders[0], file) if folders else (file,))
    named = [path for path in paths if os.path.isdir(path) and _MASK_FOLDER.search(Path(path).name)]
    if masks or (len(paths) == 2 and named == [paths[1]]):
        return Layout(Pairs, (paths[0], masks or paths[1]))
    top = Path(os.path.abspath(paths[0]))
    if len(paths) > 1 or not top.is_dir():
        return Layout(YOLO, (paths[0],)) if len(paths) == 1 and top.suffix.lower() in (".yaml", ".yml") else None
    if (top / "images").is_dir() and (top / "masks").is_dir():
        return Layout(Pairs, (str(top / "images"), str(top / "masks")))
    first = Path(next(listing.walk_images(str(top / "images" if (top / "images").is_dir() else top)), top / "none"))
    in_voc_folder = any(top.glob("[Aa]nnotations/*.xml"))
    signs = {
        COCO: any("coco" in str(file.name) or file.parent.name == "annotations" for file in annotation_files(str(top))),
        YOLO: yaml_files(top) or os.path.isdir(labels_folder(str(first.parent)) or "") or (top / "obj.names").exists(),
        VOC: in_voc_folder or first.parent.name == "JPEGImages" != top.name or first.with_suffix(".xml").exists(),
    }
    return next((Layout(kind, (paths[0],)) for kind, is_found in signs.items() if is_found), None)


class SplitCheck:
    """One split, opened so that its faulty annotations are listed and left out."""

    def __init__(self, layout: Layout, split: str | None, **options: Any) -> None:
        self.split, self.faults = split, list[tuple[str, str]]()
        self.dataset = dataset = object.__new__(layout.kind)
        dataset._faults = self.faults
        dataset.__init__(*layout.paths, split=split, **options)  # type: ignore[misc]
        self.names: dict[int, str] = getattr(dataset, "classes", {})
        self._counts: dict[int, Counter[str]] = defaultdict(Counter, {label: Counter() for label in self.names})
        self.sound: list[int] = []  # the samples that a loader would take

    def run(self, threads: int, advance: Callable[[int], object]) -> None:
        for index, (counts, faults) in enumerate(map_ahead(self._examine, range(len(self.dataset)), threads)):
            self.faults += faults
            self.sound += [] if counts is None else [index]
            for label, count in (counts or {}).items():
                self._counts[label].update(count, images=1)
            advance(1)

    def picture_files(self) -> Iterator[str]:
        """The images, and the class maps that are files."""
        for index in range(len(self.dataset)):
            yield from filter(None, (self.dataset._path(index), self.dataset._mask_path(index)))

    def to_dict(self) -> dict[str, Any]:
        units = [unit for unit in ("objects", "pixels") if any(unit in each for each in self._counts.values())]
        classes = [
            {"name": self.names.get(label, str(label)), "label": label}
            | {unit: counts[unit] for unit in ("images", *units)}
            for label, counts in sorted(self._counts.items())
        ]
        faults = [{"path": path, "cause": cause} for path, cause in self.faults]
        kind = type(self.dataset).__name__
        return {"format": kind, "split": self.split, "images": len(self.dataset), "classes": classes, "faults": faults}

    def _examine(self, index: int) -> tuple[dict[int, Counter[str]] | None, list[tuple[str, str]]]:
        path, orient = self.dataset._path(index), self.dataset._orient
        try:
            header = info(path, orient=orient is not False)
            size, target = (header.height, header.width), self.dataset[index][1]
            check_target(target, path)
            options, rules = ReadOptions(orient=orient is not False), TargetRules(orient=orient)
            moved = move_target(target, path, size, [], options=options, rules=rules, orientation=header.orientation)
        except ValueError as error:
            if isinstance(error, DecodeError) and error.name == path and not isinstance(error, LimitError):
                return None, []  # it is listed with the unreadable images
            return None, [(path, str(error).removeprefix(f"{path}: "))]
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        for label in () if target.labels is None else target.labels.tolist():
            counts[label]["objects"] += 1
        if (ids := moved.class_map) is not None and ids.dtype.kind != "f":
            for label, count in zip(*np.unique(ids, return_counts=True), strict=True):
                counts[int(label)]["pixels"] = int(count)
        return counts, [(path, cause) for cause in _lost_objects(target, size)]


def open_splits(layout: Layout, split: str | None, **options: Any) -> list[SplitCheck]:
    """Every split of the dataset, or the one named."""
    try:
        return [SplitCheck(layout, split, **options)]
    except SeveralSplitsError as error:
        return [SplitCheck(layout, name, **options) for name in error.names]


def preview(checked: Sequence[SplitCheck], pipe: Pipeline | None) -> Array:
    """A sheet of augmented samples from all over the dataset, with their targets drawn."""
    pictures, captions = [], []
    for each in (usable := [each for each in checked if each.sound]):
        places = np.linspace(0, len(each.sound) - 1, max(_PREVIEWED // len(usable), 1)).round().astype(int)
        samples = [each.dataset[each.sound[place]] for place in places]
        can_mirror = all(target.points is None or isinstance(target.flip_pairs, tuple) for _, target in samples)
        warp = RandomAffine(10, translate=(0.1, 0.1), scale=(0.8, 1.3), interpolation="bilinear", fill=114)
        steps = [Letterbox(320, fill=114), warp, RandomFlip(0.5 * can_mirror)]
        used = pipe or Pipeline(steps, mask_fill=255, orient=each.dataset._orient)
        for (path, _), (images, targets) in zip(samples, Loader(samples, used, batch_size=1), strict=True):
            pictures.append(_drawn(used.restore(images[0]), targets[0], each.names))
            captions.append(os.path.basename(path))
    return draw.grid(pictures, captions)


def _drawn(picture: Array, target: Target, classes: dict[int, str]) -> Array:
    names = None if target.labels is None else [classes.get(label, label) for label in target.labels.tolist()]
    if (ids := target.class_map) is not None:
        picture = draw.masks(picture, (ids if ids.ndim == 2 else ids[:, :, 0]).astype(np.int64))
    if target.masks is not None:
        picture = draw.masks(picture, target.masks, names, opacity=0.35)
    if target.points is not None:
        picture = draw.points(picture, target.points, color="yellow")
    return picture if target.boxes is None else draw.boxes(picture, target.boxes, names)


def _lost_objects(target: Target, size: Size) -> Iterator[str]:
    """What a pipeline would drop or cut without an error."""
    for row, (x1, y1, x2, y2) in enumerate(() if target.boxes is None else target.boxes.tolist()):
        named = f"object {row}, with the box ({x1:g}, {y1:g}, {x2:g}, {y2:g}),"
        if min(x1, y1) < -_OVERHANG or x2 > size[1] + _OVERHANG or y2 > size[0] + _OVERHANG:
            yield f"{named} reaches outside the image, which is {size[0]} high and {size[1]} wide"
        elif x1 == x2 or y1 == y2:
            if target.visible is None or not target.visible[row].any():
                yield f"{named} has no area"
        elif target.masks is not None and not target.masks[row].any():
            yield f"{named} has an empty mask"
