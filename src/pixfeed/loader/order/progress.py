"""Where a loader is in its epochs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from pixfeed._util.pickling import part

_EPOCHS_PER_CYCLE = 1_000_003  # a prime, so that a fixed order with repeats moves on with each cycle


@part
class Place(NamedTuple):
    """The next batch."""

    epoch: int = 0
    cycle: int = 0  # Lightning passes over a loader several times in an epoch if another beside it is longer
    position: int = 0
    sampler_head: str = ""
    details: dict[str, Any] | None = None  # see EpochSequence.details. None if there is nothing to compare
    is_version_1: bool = False  # it is from such a state, and its epoch ends by the rules that it began with

    @property
    def number(self) -> int:
        """What stands for the epoch in the pass's random keys."""
        return self.epoch + self.cycle * _EPOCHS_PER_CYCLE


@part
@dataclass
class Progress:
    """One pass, before, while and after it runs."""

    place: Place
    is_loaded: bool = False  # from a state
    has_started: bool = False
    has_ended: bool = False
    batches_read: int = 0
    previous_place: Place | None = None  # before the batch that was read last
    is_set_by_lightning: bool = False
    is_set_again: bool = False  # Lightning named this epoch after the pass had started

    def saved_place(self, *, reads_ahead: bool) -> Place:
        """With `reads_ahead`, the batch that was read last has not been trained on."""
        if self.has_ended:
            return Place(self.place.epoch + 1)
        return self.previous_place if reads_ahead and self.previous_place else self.place

    def of_next_pass(self) -> "Progress":
        epoch = self.place.epoch
        if not self.has_started:
            return self
        if self.is_set_again:
            return Progress(Place(epoch), is_set_by_lightning=True)
        if self.has_ended and self.is_set_by_lightning:
            return Progress(Place(epoch, self.place.cycle + 1), is_set_by_lightning=True)
        return Progress(Place(epoch + 1))

    def takes_over(self, running: "Progress") -> bool:
        """Moves to the place of a pass that Lightning began, on resuming, before it named this other epoch."""
        if self.has_started or not self.is_set_by_lightning or running.is_set_by_lightning:
            return False
        details = running.place.details if "stream_state" in (running.place.details or ()) else None
        self.place = Place(self.place.epoch, position=running.place.position, details=details)
        return True

    def at_epoch(self, epoch: int) -> "Progress":
        """A place that has been loaded but not read from is kept, if it is in that epoch."""
        return self if epoch == self.place.epoch and not self.has_started else Progress(Place(epoch))
