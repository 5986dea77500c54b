"""Results as Arrow columns and as a Parquet file."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pixfeed._util.extras import require
from pixfeed._util.files import replacing
from pixfeed.classify.results import Classification, error_text, storable

_ROWS_PER_GROUP = 8192


def result_columns(results: Sequence[Classification]) -> dict[str, Any]:
    """The types are stated, so that a batch with no errors, or nothing else, has the schema of any other."""
    arrow = require("pyarrow", "ray", "a table of results")
    fields = {"index": arrow.int64(), "label": arrow.string(), "score": arrow.float64()}
    ranked = [[vars(prediction) for prediction in result.predictions] for result in results]
    return {
        **{name: arrow.array([row[0][name] if row else None for row in ranked], kind) for name, kind in fields.items()},
        "predictions": arrow.array(ranked, arrow.list_(arrow.struct(fields))),
        "error": arrow.array([error_text(result.error) for result in results], arrow.string()),
    }


@contextlib.contextmanager
def parquet_writer(path: str) -> Iterator[Callable[[Classification], None]]:
    """A function that adds a row to the file at `path`. The file appears whole or not at all."""
    arrow, parquet = (require(name, "ray", "writing Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    waiting: list[Classification] = []

    def take_table() -> Any:
        paths = arrow.array([storable(result.source) for result in waiting], arrow.string())
        table = arrow.table({"path": paths, **result_columns(waiting)})
        waiting.clear()
        return table

    def add(result: Classification) -> None:
        waiting.append(result)
        if len(waiting) == _ROWS_PER_GROUP:
            writer.write_table(take_table())

    os.makedirs(os.path.dirname(path), exist_ok=True)
    with replacing(path) as file, parquet.ParquetWriter(file, take_table().schema) as writer:
        yield add
        writer.write_table(take_table())
