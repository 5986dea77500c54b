"""Pipelines that people keep in files."""

import os

from pixfeed._util.files import PathLike, read_text
from pixfeed.pipeline.single import Pipeline


def load_pipeline(path: PathLike) -> Pipeline:
    text = read_text(path)
    try:
        return Pipeline.from_json(text)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
