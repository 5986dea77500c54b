"""When so many files have failed that skipping them would hide a broken dataset."""

from pixfeed.errors import DecodeError

MOST_FAILURES = 100
_TOLERATED_FAILURES = 7


class FailureCount:
    """One pass's failures. They are too many when they are most of what was tried, and more than bad luck."""

    def __init__(self, dataset_length: int, pass_length: int | None) -> None:
        self._tried = self._failed = 0
        self._failed_indices: set[int] = set()
        self._dataset_length = dataset_length
        self._last: DecodeError | None = None
        # Half of one rank's few files says little about the dataset, and giving up would strand the other ranks.
        most_of_pass = MOST_FAILURES if pass_length is None else max(pass_length // 2, _TOLERATED_FAILURES) + 1
        self._enough = min(MOST_FAILURES, most_of_pass)

    def add(self, succeeded: int, failures: list[tuple[int, DecodeError]]) -> None:
        """Count a batch, and raise if it is time to give up."""
        self._tried += succeeded + len(failures)
        self._failed += len(failures)
        self._failed_indices.update(index for index, _ in failures)
        most_of_dataset = 2 * len(self._failed_indices) > self._dataset_length > 0  # a stream's is 0
        self._last = failures[-1][1] if failures else self._last
        if failures and (most_of_dataset or (self._failed >= self._enough and 2 * self._failed > self._tried)):
            raise giving_up(failures[-1][1], self._failed, self._tried)

    def end_stream(self) -> None:
        """A whole stream has been read, so its length is known at last."""
        if self._last and 2 * self._failed > self._tried:
            raise giving_up(self._last, self._failed, self._tried)


def giving_up(last: DecodeError, failed: int, tried: int) -> DecodeError:
    return DecodeError(last.name, f"{last.cause}; giving up, because most files fail ({failed} of {tried} tried)")
