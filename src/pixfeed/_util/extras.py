"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def install_hint(extra: str) -> str:
    return f"install the {extra!r} extra: pip install 'pixfeed[{extra}]' (in a checkout: pip install '.[{extra}]')"


def require(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module} ({error}); {install_hint(extra)}") from error
