"""A processor's batches from an iterable, less the bad files."""

import copy
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed.engine.results import Batch
from pixfeed.engine.running import in_groups
from pixfeed.engine.sources import STABLE_COLLECTIONS
from pixfeed.errors import DecodeError
from pixfeed.io.sources.arrow import as_rows, unless_null
from pixfeed.io.sources.yuv import is_av_frame
from pixfeed.processors import execution, results, sources
from pixfeed.processors.families.family import Fields
from pixfeed.processors.pictures import Request


@dataclass(frozen=True)
class Stream:
    reading: sources.Reading
    describe: Callable[[Request], Fields]
    form: results.Form
    threads: int
    skips: bool

    def batches(self, images: Iterable[Any], size: int) -> Generator[Batch, None, None]:
        is_stable = isinstance(images, STABLE_COLLECTIONS)
        opened = ((index, self._opened(index, image, is_stable)) for index, image in enumerate(as_rows(images)))
        for group in in_groups(opened, size):
            yield self._batch(dict(group))

    def _opened(self, index: int, image: Any, is_stable: bool) -> sources.Opened | DecodeError:
        try:
            with sources.explaining():
                opened = sources.opened(0, unless_null(image), self.reading, name=f"images[{index}]")
                self.describe(Request([opened.picture], None))  # which refuses a size that does not suit
                if is_stable or isinstance(opened.source, bytes):
                    return opened
                pixels = opened.source()
                pixels = pixels if is_av_frame(pixels) else copy.deepcopy(pixels)  # an iterator may reuse its memory
                return opened._replace(source=lambda: pixels)
        except DecodeError as error:
            if not self.skips:
                raise
            return error.with_traceback(None)

    @sources.explaining()
    def _batch(self, group: dict[int, Any]) -> Batch:
        """Damage shows only in decoding, after the result has been laid out, so then it is made again."""
        fields: Fields = {}
        while indices := [index for index, each in group.items() if not isinstance(each, DecodeError)]:
            opened, output = (
                [group[index].renumbered(row) for row, index in enumerate(indices)],
                results.Output(self.form),
            )
            made = output.fields(self.describe(Request([each.picture for each in opened], None)))
            if not (failures := execution.run(opened, output.writes, self.reading.options, self.threads, self.skips)):
                fields = results.plain_lists(made)
                break
            group |= {indices[row]: sources.explained(error) for row, error in failures.items()}
        errors: list[tuple[int, Exception]] = [each for each in group.items() if isinstance(each[1], DecodeError)]
        return Batch(results.Features(fields), np.array(indices, np.int64), errors)
