"""Rough treatment of the whole product: threads, forks, signals, full disks, closed pipes and odd arrays."""

import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import pixfeed as pf
from tests.classify.builders import colour_model
from tests.support import encode, run_cli, run_python, textured

IMAGENET = pf.Pipeline.preset("imagenet")
COMMAND = [sys.executable, "-m", "pixfeed"]


@pytest.fixture
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photo.jpg").write_bytes(encode(textured(600, 800), "JPEG"))
    return "photo.jpg"


def test_one_pipeline_from_32_threads():
    pipes = [IMAGENET, pf.Pipeline([pf.RandomResizedCrop(64), pf.RandomFlip()])]
    sources = [encode(textured(100 + 7 * i, 230 - 5 * i), ["JPEG", "PNG"][i % 4 == 0]) for i in range(16)]
    jobs = [(pipes[i % 2], sources[i % 16], i) for i in range(480)]
    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(lambda job: job[0](job[1], seed=job[2]).tobytes(), jobs))
    assert results == [pipe(source, seed=seed).tobytes() for pipe, source, seed in jobs]


def test_fork_during_a_batch(photo):
    code = """
import os, signal, threading, warnings, numpy as np, pixfeed as pf
warnings.simplefilter("ignore")
pipe, noisy = pf.Pipeline.preset("imagenet"), pf.Pipeline([pf.RandomResizedCrop(8)])
pf.write("photo.png", pf.read("photo.jpg")[:99])
files, busy = ["photo.jpg", "photo.png"] * 4, True
expected = pipe.batch(files)
stream = pipe.stream(files * 99, batch_size=2)
next(stream)
def work():
    while busy:
        pipe.batch(files, threads=4)
thread = threading.Thread(target=work, daemon=True)
thread.start()
for _ in range(12):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        try:
            next(stream)
        except RuntimeError as error:
            print(hash(noisy.batch(files).tobytes()), flush=True)
            os._exit(0 if "fork" in str(error) and np.array_equal(pipe.batch(files, threads=3), expected) else 1)
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
busy = False
thread.join()
"""
    result = run_python(code)
    assert result.returncode == 0, result.stderr
    assert len(set(result.stdout.split())) == 12  # each child draws fresh entropy


@pytest.mark.frameworks
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_inside_dataloader_workers(photo, start):
    from torch.utils.data import DataLoader

    expected = IMAGENET.batch([photo] * 2)
    loader = DataLoader(
        [photo] * 8, batch_size=2, collate_fn=IMAGENET.batch, num_workers=2, multiprocessing_context=start
    )
    assert [np.array_equal(batch, expected) for batch in loader] == [True] * 4


def interrupted(command, ready, number=signal.SIGINT):
    """Signal the process once `ready(process)` holds. It has far more work than it could finish in the timeout."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    ) as process:
        try:
            while not ready(process):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            process.send_signal(number)
            return process.communicate(timeout=30)[1], process.returncode
        finally:
            process.kill()


def test_ctrl_c_stops_a_batch(photo):
    code = """
import pixfeed as pf
def announce(image, rng):
    open("started", "w").close()
    return image
pf.Pipeline([pf.Resize((2, 2)), pf.Apply(announce)]).batch(["photo.jpg"] * 500_000, threads=2)
"""
    errors, _ = interrupted([sys.executable, "-c", code], lambda _: os.path.exists("started"))
    assert errors.rstrip().endswith("KeyboardInterrupt")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_prepare_leaves_the_earlier_output(photo, tmp_path, number):
    (tmp_path / "list.txt").write_text("photo.jpg\n" * 500_000)
    (tmp_path / "out.npy").write_text("earlier work")
    command = [*COMMAND, "prepare", "--list", "list.txt", "--size", "8", "-o", "out.npy"]
    errors, status = interrupted(command, lambda _: any(p.stat().st_size for p in tmp_path.glob(".*.part")), number)
    assert (status, "Traceback" in errors) == (128 + number, False)
    assert sorted(os.listdir()) == ["list.txt", "out.npy", "photo.jpg"]
    assert (tmp_path / "out.npy").read_text() == "earlier work"


@pytest.mark.parametrize(
    "arguments", ["info pipe.jpg", "show pipe.jpg", "diagnose pipe.jpg tensor.npy", "classify --list pipe.jpg"]
)
def test_ctrl_c_stops_a_command_that_is_waiting(photo, arguments):
    os.mkfifo("pipe.jpg")
    np.save("tensor.npy", IMAGENET(photo))
    writers = []

    def reading(_):
        try:
            writers.append(os.open("pipe.jpg", os.O_WRONLY | os.O_NONBLOCK))
        except OSError:
            return False
        time.sleep(0.2)
        return True

    errors, status = interrupted([*COMMAND, *arguments.split()], reading)
    os.close(writers[0])
    assert (status, errors) == (130, "pixfeed: interrupted\n")


@pytest.mark.parametrize(
    "arguments", ["check . --json", "classify . --model model.onnx --preset imagenet --format csv"]
)
def test_ctrl_c_stops_a_command_that_is_working(photo, tmp_path, arguments):
    colour_model(tmp_path / "model.onnx")
    pf.write("slow.png", np.zeros((3000, 3000, 3), np.uint8))
    for number in range(5000):
        os.link("slow.png", f"{number}.png")
    errors, status = interrupted([*COMMAND, *arguments.split()], lambda p: psutil.Process(p.pid).cpu_times().user > 1.5)
    assert (status, errors) == (130, "pixfeed: interrupted\n")


def test_a_full_disk_leaves_the_earlier_output(photo, tmp_path):
    (tmp_path / "out.npy").write_text("earlier work")
    arguments = "prepare", *[photo] * 40, "--preset", "imagenet", "-o", "out.npy"
    result = run_cli(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21)))
    assert (result.returncode, result.stderr) == (1, "pixfeed: error: out.npy: File too large\n")
    assert sorted(os.listdir()) == ["out.npy", "photo.jpg"]
    assert (tmp_path / "out.npy").read_text() == "earlier work"


@pytest.mark.parametrize(
    "arguments", ["info photo.jpg", "show photo.jpg", "check .", "prepare photo.jpg --size 8 -o a.npy", "--help"]
)
def test_a_closed_output_pipe_ends_quietly(photo, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*COMMAND, *arguments.split()], stdout=writer, stderr=subprocess.PIPE, text=True, timeout=60
    )
    os.close(writer)
    assert result.stderr == ""
    assert result.returncode in (1, 141)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)  # read-only too


ODD_VIEWS = {
    "unaligned": unaligned,
    "backwards": lambda image: image[::-1, ::-1, ::-1],
    "bgr": lambda image: image[:, :, ::-1],
    "fortran": np.asfortranarray,
    "planar": lambda image: pf.hwc_to_chw(image).transpose(1, 2, 0),
    "spread": lambda image: image[::2, ::3],
    "one-channel": lambda image: image[:, :, 1],
    "broadcast": lambda image: np.broadcast_to(image[:1, :, :1], image.shape),
    "constant": lambda image: np.broadcast_to(image[0, 0], image.shape),
    "big-endian": lambda image: image.astype(image.dtype.newbyteorder(">")),
}
CALLS = [
    lambda image: pf.resize(image, (19, 70)),
    lambda image: pf.resize(image, (3, 150)),
    lambda image: pf.resize(image, (40, 33), like="opencv"),
    lambda image: pf.letterbox(image, 30, like="tensorflow"),
    lambda image: pf.center_crop(image, 41),
    lambda image: pf.normalize(image, 0.5, 0.2, scale=1 / 255),
    lambda image: pf.pad(image, 1, 2, 3, 4, mode="reflect"),
    lambda image: pf.Pipeline([pf.Resize(20), pf.Flip(), pf.Normalize(scale=1)])(image),
]


@pytest.mark.parametrize("view", ODD_VIEWS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_odd_arrays_give_what_their_plain_copies_give(isa, view, dtype):
    odd = ODD_VIEWS[view](textured(52, 150).astype(dtype))
    plain = np.array(odd, dtype, order="C")
    for call in CALLS:
        np.testing.assert_array_equal(call(odd), call(plain))


def test_an_unaligned_out():
    out = np.frombuffer(bytearray(3 * 224 * 224 * 4 + 1), np.float32, offset=1).reshape(3, 224, 224)
    np.testing.assert_array_equal(IMAGENET(textured(50, 60), out=out), IMAGENET(textured(50, 60)))


@pytest.mark.parametrize("shape", [(0, 5, 3), (5, 0), (5,), ()])
def test_empty_arrays_are_refused(shape):
    for call in CALLS:
        with pytest.raises(ValueError, match=r"image|source"):
            call(np.zeros(shape, np.uint8))


def test_offsets_past_2_gib():
    """Untouched pages of the array are never allocated, so this is quick."""
    image, corner = np.zeros((30000, 30000, 3), np.uint8), textured(300, 300)
    image[-300:, -300:] = corner
    for like in "pillow", "opencv":
        pipe = pf.Pipeline(
            [pf.Crop((29700, 29700, 30000, 30000)), pf.Resize(50)], like=like, layout="HWC", max_pixels=2**30
        )
        np.testing.assert_array_equal(pipe(image), pf.resize(corner, 50, like=like))
    assert pf.resize(image, (100, 100), interpolation="nearest")[-1, -1].tolist() == corner[150, 150].tolist()
    boxes = [[29700, 29700, 30000, 30000]]
    np.testing.assert_array_equal(pf.crop_and_resize(image[None], boxes, [0], (300, 300), like="torch")[0], corner)
    with pytest.raises(pf.LimitError, match="max_pixels"):
        IMAGENET(image)
