"""Datasets for detection and segmentation. Their items are (path, Target)."""

from pixfeed import _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
