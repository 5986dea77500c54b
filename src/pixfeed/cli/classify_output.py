"""How `pixfeed classify` writes its results."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from pixfeed.classify.evaluation import Accuracy, Evaluation
from pixfeed.classify.results import Classification, error_text
from pixfeed.cli.terminal import printable, spreadsheet_cell, table, wrapped

FORMATS = ("table", "csv", "jsonl")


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
