"""A dataset listed in a table."""

from pixfeed.datasets.table.table import Table

__all__ = ["Table"]
