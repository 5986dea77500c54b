"""Keeps the Ray nodes that this process starts from contacting other hosts. The only use of Ray's internals.

With the dashboard and usage reports both off, Ray still starts the dashboard's process, which then asks the clouds'
metadata addresses where it is running. No setting prevents that, and a job has no use for the process.
"""

import contextlib
import os
from collections.abc import Iterator
from importlib import import_module
from unittest import mock

from pixfeed._util.extras import install_hint, require

_ray = require("ray", "ray", "running on Ray")


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Start a head node inside this block. If Ray has changed so that the guard cannot hold, nothing is started."""
    try:
        constants, services, node = (
            import_module(f"ray._private.{name}") for name in ("ray_constants", "services", "node")
        )
        # Replacing the function has an effect only while the node looks it up in its module on each call.
        looked_up = {"services", "start_api_server"} <= set(node.Node.start_api_server.__code__.co_names)
        fits = looked_up and hasattr(services, "start_api_server") and hasattr(constants, "ENABLE_RAY_CLUSTER")
    except (ImportError, AttributeError):
        fits = False
    if not fits:
        raise _misfit()
    # Despite its name, the second variable makes Ray listen on loopback only, on every system.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    vars(constants)["ENABLE_RAY_CLUSTER"] = False
    with mock.patch.object(services, "start_api_server", return_value=("", None)) as start:
        yield
    if not start.called:
        raise _misfit()


def _misfit() -> ImportError:
    return ImportError(
        f"pixfeed cannot keep Ray {_ray.__version__} from asking the clouds' metadata addresses where it runs. "
        f"Start Ray yourself and give its address, or, for a version that was checked, {install_hint('ray')}"
    )
