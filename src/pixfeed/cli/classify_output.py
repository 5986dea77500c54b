"""How `pixfeed classify` writes its results."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence

from pixfeed.cli.terminal import printable, spreadsheet_cell, table
from pixfeed.models.evaluation import Accuracy
from pixfeed.models.results import Classification, error_text

FORMATS = ("table", "csv", "jsonl")


def heading(form: str) -> str:
    return _csv([("path", "rank", "index", "label", "score", "error")]) if form == "csv" else ""


def result_text(result: Classification, form: str) -> str:
    path, error = result.source, error_text(result.error)
    if form == "jsonl":
        # A raw score can be minus infinity, which JSON cannot hold.
        predictions = [{**vars(p), "score": p.score if math.isfinite(p.score) else None} for p in result.predictions]
        return json.dumps({"path": path, "predictions": predictions, "error": error}) + "\n"
    if form == "csv":
        path = spreadsheet_cell(path)
        if error is not None:
            return _csv([(path, "", "", "", "", spreadsheet_cell(error))])
        ranked = enumerate(result.predictions, 1)
        return _csv((path, rank, p.index, spreadsheet_cell(p.label), f"{p.score:.8g}", "") for rank, p in ranked)
    lines = [f"{p.score:9.4f} {p.index:5}  {p.label}" for p in result.predictions] or [f"   error: {error}"]
    return "".join(f"{printable(line)}\n" for line in [path, *lines])


def accuracy_text(accuracy: Accuracy, form: str) -> str:
    top1, top5 = (right / accuracy.images if accuracy.images else None for right in (accuracy.top1, accuracy.top5))
    figures = {"images": accuracy.images, "failed": accuracy.failed, "top1": top1, "top5": top5}
    if form == "jsonl":
        return json.dumps(figures) + "\n"
    if form == "csv":
        return _csv([list(figures), list(figures.values())])
    rows: list[tuple[str, object]] = [("images", accuracy.images), ("failed", accuracy.failed)]
    if accuracy.images:
        rows.append(("top-1 accuracy", f"{top1:.2%} ({accuracy.top1}/{accuracy.images})"))
        rows.append(("top-5 accuracy", f"{top5:.2%} ({accuracy.top5}/{accuracy.images})"))
    return table(rows) + "\n"


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
