"""Classifies a list of files on Ray. The answers come back to the caller, so only the inputs need shared storage."""

import contextlib
import logging
import math
import os
import re
import socket
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

from pixfeed._util.extras import require
from pixfeed._util.threads import usable_cores
from pixfeed.classify.engine import summary
from pixfeed.classify.results import Classification, Prediction
from pixfeed.engine.running import in_groups
from pixfeed.ray.guard import loopback_only
from pixfeed.ray.stages import Classify

_ray = require("ray", "ray", "running on Ray")

_LOCAL = "local"
_GPU_HARDWARE = re.compile("cuda|tensorrt|rocm|migraphx", re.IGNORECASE)
_CONNECT_SECONDS = 10
_FILES_PER_TASK = 1024  # at most; this much work is repeated when a worker dies
_TASKS_PER_WORKER = 4  # at least, so that none idles long at the end
_FEWEST_TASKS = 64  # so that a cluster that grows has work for its new nodes


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """Joins the cluster at `address`, or starts a private instance, and leaves it afterwards."""
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    # Otherwise Ray's core prints an alarming line about restarting actors, which does not apply to Ray Data's.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    try:
        if address == _LOCAL:
            with loopback_only():
                # Ray would ask Google's metadata address about any TPU that it found.
                _init(_LOCAL, num_cpus=usable_cores(), resources={"TPU": 0}, include_dashboard=False, **quiet)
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
    if match := re.fullmatch(r"\[?([^/]+?)\]?:(\d{1,5})", address):
        try:
            socket.create_connection((match[1], int(match[2])), _CONNECT_SECONDS).close()
        except (OSError, OverflowError) as error:
            raise ConnectionError(f"no Ray cluster answers at {address}: {summary(error)}") from None
    elif address != "auto":
        raise ValueError(f"the Ray address must be HOST:PORT, auto or local, got {address!r}")


class _ClassifyFiles(Classify):
    """Takes paths as bytes, since a file's name need not be UTF-8 and Arrow's strings must be."""

    def __init__(self, folder: str, model: str, **options: Any) -> None:
        super().__init__(model, column="file", **options)
        self._folder = folder

    def _results(self, column: str, values: Any) -> list[Classification]:
        return super()._results(column, [os.path.join(self._folder, os.fsdecode(value)) for value in values])


def classify_files(
    paths: Iterable[str], model: str, *, top: int, options: Mapping[str, Any], wait: float = 0
) -> Generator[Classification, None, None]:
    """One result for each path, in order. Each worker gets `threads` CPUs, and a GPU if the options call for one.

    A cluster that has no node for such a worker has `wait` seconds to add one.
    """
    data, arrow = (require(name, "ray", "running on Ray") for name in ("ray.data", "pyarrow"))
    gpu = bool(_GPU_HARDWARE.search(f"{options.get('device')} {options.get('providers')}"))
    cpus, workers = _pool(options.get("threads"), gpu)
    if not workers:
        _await_node(cpus, gpu, wait)
        cpus, workers = _pool(options.get("threads"), gpu)
    files = arrow.chunked_array(
        [arrow.array(map(os.fsencode, group), arrow.binary()) for group in in_groups(paths, _FILES_PER_TASK)]
    )
    step = min(_FILES_PER_TASK, math.ceil(len(files) / max(workers * _TASKS_PER_WORKER, _FEWEST_TASKS)))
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
        batch_size=step,
        compute=data.ActorPoolStrategy(min_size=1, initial_size=min(max(workers, 1), len(parts)), max_size=len(parts)),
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
    """The CPUs for each worker, and how many such workers the cluster holds now."""
    nodes = [node["Resources"] for node in _ray.nodes() if node["Alive"]]
    gpu_shares = [int(node.get("CPU", 0) // node["GPU"]) for node in nodes if node.get("GPU")]
    cpus = threads or (max(1, min(gpu_shares, default=1)) if gpu else 1)
    workers = sum(int(min(node.get("CPU", 0) // cpus, node.get("GPU", 0) if gpu else math.inf)) for node in nodes)
    return cpus, workers


def _await_node(cpus: int, gpu: bool, seconds: float) -> None:
    """A waiting task is what makes an autoscaler add a node. Ray itself would wait forever on a cluster with none."""
    lack = f"no node of the Ray cluster has {cpus} CPUs{' and a GPU' if gpu else ''} for a worker"
    if not seconds:
        raise ValueError(lack)
    warnings.warn(f"{lack}; waiting up to {seconds:g} s (--ray-wait) for the cluster to add one", stacklevel=2)
    try:
        _ray.get(_ray.remote(num_cpus=cpus, num_gpus=int(gpu))(lambda: None).remote(), timeout=seconds)
    except _ray.exceptions.RayError as error:
        raise ValueError(f"{lack}, and none was added; if the cluster scales up slowly, raise --ray-wait") from error
