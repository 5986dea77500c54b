"""An epoch's sequence of entries, read from some position on.

A sample is a row of (index in the dataset, index of its random draws). The two differ only where a sample comes again
within an epoch, and must not repeat its crop.
"""

from typing import Any

from pixfeed._util.checks import Array
from pixfeed.datasets.base import Dataset
from pixfeed.loader.order.progress import Place

Entries = Array | list[Array]  # samples, or batches of them


class EpochSequence:
    start: Entries  # its first entries, wherever reading began. They replace batches that fail whole
    head_digest = ""
    stream_items: Dataset | None = None  # of a stream: those that have been taken and not released

    def take(self, count: int) -> Entries:
        """Up to `count` more entries."""
        raise NotImplementedError

    def details(self) -> dict[str, Any]:
        """What a state needs, besides the position, to go on after the entries taken so far."""
        return {}

    def padding(self, last_round: Entries) -> Entries:
        """What to repeat, so that every rank has a batch in the last round."""
        return self.start

    def release(self, samples: Array) -> None:
        """These are needed no more."""


def as_samples(indices: Array) -> Array:
    return indices[:, None].repeat(2, axis=1)


def order_changed(what: str, place: Place, remedy: str) -> ValueError:
    return ValueError(
        f"{what} in the loaded state, so the rest of epoch {place.epoch} would repeat or miss samples; {remedy}, or "
        f"go on with the next epoch by set_epoch({place.epoch + 1})"
    )
