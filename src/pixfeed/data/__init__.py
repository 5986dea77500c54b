"""Datasets, and the loader that turns them into training batches."""

from pixfeed.data.folders import ImageFolder
from pixfeed.data.images import Images
from pixfeed.data.loader import Loader
from pixfeed.data.mix import Mix
from pixfeed.data.mnist import MNIST
from pixfeed.data.parquet import Parquet
from pixfeed.data.samplers import BalancedSampler, EndlessSampler
from pixfeed.data.shards import Shards
from pixfeed.data.subsets import split
from pixfeed.data.table import Table

__all__ = [
    "MNIST",
    "BalancedSampler",
    "EndlessSampler",
    "ImageFolder",
    "Images",
    "Loader",
    "Mix",
    "Parquet",
    "Shards",
    "Table",
    "split",
]
