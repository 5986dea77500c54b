"""The training loader beside its peers: speed, memory, the share of time that holds the GIL, and the way to a GPU.

Each contender lives in a process of its own, so that its memory can be told apart. They run epochs in turn.
Memory needs Linux, and the GIL's share needs py-spy.
"""

import contextlib
import multiprocessing
import re
import shutil
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks import harness
from benchmarks.loader_peers import BASELINE, BATCH, CONTENDERS, WORKERS, pixfeed, pixfeed_loader, torch_on_pillow


def make_dataset(root: Path, photos: Path, count: int) -> None:
    """Real copies, so that no cache can count one file as several."""
    paths = harness.jpeg_paths(photos)
    for index in range(count):
        (root / str(index % 10)).mkdir(exist_ok=True)
        shutil.copyfile(paths[index % len(paths)], root / str(index % 10) / f"{index}.jpg")


def serve(name: str, root: Path, connection: Connection) -> None:
    """Runs an epoch on each request, and answers with images a second."""
    multiprocessing.set_start_method("fork" if sys.platform == "linux" else "spawn", force=True)  # torch's usual
    epoch = CONTENDERS[name](root)
    while connection.recv():
        start = time.perf_counter()
        connection.send(epoch() / (time.perf_counter() - start))


def megabytes(process: int) -> float:
    """The proportional set size of a process and its descendants: a page that they share counts once."""
    fields = Path(f"/proc/{process}/smaps_rollup").read_text().split()
    children = [
        child for task in Path(f"/proc/{process}/task").glob("*/children") for child in task.read_text().split()
    ]
    return int(fields[fields.index("Pss:") + 1]) / 1024 + sum(megabytes(int(child)) for child in children)


class Contender:
    def __init__(self, name: str, root: Path) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(target=serve, args=(name, root, theirs))
        self._process.start()
        theirs.close()

    def epoch(self) -> float:
        self._connection.send(True)
        speed = self._connection.recv()
        time.sleep(0.2)  # for prefetching to finish before the next contender starts
        return speed

    def peak_megabytes(self) -> float:
        self._connection.send(True)
        peak = 0.0
        while not self._connection.poll(0.02):
            with contextlib.suppress(OSError):  # a thread ended while it was looked at
                peak = max(peak, megabytes(self._process.pid))
        self._connection.recv()
        return peak

    def close(self) -> None:
        self._connection.send(False)
        self._process.join()


def compare(root: Path, names: list[str], rounds: int) -> None:
    with contextlib.ExitStack() as stack:
        contenders = {name: stack.enter_context(contextlib.closing(Contender(name, root))) for name in names}
        speeds = {name: [contender.epoch()] for name, contender in contenders.items()}
        for _ in range(rounds):
            for name, contender in contenders.items():
                speeds[name].append(contender.epoch())
    best = {name: max(each[1:]) for name, each in speeds.items()}
    rows = [[name, f"{best[name]:,.0f}", f"{best[name] / best[BASELINE]:.2f}x"] for name in names]
    title = f"Batches of {BATCH}, {WORKERS} workers, best of {rounds} epochs ({harness.machine()})"
    harness.print_table(title, ["loader", "images a second", "speed"], rows)


def compare_memory(root: Path, names: list[str]) -> None:
    """One at a time: contenders that ran together would share the pages of their libraries."""
    peaks = {}
    for name in names:
        with contextlib.closing(Contender(name, root)) as contender:
            contender.epoch()
            peaks[name] = contender.peak_megabytes()
    rows = [[name, f"{peak:,.0f}", f"{peak / peaks[BASELINE]:.2f}"] for name, peak in peaks.items()]
    harness.print_table("Peak memory of all processes in the second epoch", ["loader", "MiB", "share"], rows)


def gil_share(root: Path, seconds: int = 10, rate: int = 500) -> None:
    """py-spy looks at a one-thread loader from outside, and counts the looks at which anyone holds the GIL."""
    code = "import sys; from benchmarks.loader_peers import pixfeed; epoch = pixfeed(sys.argv[1], threads=1)\n"
    code += "while True: print(epoch(), flush=True)"
    with subprocess.Popen([sys.executable, "-c", code, root], stdout=subprocess.PIPE) as loader:
        try:
            loader.stdout.readline()
            options = ["--gil", "--nonblocking", f"--rate={rate}", f"--duration={seconds}", "--format=raw"]
            command = ["py-spy", "record", *options, f"--pid={loader.pid}", f"--output={root / 'stacks.txt'}"]
            report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        finally:
            loader.kill()
    # A look fails when the stack changes under it, which takes the GIL too.
    held = sum(map(int, re.search(r"Samples: (\d+) Errors: (\d+)", report).groups()))
    print(f"\nThe GIL is held for {held / (rate * seconds):.1%} of the time ({held} of {rate * seconds} looks).")


def compare_threads(root: Path, rounds: int) -> None:
    rows = []
    for count in (each for each in (1, 2, 4, 8, 16) if each <= WORKERS):
        epochs = {"DataLoader": torch_on_pillow(root, workers=count), "pixfeed": pixfeed(root, threads=count)}
        theirs, ours = harness.best_times(epochs, rounds).values()
        images = len(pixfeed_loader(root).dataset)
        rows.append([count, f"{images / theirs:,.0f}", f"{images / ours:,.0f}", f"{theirs / ours:.1f}x"])
    header = ["workers or threads", "DataLoader", "pixfeed", "speed"]
    harness.print_table(f"Images a second, up to the cores there are ({harness.machine()})", header, rows)


def compare_devices(root: Path, rounds: int) -> None:
    """Float32 made on the CPU and copied, against `device="cuda"`. A warm cache leaves the copy the most to do."""
    import torch

    def on_gpu(move, **options):
        loader = pixfeed_loader(root, batch_size=256, **options)

        def epoch():
            for images, _ in loader:
                move(images).sum()
            torch.cuda.synchronize()

        return epoch

    count, rows = len(pixfeed_loader(root).dataset), {}
    cases = {
        "from files": {},
        "warm cache": {"cache_bytes": 2**34},
        "RandAugment": {"randaugment": True},
        "RandAugment and erasing": {"randaugment": True, "erase": True},
    }
    for case in cases.values():
        options = {"to": "torch", **case}
        ways = {
            "float32, .cuda()": on_gpu(lambda images: images.cuda(), **options),
            "float32, .pin_memory().cuda()": on_gpu(lambda x: x.pin_memory().cuda(non_blocking=True), **options),
            'device="cuda"': on_gpu(lambda images: images, device="cuda", **options),
        }
        for name, seconds in harness.best_times(ways, rounds).items():
            rows.setdefault(name, [name]).append(f"{count / seconds:,.0f}")
    title = (
        f"Images a second on {torch.cuda.get_device_name()}, batches of 256, {WORKERS} threads ({harness.machine()})"
    )
    harness.print_table(title, ["", *cases], list(rows.values()))


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--images", type=int, default=3200, help="the size of an epoch")
    parser.add_argument("--only", default="", help="a pattern for the contenders to run beside the baseline")
    parser.add_argument(
        "--measure",
        nargs="+",
        choices=["speed", "memory", "gil", "scaling", "cuda"],
        default=["speed", "memory", "gil"],
    )
    parser.set_defaults(rounds=3)
    options = parser.parse_args()
    names = [name for name in CONTENDERS if name == BASELINE or re.search(options.only, name)]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        make_dataset(root, options.photos, options.images)
        if "speed" in options.measure:
            compare(root, names, options.rounds)
        if "memory" in options.measure:
            compare_memory(root, [name for name in names if "RandAugment" not in name])
        if "gil" in options.measure:
            gil_share(root)
        if "scaling" in options.measure:
            compare_threads(root, options.rounds)
        if "cuda" in options.measure:
            compare_devices(root, options.rounds)


if __name__ == "__main__":
    main()
