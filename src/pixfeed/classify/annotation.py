"""Copies of classified pictures with their label drawn on."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Sequence

from pixfeed import draw
from pixfeed.classify.results import Prediction
from pixfeed.draw.viewing import over_contrast
from pixfeed.io import read, write
from pixfeed.io.listing import holds
from pixfeed.pipeline import Pipeline

_WRITABLE = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_SMALLEST_TEXT, _LARGEST_TEXT = 12, 256
_LONGEST_LABEL = 200


class Annotator:
    """Saves into `folder`, under each picture's own name. Pictures found below one of `roots` keep their subfolders."""

    def __init__(self, folder: str, roots: Sequence[str], pictures: Iterable[str]) -> None:
        self._folder = folder
        self._roots = [os.path.join(root, "") for root in roots if os.path.isdir(root)]
        real = os.path.realpath(folder)
        walked = any(holds(os.path.realpath(root), real) for root in self._roots)
        if walked or (os.path.isdir(real) and any(holds(real, os.path.realpath(path)) for path in pictures)):
            raise ValueError(f"the folder for annotated pictures must be apart from the inputs, got {folder}")
        os.makedirs(folder, exist_ok=True)
        # The file system's own clock tells this run's files from older ones, so no list of names need be kept.
        with tempfile.TemporaryFile(dir=folder) as marker:
            self._started = os.fstat(marker.fileno()).st_mtime_ns

    def save(self, path: str, best: Prediction, pipeline: Pipeline) -> None:
        names = ("background", "truncated", "max_pixels", "value_range", "color")
        options = {name: getattr(pipeline, name) for name in names}
        picture = over_contrast(read(path, "RGBA", **options), 255)
        height, width = picture.shape[:2]
        caption = f"{best.score:.2f} {' '.join(best.label.split())[:_LONGEST_LABEL]}"
        size = max(_SMALLEST_TEXT, min(_LARGEST_TEXT, height // 14, int(1.9 * width / len(caption))))
        draw.text(picture, caption, (0, 0), color="white", background="black", size=size, inplace=True)
        target = self._target(path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        write(target, picture)

    def _target(self, path: str) -> str:
        root = next((root for root in self._roots if path.startswith(root)), None)
        name = os.path.normpath(path[len(root) :]) if root else ""
        if not name or name.startswith(os.pardir) or os.path.isabs(name):
            name = os.path.basename(path)
        target = os.path.join(self._folder, name if name.lower().endswith(_WRITABLE) else f"{name}.png")
        if os.path.exists(target) and os.stat(target).st_mtime_ns >= self._started:
            stem, suffix = os.path.splitext(target)
            return f"{stem}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}{suffix}"
        return target
