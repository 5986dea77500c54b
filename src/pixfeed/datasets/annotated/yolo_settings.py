"""What the files at the top of a YOLO dataset say: its YAML, or a list of names."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pixfeed._util import checks
from pixfeed._util.configs import blaming
from pixfeed._util.files import decode_text, read_text
from pixfeed.datasets.annotated.base import own_split
from pixfeed.datasets.splits import split_of
from pixfeed.io import listing
from pixfeed.targets.skeletons import FlipPairs, checked_pairs, pairs_of_skeletons

_MOST_VALUES = 2**20  # in a YAML file, with its aliases written out
_USUAL_NAMES = ("data.yaml", "data.yml", "dataset.yaml")
_DATASET_KEY = re.compile(r"""(^|[{,])\s*["']?(names|nc|kpt_shape)["']?\s*:""", re.MULTILINE)
_EMPTY = ("", "~", "null", "None")


@dataclass
class Settings:
    names: dict[int, str] = field(default_factory=dict)
    keypoints: tuple[int, int] | None = None
    flip_pairs: FlipPairs = None
    file: Path | None = field(default=None, compare=False)
    path: str = field(default="", compare=False)
    splits: dict[str, list[str]] = field(default_factory=dict, compare=False)  # the folders or lists of each

    def images(self, split: str) -> list[str]:
        """The paths of a split's images. FileNotFoundError if what it names is not on this machine."""
        here = Path(self.file or "").parent
        # `path` is often from another machine, and Roboflow writes "../train" for a folder beside the file.
        tops = [here / self.path, *([Path(self.path)] if self.path else []), here]
        paths: list[str] = []
        for entry in self.splits[split]:
            places = (top / name for top in tops for name in (entry, entry.removeprefix("../")))
            if (place := next(filter(os.path.exists, places), None)) is None:
                raise FileNotFoundError(f"{self.file}: {split} names {entry}, but there is no {tops[0] / entry}")
            paths += listing.walk_images(os.path.abspath(place)) if place.is_dir() else _listed(place)
        return sorted(set(paths))


def labels_folder(folder: str) -> str | None:
    """The path with its last `images` changed to `labels`."""
    head, found, tail = os.path.join(folder, "").rpartition(f"{os.sep}images{os.sep}")
    return os.path.join(head + os.sep, "labels", tail) if found else None


def keypoint_shape(name: str, value: Any) -> tuple[int, int]:
    count, each = checks.items(name, value, 2, "(points, 2 or 3)")
    return checks.integer(name, count, least=1), checks.integer(f"{name}[1]", each, least=2, most=3)


def find_settings(images: Path) -> Settings:
    # They lie beside `images`, or one folder higher where each split has its own folder.
    top = next((each.parent for each in (images, *images.parents[:1]) if each.name == "images"), images)
    folders = [top, *([top.parent] if own_split(top.name) else []), Path(labels_folder(str(images)) or images)]
    found = next(filter(None, map(yaml_files, folders)), [])
    settings, *others = map(read_yaml, found) if found else [Settings()]
    if any(other != settings for other in others):
        names = [file.name for file in found]
        raise ValueError(f"{found[0].parent} holds the settings {names}, which disagree; give one of them as root")
    for file in (folder / name for folder in folders for name in ("classes.txt", "obj.names")):
        if not settings.names and file.is_file():
            settings.names = dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))
    return settings


def yaml_files(folder: Path) -> list[Path]:
    """The one with a usual name, or else all that describe a dataset. A model's file has `nc` too."""
    if usual := [folder / name for name in _USUAL_NAMES if (folder / name).is_file()]:
        return usual[:1]
    files = sorted(file for file in folder.glob("[!.]*.y*ml") if file.is_file())
    texts = {file: decode_text(file.read_bytes(), str(file), errors="replace") for file in files}
    return [file for file, text in texts.items() if _DATASET_KEY.search(text) and "backbone:" not in text]


def read_yaml(file: Path) -> Settings:
    import yaml

    text = read_text(file)
    try:
        with blaming(str(file)):
            record = yaml.load(text, yaml.BaseLoader)  # all text, so that a class named "no" or "1.0" keeps its name
            checks.not_expanding("the file", record, _MOST_VALUES)
            return _settings(record, file)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{file}: {error}") from None


def _settings(record: Any, file: Path) -> Settings:
    if not isinstance(record, dict):
        raise ValueError(f"expected settings such as 'names:', got {checks.shown(record)}")
    record = {key: value for key, value in record.items() if value not in _EMPTY}
    names = record.get("names", [])
    numbered = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(numbered, dict) or not all(isinstance(name, str) for name in numbered.values()):
        raise ValueError(f"names must be a list, or a name for each number; got {checks.shown(names)}")
    count = checks.integer("nc", int(record.get("nc", len(numbered))), most=_MOST_VALUES)
    if numbered and count != len(numbered):
        raise ValueError(f"nc is {count}, but there are {len(numbered)} names")
    settings = Settings(file=file, path=str(record.get("path", "")))
    settings.names = {int(label): name for label, name in numbered.items()} or {k: str(k) for k in range(count)}
    if shape := record.get("kpt_shape"):
        settings.keypoints = keypoint_shape("kpt_shape", list(map(int, shape)))
    if "flip_idx" in record:
        settings.flip_pairs = _flip_pairs(record["flip_idx"], settings.keypoints)
    elif isinstance(skeletons := record.get("kpt_names"), dict):
        settings.flip_pairs = pairs_of_skeletons({int(label): each for label, each in skeletons.items()})
    for key, value in record.items():
        if split_of(key):
            entries = value if isinstance(value, list) else [value]
            settings.splits[key] = list(dict.fromkeys(str(entry).replace("\\", "/") for entry in entries))
    return settings


def _flip_pairs(listed: Any, keypoints: tuple[int, int] | None) -> FlipPairs:
    """`flip_idx` gives each keypoint's twin. Some write the pairs themselves."""
    if all(isinstance(pair, list) for pair in listed):
        return checked_pairs([tuple(map(int, pair)) for pair in listed]) or None
    twins = [int(twin) if str(twin).isdecimal() else -1 for twin in listed]
    count = keypoints[0] if keypoints else len(twins)
    if len(twins) != count or not all(0 <= twin < count and twins[twin] == k for k, twin in enumerate(twins)):
        raise ValueError(f"flip_idx must give the twin of each of the {count} keypoints, got {checks.shown(listed)}")
    return tuple((point, twin) for point, twin in enumerate(twins) if point < twin)


def _listed(file: Path) -> list[str]:
    """A list's paths are relative to it, or else to the current folder."""
    paths = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if name := line.strip().replace("\\", "/"):
            if (path := next(filter(os.path.isfile, (os.path.join(file.parent, name), name)), None)) is None:
                raise FileNotFoundError(f"{file}, line {number}: there is no image {name}")
            paths.append(os.path.abspath(path))
    return paths
