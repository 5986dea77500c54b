"""Datasets, and the loader that turns them into training batches."""

from pixfeed.data.folders import ImageFolder
from pixfeed.data.mnist import MNIST

__all__ = ["MNIST", "ImageFolder"]
