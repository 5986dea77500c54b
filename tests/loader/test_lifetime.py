"""The loader's threads and memory end when they should."""

import gc
import itertools
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

import pixfeed as pf
from pixfeed import _core
from tests.loader.support import damage, worker_threads
from tests.support import run_python, textured

ENDLESS = """
import numpy as np, pixfeed as pf
pipe = pf.Pipeline([pf.RandomResizedCrop(64), pf.Normalize()])
dataset = [(np.zeros((400, 400, 3), np.uint8), 0)]
loader = pf.Loader(dataset, pipe, batch_size=64, threads=3, sampler=pf.EndlessSampler(1))
"""


@pytest.fixture(autouse=True)
def no_collector():
    """Threads and batches must go at once, not when the garbage collector next runs."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_break_and_the_end_of_a_pass_end_the_threads(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=4, threads=3)
    assert not worker_threads()
    for _ in loader:
        assert len(worker_threads()) == 3
        break
    assert not worker_threads()
    list(loader)
    assert not worker_threads()


def test_an_exception_ends_the_threads_while_it_is_still_held(photos, plain):
    def train():
        for _ in pf.Loader(photos, plain, batch_size=4):
            raise KeyError

    with pytest.raises(KeyError) as in_the_loop:
        train()
    damage(photos, 1)
    with pytest.raises(pf.DecodeError) as in_the_loader:
        train()
    assert in_the_loop.tb
    assert in_the_loader.tb
    assert not worker_threads()


def test_prefetch_is_bounded(plain):
    read = []

    class Counting(list):
        def __getitem__(self, index):
            read.append(index)
            return image, index

    image = textured(20, 20)
    batches = iter(pf.Loader(Counting(range(1000)), plain, batch_size=4, threads=2))
    next(batches)
    time.sleep(0.2)
    assert 4 < len(read) <= 16


def test_ctrl_c_ends_the_process():
    code = ENDLESS + "for step, _ in enumerate(loader):\n    if step == 1: print(flush=True)"
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + code
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert errors.rstrip().endswith(b"KeyboardInterrupt")


def test_the_interpreter_exits_cleanly_in_the_middle_of_a_pass():
    result = run_python(ENDLESS + "batches = iter(loader); next(batches)", timeout=30)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_forked_process_can_start_its_own_pass():
    fork = """
import os
batches = iter(loader); next(batches)
if (child := os.fork()) == 0:
    os._exit(len(next(iter(loader))[1]))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert run_python(ENDLESS + fork, timeout=30).stdout == "64\n"


@pytest.mark.parametrize(
    "options", [{}, {"cache_bytes": 50_000}, {"shard": "pad", "rank": 0, "world_size": 2}], ids=str
)
def test_memory_is_flat_over_ten_epochs(photos, options):
    damage(photos, 2, 3)
    pipe = pf.Pipeline([pf.RandomResizedCrop(64), pf.Normalize()])
    loader = pf.Loader(photos, pipe, batch_size=4, on_error="skip", **options)
    in_use = []
    tracemalloc.start()
    for epoch in range(12):
        for _ in itertools.islice(loader, 2 if epoch in (4, 6) else None):
            pass
        gc.collect()  # which also empties Python's free lists
        in_use.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert in_use[-1] - in_use[1] < 64 * 64 * 3 * 4  # one image


def test_a_freed_batch_serves_a_smaller_one_and_keeps_its_own_size():
    empty, size = _core.Recycler(2), 2**23
    address = empty((size,), np.uint8).ctypes.data
    tiny, smaller, other = (empty((length,), np.uint8) for length in (size // 4, size * 3 // 4, size * 3 // 4))
    assert [each.ctypes.data == address for each in (tiny, smaller, other)] == [False, True, False]
    del smaller
    assert empty((size,), np.uint8).ctypes.data == address
