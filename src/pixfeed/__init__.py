"""Image files to the tensors a model expects: the same values, several times faster, without a framework."""

from pixfeed import _lazy
from pixfeed import _old_modules as _old_modules

__version__ = "0.3.0"

# Each name is imported on first use, so that a program pays only for the parts it needs.
__getattr__, __dir__, _names = _lazy.attach_stub(__name__, __file__)
# A star import must not hide the libraries of these names.
__all__ = [name for name in _names if name not in ("albumentations", "transformers")]
