"""What the engine promises: no Python for each sample, each file read once, and no hang or stale frame."""

import dataclasses
import io
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image, ImageSequence

import pixfeed as pf
from pixfeed._util.threads import MAX_THREADS, _cgroup_quota
from tests.support import encode, run_python, textured

PLAIN = pf.Pipeline([pf.Resize((12, 16)), pf.Normalize()])
ODD_ORDER = [pf.RandomFlip(), pf.Pad(4, mode="reflect"), pf.RandomCrop(24), pf.Normalize(), pf.Resize(9), pf.Flip()]
FRAMES = [textured(20, 30, seed=seed) for seed in range(5)]


def python_calls(work):
    calls = []
    threading.setprofile(lambda frame, event, _: calls.append(1) if event == "call" else None)
    sys.setprofile(threading.getprofile())
    try:
        work()
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    return len(calls)


def folder_of(root, count, container="JPEG", **options):
    (root / "class").mkdir(parents=True)
    data = encode(textured(100, 120), container, **options)
    for index in range(count):
        (root / "class" / f"{index}.jpg").write_bytes(data)
    return pf.ImageFolder(root), len(data)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "arrays", "cached"])
@pytest.mark.parametrize("options", [{}, {"output_channels": "L", "like": "tensorflow", "dtype": "float16"}], ids=str)
def test_no_python_runs_for_each_sample(tmp_path, kind, options):
    dataset = (
        [(FRAMES[0][:, :, 0], 1)] * 1000
        if kind == "arrays"
        else folder_of(tmp_path, 1000, "PNG" if kind == "PNG" else "JPEG")[0]
    )
    pipe = pf.Pipeline(ODD_ORDER, **options)
    loader = pf.Loader(dataset, pipe, batch_size=1000, threads=2, cache_bytes=10**8 if kind == "cached" else 0)
    list(loader)
    assert python_calls(lambda: list(loader)) < 500
    sources = [source for source, _ in dataset]
    assert python_calls(lambda: pipe.batch(sources, threads=2)) < 500


@pytest.mark.parametrize(
    ("container", "options"), [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("BMP", {})]
)
def test_each_file_is_read_once(tmp_path, container, options):
    dataset, size = folder_of(tmp_path, 50, container, **options)
    loader = pf.Loader(dataset, PLAIN, batch_size=10)
    list(loader)
    before = psutil.Process().io_counters().read_chars
    list(loader)
    assert 50 * size <= psutil.Process().io_counters().read_chars - before < 51 * size


def test_a_pipe_is_read_only_once(tmp_path):
    os.mkfifo(path := tmp_path / os.fsdecode(b"caf\xe9.png"))
    threading.Thread(target=Path.write_bytes, args=(path, encode(FRAMES[0])), daemon=True).start()
    np.testing.assert_array_equal(PLAIN.batch([path, FRAMES[0]])[0], PLAIN(FRAMES[0]))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (encode(FRAMES[0], "JPEG")[:-40], {}, "cut short"),
        (encode(FRAMES[0], "JPEG"), {"max_pixels": 500}, "max_pixels"),
        (FRAMES[0], {"max_pixels": 500}, "max_pixels"),
        (encode(FRAMES[0], "JPEG"), {"containers": ["PNG"]}, "containers"),
        ("missing.jpg", {}, "No such file"),
        (".", {}, "directory"),
        ("a\0.jpg", {}, "null"),
    ],
    ids=range(7),
)
def test_faults_and_limits_are_errors(source, options, message):
    with pytest.raises(pf.DecodeError, match=message):
        list(pf.Loader([(source, 0)], PLAIN.replace(**options), batch_size=1))


def reused_array():
    buffer = np.empty_like(FRAMES[0])
    for frame in FRAMES:
        buffer[...] = frame
        yield buffer


def reused_bytes():
    buffer = bytearray()
    for frame in FRAMES:
        buffer[:] = encode(frame)
        yield buffer


def reused_hub_image():
    return ({"bytes": buffer, "path": None} for buffer in reused_bytes())


def reused_picture():
    file = io.BytesIO()
    first, *rest = map(Image.fromarray, FRAMES)
    first.save(file, "TIFF", save_all=True, append_images=rest)
    return ImageSequence.Iterator(Image.open(file))


@pytest.mark.parametrize("frames", [reused_array, reused_bytes, reused_hub_image, reused_picture])
def test_what_an_iterator_yields_is_taken_as_it_is_then(frames):
    expected = PLAIN.batch(FRAMES)
    np.testing.assert_array_equal(PLAIN.batch(frames()), expected)
    np.testing.assert_array_equal(
        np.concatenate([each.images for each in PLAIN.stream(frames(), batch_size=2)]), expected
    )
    np.testing.assert_array_equal(list(PLAIN.map(frames())), expected)


@pytest.mark.parametrize("size", [(20, 30), (300, 400)])
@pytest.mark.parametrize("pad_to_multiple", [None, 4])
def test_a_dataset_on_one_thread_may_reuse_its_buffer(size, pad_to_multiple):
    frames, buffer = [textured(*size, seed=seed) for seed in range(4)], np.empty((*size, 3), np.uint8)

    class Reusing(list):
        def __getitem__(self, index):
            buffer[...] = frames[index]
            return buffer, index

    ((images, _),) = pf.Loader(Reusing(frames), PLAIN, batch_size=4, threads=1, pad_to_multiple=pad_to_multiple)
    np.testing.assert_array_equal(images, PLAIN.batch(frames))


@pytest.mark.parametrize(
    ("steps", "source", "message"),
    [
        ([pf.Normalize()], np.zeros((9, 9, 3), np.float32), "scale must be stated"),
        ([pf.Pad(1, fill=300)], FRAMES[0], "fill must be a value that uint8 holds"),
        ([pf.Apply(lambda image, rng: image)], np.zeros((9, 9, 3), np.uint16), "Apply works on uint8"),
        ([pf.Apply(lambda image, rng: 10.0**400)], FRAMES[0], "out of range"),
    ],
)
def test_skipping_never_hides_a_mistake(steps, source, message):
    pipe = pf.Pipeline(steps)
    for run in (
        lambda: pipe.batch([source], on_error="skip"),
        lambda: list(pipe.stream([source], batch_size=1, on_error="skip")),
        lambda: list(pf.Loader([(source, 0)], pipe, batch_size=1, on_error="skip")),
    ):
        with pytest.raises((ValueError, OverflowError), match=message) as caught:
            run()
        assert not isinstance(caught.value, pf.DecodeError)


def test_an_image_that_is_too_small_for_its_crop_is_skipped():
    (batch,) = pf.Pipeline([pf.RandomCrop(16)]).stream([textured(9, 9), FRAMES[0]], batch_size=2, on_error="skip")
    assert batch.indices.tolist() == [1]
    assert "larger than the image" in str(batch.errors[0][1])


def test_a_source_of_the_wrong_kind_is_named():
    for run in PLAIN, lambda source: PLAIN.batch([source], on_error="skip"):
        with pytest.raises(TypeError, match="got ellipsis"):
            run(...)


def test_a_source_that_is_not_in_the_stated_layout_is_shown_as_it_was_given():
    with pytest.raises(ValueError, match=r"source_layout='CHW', source must be .* shape \(20, 30, 3\)"):
        PLAIN(FRAMES[0], source_layout="CHW")


def test_an_error_that_takes_no_note_still_reaches_the_caller():
    @dataclasses.dataclass(frozen=True)
    class FrozenError(Exception):
        code: int

    def fail(image, rng):
        raise FrozenError(3)

    with pytest.raises(FrozenError):
        pf.Pipeline([pf.Apply(fail)]).batch(FRAMES, threads=2)


def test_a_source_whose_name_fails_does_not_hang_its_stream():
    class Nameless(io.BytesIO):
        name = property(lambda self: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        next(PLAIN.stream([Nameless()], batch_size=1))


@pytest.mark.parametrize("pad_to_multiple", [None, 10])
def test_a_damaged_file_of_another_size_is_filled_on_the_way_to_out(pad_to_multiple):
    pipe, sources = pf.Pipeline([], layout="HWC"), [encode(textured(64, 64), "JPEG")[:-40], *FRAMES]
    options = {"on_error": "fill", "threads": 1, "pad_to_multiple": pad_to_multiple}
    batch = pipe.batch(sources, out=(out := np.ones((6, 20, 30, 3), np.uint8)), **options)
    assert "cut short" in str(batch.errors[0][1])
    np.testing.assert_array_equal(out, [np.zeros_like(FRAMES[0]), *FRAMES])
    with pytest.raises(ValueError, match=r"out must have shape \(5, 20, 30, 3\)"):
        pipe.batch(FRAMES, out=np.empty((5, 30, 20, 3), np.uint8), **options)


def test_a_padded_batch_with_no_rows_has_the_others_size():
    empty, full = PLAIN.stream([b"damaged", FRAMES[0]], batch_size=1, on_error="skip", pad_to_multiple=32)
    assert (empty.images.shape, full.images.shape) == ((0, 3, 32, 32), (1, 3, 32, 32))
    assert PLAIN.batch([], pad_to_multiple=32).shape == (0, 3, 32, 32)


def test_crops_may_be_written_over_their_source():
    image, pipe = textured(32, 8).copy(), pf.Pipeline([pf.Flip()], layout="HWC")
    expected = image.reshape(4, 8, 8, 3)[::-1, :, ::-1].copy()
    boxes = [(0, top, 8, top + 8) for top in (24, 16, 8, 0)]
    np.testing.assert_array_equal(pipe.crops(image, boxes, out=image.reshape(4, 8, 8, 3), threads=1), expected)


def test_a_daemon_thread_that_is_inside_the_engine_does_not_crash_the_exit():
    code = """
import threading, time, pixfeed as pf
inside = threading.Event()
class Slow:
    def __fspath__(self):
        inside.set()
        while True:
            time.sleep(0.001)
class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
time.lingering = Lingering()
threading.Thread(target=pf.Pipeline([]).batch, args=([Slow()],), daemon=True).start()
inside.wait()
"""
    result = run_python(code)
    assert (result.returncode, result.stderr) == (0, "")


def test_abandoned_iterators_in_cycles_do_not_deadlock():
    code = """
import gc, threading, time, numpy as np, pixfeed as pf
lock = threading.Lock()
class Locking(list):
    def __getitem__(self, index):
        with lock:
            return [np.zeros((8, 8, 3), np.uint8), [[] for _ in range(20)]]
loader = pf.Loader(Locking(range(64)), pf.Pipeline([pf.RandomCrop(4)]), batch_size=4, threads=3)
gc.set_threshold(50, 2, 2)
for _ in range(300):
    cycle = [iter(loader)]
    cycle.append(cycle)
    next(cycle[0])
del cycle
while threading.active_count() > 1:
    gc.collect()  # which does nothing while a worker is in a collection of its own
    time.sleep(0.01)
"""
    result = run_python(code)
    assert (result.returncode, result.stderr) == (0, "")


BLOCKED = """
import signal, sys, threading, numpy as np, pixfeed as pf
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
class Blocking(list):
    def __getitem__(self, index):
        if index == 2 and sys.argv[1] == "item":
            threading.Event().wait()
        return sys.argv[1] if index == 2 else np.zeros((8, 8, 3), np.uint8), 0
for _ in pf.Loader(Blocking(range(8)), pf.Pipeline([]), batch_size=2, threads=2):
    print(flush=True)
    if sys.argv[2] == "break":
        break
"""


@pytest.mark.parametrize("blocked", ["item", "pipe"])
@pytest.mark.parametrize(("ending", "code"), [("break", 0), ("SIGINT", -signal.SIGINT), ("SIGTERM", 3)])
def test_a_blocked_sample_does_not_keep_the_process_alive(tmp_path, blocked, ending, code):
    os.mkfifo(tmp_path / "pipe")
    command = [sys.executable, "-c", BLOCKED, blocked, ending]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdout.readline()
            if ending != "break":
                time.sleep(0.2)
                process.send_signal(getattr(signal, ending))
            assert process.wait(timeout=30) == code
        finally:
            process.kill()


def test_an_iterator_from_before_a_fork_says_so():
    code = """
import os, numpy as np, pixfeed as pf
batches = pf.Pipeline([]).stream([np.zeros((8, 8, 3), np.uint8)] * 99, batch_size=2)
next(batches)
if os.fork() == 0:
    next(batches)
os.wait()
print(len(list(batches)))
"""
    result = run_python(code)
    assert "started before a fork" in result.stderr
    assert result.stdout == "49\n"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"cpu.max": "max 100000", "a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "50000 100000", "other/cpu.max": "1 100000"}, 1),
        ("0::/not/mounted", {"cpu.max": "400000 100000"}, 4),
        ("5:cpu,cpuacct:/job\n0::/", {"cpu/job/cpu.cfs_quota_us": "200000", "cpu/job/cpu.cfs_period_us": "100000"}, 2),
        ("5:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, MAX_THREADS),
    ],
)
def test_the_thread_count_follows_the_processs_own_cgroup(tmp_path, membership, files, cores):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _cgroup_quota(tmp_path / "membership", tmp_path) == cores


def test_other_threads_read_later_batches_while_one_reads_its_own():
    both = threading.Barrier(2, timeout=20)

    class Rows(pf.Dataset):
        def __len__(self):
            return 16

        def __getitem__(self, index):
            return np.zeros((4, 4, 3), np.uint8), index

        def __getitems__(self, indices):
            both.wait()
            return [self[index] for index in indices]

    batches = pf.Loader(Rows(), pf.Pipeline([]), batch_size=8, threads=2)
    assert [label for _, labels in batches for label in labels] == list(range(16))
