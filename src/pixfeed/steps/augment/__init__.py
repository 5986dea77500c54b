"""The augmentation steps, with torchvision v2's names, arguments and distributions, and timm's policies."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
