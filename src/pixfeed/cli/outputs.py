"""Checks of a command's output names, made before any work."""

import mimetypes
import os
from collections.abc import Collection, Iterable

import click

from pixfeed.io.listing import IMAGE_EXTENSIONS
from pixfeed.io.writing import EXTENSIONS

PICTURES = tuple(f".{each}" for each in EXTENSIONS)

# Beside those that mimetypes knows.
_FORMATS = (
    *(".npy", ".npz", ".pt", ".pth", ".ckpt", ".pkl", ".safetensors", ".onnx", ".mat", ".hdf5", ".parquet", ".arrow"),
    *(".feather", ".tfrecord", ".jsonl", ".ndjson", ".yaml", ".yml", ".xlsx", ".gz", ".bz2", ".xz", ".zst", ".tgz"),
)


def check_name(option: str, path: str, allowed: Collection[str], what: str) -> None:
    """Refuses a name whose extension is that of another format. One that names no format may hold anything."""
    extension = os.path.splitext(os.path.normpath(path))[1].lower()
    known = {*mimetypes.MimeTypes().types_map[True], *IMAGE_EXTENSIONS, *_FORMATS}
    if extension in known and extension not in allowed:
        raise click.UsageError(f"{option} writes {what}, but the name {path} says {extension}")


def check_picture_name(option: str, path: str | None) -> None:
    if path and not path.lower().endswith(PICTURES):
        raise click.UsageError(f"{option} must end in one of {', '.join(PICTURES)}")


def check_inputs_survive(option: str, outputs: Iterable[str | None], inputs: Iterable[str | int | None]) -> None:
    """Refuses outputs that are among the inputs, under any name or link. `inputs` is read only if an output exists."""
    if existing := {identity: path for path in outputs if (identity := _identity(path))}:
        for source in inputs:
            if (identity := _identity(source)) and identity in existing:
                name = existing[identity] if isinstance(source, int) else source
                raise click.UsageError(f"{option} would replace one of the inputs: {name}")


def _identity(file: str | int | None) -> tuple[int, int] | None:
    if file is None or not os.path.exists(file):
        return None
    status = os.stat(file)
    return status.st_dev, status.st_ino
