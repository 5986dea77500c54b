"""Classifies a list of files on Ray. The answers come back to the caller, so only the inputs need shared storage."""

import contextlib
import logging
import math
import os
import re
import socket
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any
from unittest import mock

from pixfeed._extras import require
from pixfeed._threads import usable_cores
from pixfeed.models.engine import summary
from pixfeed.models.results import Classification, Prediction
from pixfeed.pipeline.batching import in_groups
from pixfeed.ray.stages import Classify

_ray = require("ray", "ray", "running on Ray")

_LOCAL = "local"
_GPU_HARDWARE = re.compile("cuda|tensorrt|rocm|migraphx", re.IGNORECASE)
_CONNECT_SECONDS = 10
_FILES_PER_TASK = 1024  # at most; this much work is repeated when a worker dies
_TASKS_PER_WORKER = 4  # at least, so that none idles long at the end


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """Joins the cluster at `address`, or starts a private instance, and leaves it afterwards."""
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    # Otherwise Ray's core prints an alarming line about restarting actors, which does not apply to Ray Data's.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    try:
        if address == _LOCAL:
            _start_private_instance(quiet)
        else:
            _check_reachable(address)
            _init(address, **quiet)
        yield
    finally:
        _ray.shutdown()


def _init(address: str, **options: Any) -> None:
    try:
        _ray.init(address, **options)
    except Exception as error:  # Ray raises a bare Exception when a node is slow to start
        raise ConnectionError(f"Ray ({address}) did not start: {summary(error)}") from error


def _check_reachable(address: str) -> None:
    """Ray itself keeps trying for minutes."""
    if match := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d{1,5})", address):
        try:
            socket.create_connection((match[1], int(match[2])), _CONNECT_SECONDS).close()
        except OSError as error:
            raise ConnectionError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None
    elif address != "auto" and "://" not in address:
        raise ValueError(f"the Ray address must be HOST:PORT, ray://HOST:PORT, auto or local, got {address!r}")


def _start_private_instance(options: Mapping[str, Any]) -> None:
    """Bound to loopback, and contacting no other host."""
    # Despite its name, the second variable makes Ray listen on loopback only, on every system.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    _ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
    # With the dashboard and usage reports both off, Ray still starts the dashboard's process, which then asks the
    # clouds' metadata addresses where it is running. No setting prevents that, and the job has no use for the process.
    with mock.patch("ray._private.services.start_api_server", return_value=("", None)):
        _init(_LOCAL, num_cpus=usable_cores(), include_dashboard=False, **options)


class _ClassifyFiles(Classify):
    """Takes paths as bytes, since a file's name need not be UTF-8 and Arrow's strings must be."""

    def __init__(self, folder: str, model: str, **options: Any) -> None:
        super().__init__(model, column="file", **options)
        self._folder = folder

    def _results(self, column: str, values: Any) -> list[Classification]:
        return super()._results(column, [os.path.join(self._folder, os.fsdecode(value)) for value in values])


def classify_files(
    paths: Iterable[str], model: str, *, top: int, options: Mapping[str, Any]
) -> Generator[Classification, None, None]:
    """One result for each path, in order. Each worker gets `threads` CPUs, and a GPU if the options call for one."""
    data, arrow = (require(name, "ray", "running on Ray") for name in ("ray.data", "pyarrow"))
    gpu = bool(_GPU_HARDWARE.search(f"{options.get('device')} {options.get('providers')}"))
    cpus, workers = _pool(options.get("threads"), gpu)
    files = arrow.chunked_array(
        [arrow.array(map(os.fsencode, group), arrow.binary()) for group in in_groups(paths, _FILES_PER_TASK)]
    )
    step = min(_FILES_PER_TASK, math.ceil(len(files) / (workers * _TASKS_PER_WORKER)))
    parts = [files[start : start + step].combine_chunks() for start in range(0, len(files), step)]

    context = data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    model = os.path.abspath(model) if os.path.exists(model) else model
    answers = data.from_arrow([arrow.table({"file": part, "name": part}) for part in parts]).map_batches(
        _ClassifyFiles,
        fn_constructor_args=(os.getcwd(), model),
        fn_constructor_kwargs={"top": top, **options},
        batch_size=None,
        compute=data.ActorPoolStrategy(min_size=1, initial_size=min(workers, len(parts)), max_size=workers),
        num_cpus=cpus,
        num_gpus=int(gpu),
    )
    try:
        for table in answers.iter_batches(batch_size=None, batch_format="pyarrow"):
            for row in table.to_pylist():
                predictions = [Prediction(**each) for each in row["predictions"]]
                error = None if row["error"] is None else ValueError(row["error"])
                yield Classification(os.fsdecode(row["name"]), predictions, error=error)
    except _ray.exceptions.RayError as error:
        last_line = str(error).strip().rpartition("\n")[2]
        raise ChildProcessError(f"the job failed on Ray: {last_line or summary(error)}") from error


def _pool(threads: int | None, gpu: bool) -> tuple[int, int]:
    """The CPUs for each worker, and how many such workers the cluster holds. Ray would wait forever for none."""
    nodes = [node["Resources"] for node in _ray.nodes() if node["Alive"]]
    gpu_shares = [int(node.get("CPU", 0) // node["GPU"]) for node in nodes if node.get("GPU")]
    cpus = threads or (max(1, min(gpu_shares, default=1)) if gpu else 1)
    workers = sum(int(min(node.get("CPU", 0) // cpus, node.get("GPU", 0) if gpu else math.inf)) for node in nodes)
    if not workers:
        raise ValueError(f"no node of the Ray cluster has {cpus} CPUs{' and a GPU' if gpu else ''} for a worker")
    return cpus, workers
