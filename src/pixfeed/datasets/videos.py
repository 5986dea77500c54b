"""A dataset of videos with one folder for each class."""

import functools
import os
from collections.abc import Iterable, Iterator

from pixfeed._util.pickling import public
from pixfeed.datasets.folders import ImageFolder
from pixfeed.io import listing


@public()
class VideoFolder(ImageFolder):
    """The videos in `root/CLASS/`, at any depth. `dataset[i]` is `(path, label)`, for a pipeline with a clip step.

    Where there is no video file, each folder of pictures inside a class is one video. The arguments and attributes
    are those of ImageFolder.
    """

    _extensions, _noun = listing.VIDEO_EXTENSIONS, "videos"

    @functools.cached_property
    def _has_files(self) -> bool:
        return any(listing.walk_images(self.root, None, self._extensions))

    def _files(self, tree: listing.ClassFolders, name: str) -> Iterable[tuple[str, listing.Names]]:
        return tree.walk(name) if self._has_files else _frame_folders(os.path.join(self.root, name))


def _frame_folders(top: str) -> Iterator[tuple[str, listing.Names]]:
    yield top, ""
    for folder, pictures in listing.walk_folders(top):
        if pictures and folder != top:
            yield os.path.dirname(folder), os.path.basename(folder) + "\0"
