"""MNIST and Fashion-MNIST: finding, downloading and reading their files."""

from pixfeed.datasets.mnist.mnist import MNIST

__all__ = ["MNIST"]
