"""Parquet files of images."""

from pixfeed.datasets.parquet.parquet import Parquet

__all__ = ["Parquet"]
