"""Datasets, and the loader that turns them into training batches."""

from pixfeed.data.folders import ImageFolder
from pixfeed.data.loader import Loader
from pixfeed.data.mnist import MNIST
from pixfeed.data.samplers import EndlessSampler

__all__ = ["MNIST", "EndlessSampler", "ImageFolder", "Loader"]
