"""Imports of optional dependencies."""

import sys
from importlib import import_module
from typing import Any


def install_hint(extra: str) -> str:
    return f"install the {extra!r} extra: pip install 'pixfeed[{extra}]' (in a checkout: pip install '.[{extra}]')"


def imported(module: str, name: str) -> Any:
    """A class to test for, without importing it: nothing is an instance of () or of a class that is not loaded."""
    return getattr(sys.modules.get(module), name, ())


def require(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module} ({error}); {install_hint(extra)}") from error
