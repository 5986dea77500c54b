"""A processor's batches from an iterable, less the bad files."""

import copy
from collections.abc import Callable, Generator, Iterable
from typing import Any, NamedTuple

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


class Stream(NamedTuple):
    reading: sources.Reading
    describe: Callable[[Request, results.Form], Fields]
    form: results.Form
    threads: int
    skips: bool

    def batches(self, images: Iterable[Any], size: int) -> Generator[Batch, None, None]:
        is_stable = isinstance(images, STABLE_COLLECTIONS)
        opened = ((index, self._opened(index, image, is_stable)) for index, image in enumerate(as_rows(images)))
        for group in in_groups(opened, size):
            yield self._batch(dict(group))

    @sources.explaining
    def _opened(self, index: int, image: Any, is_stable: bool) -> sources.Opened | DecodeError:
        try:
            opened = sources.opened(0, unless_null(image), self.reading, name=f"images[{index}]")
            self.describe(Request([opened.picture]), self.form)  # which refuses a size that does not suit
            if is_stable or is_av_frame(opened.source):
                return opened
            return opened._replace(source=copy.deepcopy(opened.loaded()))  # an iterator may reuse its memory
        except DecodeError as error:
            if not self.skips:
                raise
            return sources.explained(error).with_traceback(None)

    @sources.explaining
    def _batch(self, group: dict[int, Any]) -> Batch:
        """Damage shows only in decoding, after the result has been laid out, so then it is made again."""
        while indices := [index for index, each in group.items() if not isinstance(each, DecodeError)]:
            opened = [group[index].renumbered(row) for row, index in enumerate(indices)]
            described = self.describe(Request([each.picture for each in opened]), self.form)
            fields, writes = results.allocated(described, self.form)
            if not (failures := execution.run(opened, writes, self.reading.options, self.threads, self.skips)):
                break
            group |= {indices[row]: sources.explained(error) for row, error in failures.items()}
        errors: list[tuple[int, Exception]] = [each for each in group.items() if isinstance(each[1], DecodeError)]
        return Batch(
            results.Features(results.plain_lists(fields) if indices else {}), np.array(indices, np.int64), errors
        )
