"""A dataset of images and class maps in two folders."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from pixfeed._util import checks
from pixfeed._util.files import PathLike
from pixfeed._util.pickling import public
from pixfeed.datasets.annotated import base
from pixfeed.datasets.strings import Strings
from pixfeed.io import listing
from pixfeed.io.options import ReadOptions
from pixfeed.targets import Target
from pixfeed.targets.class_maps import LOSSY, Colours, read_class_map, remapped

_JPEG_EXTENSIONS = (".jpg", ".jpeg", ".jpe", ".jfif")


@public()
class Pairs(base.AnnotatedImages):
    """Each image below `images`, in sorted order, with the file of the same name below `masks` as its class map.

    `dataset[i]` is `(path, Target(class_map=path))`; with `remap` or `colors`, the class map is the array of ids.
    Extensions may differ. An image without a mask is an error, and so is a mask that is a JPEG.

    Args:
        images: The folder of images, at any depth.
        masks: The folder of palette or grey images whose values are class ids, with the same subfolders.
        split: The subfolder to take, such as "train". It is needed if there are several splits.
        image_suffix: What an image's name has before its extension and its mask's has not, such as "_leftImg8bit".
        mask_suffix: The same for a mask's name, such as "_mask". With either, files that lack it are ignored.
        remap: The new id for some of the stored ones, such as {255: 1}. The others stay. It applies after `colors`.
        colors: For masks in colour, the (red, green, blue) of each class in order, or a dict from colour to id.
            A colour that is not listed is an error.
        orient: As in `Target`.
    """

    _remap: dict[int, int] | None = None
    _colours: Colours | None = None

    def __init__(
        self,
        images: PathLike,
        masks: PathLike,
        *,
        split: str | None = None,
        image_suffix: str = "",
        mask_suffix: str = "",
        remap: Mapping[int, int] | None = None,
        colors: Sequence[Sequence[int]] | Mapping[tuple[int, int, int], int] | None = None,
        orient: bool | None = None,
    ) -> None:
        self.root, self._mask_root = base.existing_folder("images", images), base.existing_folder("masks", masks)
        self._orient = base.checked_orient(orient)
        self._remap = None if remap is None else _checked_remap(remap)
        self._colours = None if colors is None else _checked_colours(colors)
        mask_names = _by_stem(self._mask_root, "mask_suffix", mask_suffix)
        image_names = _by_stem(self.root, "image_suffix", image_suffix)
        if self.root == self._mask_root and image_suffix == mask_suffix:
            raise ValueError(
                "images and masks are the same folder, so image_suffix or mask_suffix must tell them apart"
            )
        # Masks may lie among the images, or in a folder below them.
        if listing.holds(self.root, self._mask_root) and (self.root != self._mask_root or mask_suffix):
            taken = {os.path.join(self._mask_root, name) for names in mask_names.values() for name in names}
            image_names = {
                stem: names for stem, names in image_names.items() if os.path.join(self.root, names[0]) not in taken
            }
        pairs = [(name, mask_names.get(stem, [])) for stem, names in image_names.items() for name in names]
        if not pairs:
            raise FileNotFoundError(f"no images found in {self.root}")
        rows = base.rows_of_split(base.splits_of_paths(name for name, _ in pairs), split, self.root)
        pairs = self._matched([pairs[row] for row in rows])
        self._names = Strings(name for name, _ in pairs)
        self._mask_names = Strings(found[0] for _, found in pairs)

    def _matched(self, pairs: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
        """The images that have one mask. Any other is refused."""
        alone = [name for name, found in pairs if not found]
        advice = "if the masks' names have an ending of their own, pass mask_suffix="
        if alone and self._faults is None:
            raise FileNotFoundError(
                f"{len(alone)} of the {len(pairs)} images in {self.root} have no mask in {self._mask_root}: "
                f"{checks.shown(alone)}; {advice}"
            )
        for name, found in pairs:
            if not found:
                self._refuse(os.path.join(self.root, name), f"it has no mask; {advice}")
            elif len(found) > 1:
                self._refuse(self._mask_root, f"{name} has several masks: {checks.shown(found)}")
            elif found[0].lower().endswith(_JPEG_EXTENSIONS) and self._faults is None:  # check reads every mask
                self._refuse(os.path.join(self._mask_root, found[0]), LOSSY)
        return [(name, found) for name, found in pairs if len(found) == 1]

    def _mask_path(self, index: int) -> str:
        return os.path.join(self._mask_root, self._mask_names[index])

    def _target(self, index: int, path: str) -> Target:
        ids: Any = self._mask_path(index)
        if self._remap or self._colours:
            ids = read_class_map(ids, ReadOptions(orient=self._orient is not False), self._colours)
        return Target(class_map=remapped(ids, self._remap) if self._remap else ids, image_id=index, orient=self._orient)


def _by_stem(folder: str, argument: str, suffix: str) -> dict[str, list[str]]:
    """The relative paths of the folder's images, under what they share with their partners."""
    if not isinstance(suffix, str):
        raise TypeError(f"{argument} must be a string, got {checks.shown(suffix)}")
    names: dict[str, list[str]] = {}
    start = len(os.path.join(folder, ""))
    for path in listing.walk_images(folder):
        if (stem := os.path.splitext(path[start:])[0]).endswith(suffix):
            names.setdefault(stem.removesuffix(suffix), []).append(path[start:])
    return names


def _class_id(name: str, value: Any) -> int:
    return checks.integer(f"each id in {name}", value, least=-(2**31), most=2**31 - 1)


def _checked_remap(remap: Any) -> dict[int, int]:
    if not isinstance(remap, Mapping):
        raise TypeError(f"remap must be a dict from stored ids to new ones, got {checks.shown(remap)}")
    return {_class_id("remap", old): _class_id("remap", new) for old, new in remap.items()}


def _checked_colours(colors: Any) -> Colours:
    if not hasattr(colors, "__len__") or not len(colors):
        raise TypeError(f"colors must list the (red, green, blue) of each class, got {checks.shown(colors)}")
    ids = {}
    for place, colour in enumerate(colors):
        levels = checks.items("each of colors", colour, 3, "(red, green, blue)")
        key = tuple(checks.integer("each level in colors", level, least=0, most=255) for level in levels)
        if key in ids:
            raise ValueError(f"colors must list each colour once, got {key} twice")
        ids[key] = _class_id("colors", colors[colour]) if isinstance(colors, Mapping) else place
    return ids
