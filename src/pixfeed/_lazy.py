"""Import a package's names on first use, from the list in its ``__init__.pyi``.

lazy-loader does the same, but its dependencies would take the base install to its limit of 150 MB.
"""

import os
import re
import sys
from collections.abc import Callable
from importlib import import_module


def attach_stub(package: str, init_file: str) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """The package's ``__getattr__``, ``__dir__`` and ``__all__``."""
    with open(os.path.join(os.path.dirname(init_file), "__init__.pyi"), encoding="utf-8") as stub:
        lines = re.findall(r"^from \.(\S*) import (\([^)]*|.*)", stub.read(), re.MULTILINE)  # ast takes milliseconds
    homes = {name: home for home, names in lines for name in re.findall(r"\w+", names) if name != "as"}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f".{homes[name] or name}", package)
        value = getattr(module, name) if homes[name] else module
        setattr(sys.modules[package], name, value)
        return value

    return load, lambda: sorted(homes), sorted(homes)
