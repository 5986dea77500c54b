"""The augmentation steps, with torchvision v2's names, arguments and distributions, and timm's policies."""

from pixfeed import _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
