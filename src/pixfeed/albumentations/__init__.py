"""Albumentations 2.0's names, arguments and distributions as native steps: `import pixfeed.albumentations as A`."""

from pixfeed import _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
