"""Where a loader is in its epochs."""

from dataclasses import dataclass


@dataclass
class Progress:
    epoch: int = 0
    position: int = 0
    sampler_head: str = ""
    started: bool = False  # an iterator has begun to read this epoch, so the next one moves on
    is_loaded: bool = False  # from a state
    batches_read: int = 0
    last_position: int = 0  # before the batch that was read last
    trainer_reads_ahead: bool = False  # so the batch that was read last has not been trained on
    is_asked_again: bool = False  # a trainer has chosen this epoch for the next pass too

    @property
    def saved_position(self) -> int:
        return self.last_position if self.trainer_reads_ahead else self.position

    def of_next_pass(self) -> "Progress":
        if not self.started:
            return self
        return Progress(self.epoch if self.is_asked_again else self.epoch + 1)

    def at_epoch(self, epoch: int) -> "Progress":
        """A place that has been loaded but not read from is kept, if it is in that epoch."""
        return self if epoch == self.epoch and not self.started else Progress(epoch)
