"""How `pixfeed classify` writes its results: as text, and as copies of the pictures with their label drawn on."""

import csv
import dataclasses
import hashlib
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

from pixfeed import draw
from pixfeed.classify.evaluation import Accuracy, Evaluation
from pixfeed.classify.results import Classification, Prediction, error_text
from pixfeed.cli.inputs import Inputs
from pixfeed.cli.outputs import PICTURES, check_inputs_survive
from pixfeed.cli.terminal import printable, spreadsheet_cell, table, wrapped
from pixfeed.draw.viewing import over_contrast
from pixfeed.io import read, write
from pixfeed.io.listing import holds
from pixfeed.io.options import ReadOptions
from pixfeed.io.sources.source import SourceLike
from pixfeed.pipeline import Pipeline

FORMATS = ("table", "csv", "jsonl")

_SMALLEST_TEXT, _LARGEST_TEXT = 12, 256
_LONGEST_LABEL = 200


def heading(form: str) -> str:
    return _csv([("path", "rank", "index", "label", "score", "error")]) if form == "csv" else ""


def result_text(result: Classification, form: str, *, wrap: bool) -> str:
    path, error = result.source, error_text(result.error)
    if form == "jsonl":
        predictions = [prediction.to_dict() for prediction in result.predictions]
        return json.dumps({"path": path, "predictions": predictions, "error": error}) + "\n"
    if form == "csv":
        path = spreadsheet_cell(path)
        if error is not None:
            return _csv([(path, "", "", "", "", spreadsheet_cell(error))])
        ranked = enumerate(result.predictions, 1)
        return _csv((path, rank, p.index, spreadsheet_cell(p.label), f"{p.score:.8g}", "") for rank, p in ranked)
    rows = [(f"{p.score:9.4f} {p.index:5}  ", p.label) for p in result.predictions] or [("   error: ", str(error))]
    width = None if wrap else sys.maxsize
    lines = (row for head, words in rows for row in wrapped(printable(words), width, first=head, rest=" " * len(head)))
    return "".join(f"{line}\n" for line in [printable(path), *lines])


def evaluation_text(evaluation: Evaluation, form: str, *, per_class: bool) -> str:
    """CSV holds one table: the misses if they were kept, or else the figures."""
    total, misses = _figures(evaluation.accuracy), evaluation.misses
    classes = [{"class": name, **_figures(counts)} for name, counts in evaluation.by_folder.items()]
    if form == "jsonl":
        if per_class:
            total["classes"] = classes
        if misses is not None:
            total["misses"] = [{"path": m.path, "class": m.folder, "prediction": m.best.to_dict()} for m in misses]
        return json.dumps(total) + "\n"
    if form == "csv":
        rows: list[Sequence[object]] = [list(total), list(total.values())]
        if misses is not None:
            rows = [("path", "class", "index", "label", "score")]
            rows += [(m.path, m.folder, m.best.index, m.best.label, round(m.best.score, 8)) for m in misses]
        elif per_class:
            rows = [["class", *total], *(list(each.values()) for each in classes)]
        return _csv([spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)

    # Among five classes or fewer, the right one is always in the top five.
    ranks = (1, 5) if evaluation.class_count > 5 else (1,)
    whole = evaluation.accuracy
    summary = [(f"top-{rank} accuracy", _share(whole, rank)) for rank in ranks if whole.images]
    tables = [table([("images", whole.images), ("failed", whole.failed), *summary])]
    if per_class:
        rows = [(name, *(_share(counts, rank) for rank in ranks)) for name, counts in evaluation.by_folder.items()]
        tables.append(table([("class", *(f"top-{rank}" for rank in ranks)), *rows]))
    if misses:
        rows = [(m.path, m.best.label, f"{m.best.score:.4f}") for m in misses]
        tables.append(table([("miss", "taken for", "score"), *rows]))
    return "\n\n".join(tables) + "\n"


def _figures(counts: Accuracy) -> dict[str, Any]:
    top1, top5 = (right / counts.images if counts.images else None for right in (counts.top1, counts.top5))
    return {"images": counts.images, "failed": counts.failed, "top1": top1, "top5": top5}


def _share(counts: Accuracy, rank: int) -> str:
    right = counts.top1 if rank == 1 else counts.top5
    return f"{right / counts.images:.2%} ({right}/{counts.images})" if counts.images else "-"


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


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
