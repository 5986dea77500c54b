"""Copies of classified pictures with their label drawn on."""

import dataclasses
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence

import click

from pixfeed import draw
from pixfeed.classify.results import Prediction
from pixfeed.cli.inputs import Inputs
from pixfeed.cli.outputs import PICTURES, check_inputs_survive
from pixfeed.draw.viewing import over_contrast
from pixfeed.io import read, write
from pixfeed.io.listing import holds
from pixfeed.io.options import ReadOptions
from pixfeed.io.sources.source import SourceLike
from pixfeed.pipeline import Pipeline

_SMALLEST_TEXT, _LARGEST_TEXT = 12, 256
_LONGEST_LABEL = 200


def annotation_paths(folder: str, roots: Sequence[str], inputs: Inputs, *, overwrite: bool) -> list[str]:
    """Where each input's copy goes, checked. Pictures found below one of `roots` keep their subfolders."""
    real, roots = os.path.realpath(folder), [os.path.join(root, "") for root in roots if os.path.isdir(root)]
    if any(holds(os.path.realpath(root), real) for root in roots):
        raise click.UsageError(f"--annotate needs a folder apart from the inputs, got {folder}")
    paths = [os.path.join(folder, name) for name in _names(inputs.names(), roots)]
    check_inputs_survive("--annotate", paths, inputs.files())
    if not overwrite and (taken := next(filter(os.path.lexists, paths), None)):
        raise click.UsageError(f"--annotate would replace {taken}; give --overwrite, or another folder")
    return paths


def _names(inputs: Iterable[str], roots: Sequence[str]) -> Iterator[str]:
    taken: set[str] = set()
    for path in inputs:
        name = os.path.normpath(next((path[len(root) :] for root in roots if path.startswith(root)), os.pardir))
        if name.startswith(os.pardir) or os.path.isabs(name):
            name = os.path.basename(path)
        stem, suffix = os.path.splitext(name if name.lower().endswith(PICTURES) else f"{name}.png")
        if (stem + suffix).casefold() in taken:
            stem += f"-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"
        taken.add((stem + suffix).casefold())
        yield stem + suffix


def save_annotated(path: str, source: SourceLike, best: Prediction, pipeline: Pipeline, given: Iterable[str]) -> None:
    """Reads as the pipeline does, but only the flags in `given` may put a background behind the picture."""
    names = {field.name for field in dataclasses.fields(ReadOptions)} - ({"orient", "background", "ycbcr"} - set(given))
    picture = over_contrast(read(source, "RGBA", **{name: getattr(pipeline, name) for name in names}), 255)
    height, width = picture.shape[:2]
    caption = f"{best.score:.2f} {' '.join(best.label.split())[:_LONGEST_LABEL]}"
    size = max(_SMALLEST_TEXT, min(_LARGEST_TEXT, height // 14, int(1.9 * width / len(caption))))
    draw.text(picture, caption, (0, 0), color="white", background="black", size=size, inplace=True)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write(path, picture)
