"""Which files in a folder count as images."""

import os
from collections.abc import Iterator

IMAGE_EXTENSIONS = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")


def walk_images(folder: str) -> Iterator[str]:
    """The paths of the images below `folder`, lazily, in sorted order."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        yield from (os.path.join(parent, name) for name in sorted(names) if name.lower().endswith(IMAGE_EXTENSIONS))
