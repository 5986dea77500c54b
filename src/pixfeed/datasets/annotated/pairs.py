"""A dataset of images and class maps in two folders."""

import os

from pixfeed._util import checks
from pixfeed._util.files import PathLike
from pixfeed.datasets.annotated.base import AnnotatedImages, existing_folder
from pixfeed.datasets.strings import Strings
from pixfeed.io import listing
from pixfeed.targets import Target


class Pairs(AnnotatedImages):
    """Each image below `images`, in sorted order, with the file of the same name below `masks` as its class map.

    `dataset[i]` is `(path, Target(class_map=path))`. Extensions may differ. An image without a mask is an error.

    Args:
        images: The folder of images, at any depth.
        masks: The folder of palette or grey images whose values are class ids, with the same subfolders.
        image_suffix: What an image's name has before its extension and its mask's has not, such as "_leftImg8bit".
        mask_suffix: The same for a mask's name, such as "_mask". With either, files that lack it are ignored.
    """

    def __init__(self, images: PathLike, masks: PathLike, *, image_suffix: str = "", mask_suffix: str = "") -> None:
        self.root, self._mask_root = existing_folder("images", images), existing_folder("masks", masks)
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
        if alone := [name for name, found in pairs if not found]:
            raise FileNotFoundError(
                f"{len(alone)} of the {len(pairs)} images in {self.root} have no mask in {self._mask_root}: "
                f"{checks.shown(alone)}; if the masks' names have an ending of their own, pass mask_suffix="
            )
        for name, found in pairs:
            if len(found) > 1:
                raise ValueError(f"{name} has several masks in {self._mask_root}: {checks.shown(found)}")
        self._names = Strings(name for name, _ in pairs)
        self._mask_names = Strings(found[0] for _, found in pairs)

    def _target(self, index: int, path: str) -> Target:
        return Target(class_map=os.path.join(self._mask_root, self._mask_names[index]), image_id=index)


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
