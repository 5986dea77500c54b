"""The errors that pixfeed raises for bad files, and its warning for doubtful ones."""

__all__ = ["DecodeError", "DecodeWarning", "LimitError"]


class SourceError(ValueError):
    """A fault that concerns one source, which it names."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class DecodeError(SourceError):
    """A file could not be read. `name` says which, and `cause` why.

    `index` is its place among the sources of a batch, a stream, a dataset or a processor's call; otherwise None.
    """

    __module__ = "pixfeed"  # the name that its pickles give
    index: int | None = None


class LimitError(DecodeError):
    """An image, or what it would be turned into, is past a limit. It was refused before memory was allocated."""

    __module__ = "pixfeed"


class DecodeWarning(UserWarning):
    """A file was read, but its pixels may not be what was meant. The message names the file and the cause."""

    __module__ = "pixfeed"
