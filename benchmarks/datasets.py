"""Shards and Parquet beside loose files and their peers, an object store with and without latency, and large indexes.

Every loader crops, flips and normalises. The object store is rclone's, which must be on the PATH, behind a proxy on the
same cores. Memory needs Linux.
"""

import functools
import gc
import io
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

import pixfeed as pf
from benchmarks import harness
from benchmarks.loader import make_dataset
from benchmarks.loader_peers import BATCH, MEAN, STD, WORKERS, counting
from pixfeed.tools.pack import members_of, write_shards
from tests.datasets import servers

ROWS_PER_GROUP = 100  # as Hugging Face writes images
FILE_SAMPLES = 10_000
DELAY = 0.03
# Hugging Face datasets now stores images as they are. Its older files have pyarrow's defaults: Snappy and a dictionary.
ENCODINGS = {"dictionary": {}, "plain": {"use_dictionary": False, "compression": "none"}}

FIRST_BATCH = """
import json, re, sys, time, pixfeed as pf, pyarrow.parquet
def megabytes(field): return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
pipe = pf.Pipeline([pf.RandomResizedCrop(8), pf.RandomFlip(), pf.Normalize(0.5, 0.5)])
make, before, start = getattr(pf, sys.argv[1]), megabytes("VmRSS"), time.perf_counter()
dataset = make(sys.argv[2])
opened = megabytes("VmRSS") - before
next(iter(pf.Loader(dataset, pipe, batch_size=64, shuffle=True)))
print(json.dumps([time.perf_counter() - start, opened, megabytes("VmHWM") - before]))
"""


def ours(dataset):
    pipe = pf.Pipeline([pf.RandomResizedCrop(224), pf.RandomFlip(), pf.Normalize(MEAN, STD)])
    return counting(pf.Loader(dataset, pipe, batch_size=BATCH, shuffle=True, threads=WORKERS))


@functools.cache
def torchvision_steps():
    import torch
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, scale=True)]
    return v2.Compose([*steps, v2.Normalize(MEAN, STD, inplace=True)])


def with_torchvision(data):
    """Its own decoder and uint8 tensors, which is faster than its path through Pillow."""
    import torch
    from torchvision.io import decode_image

    return torchvision_steps()(decode_image(torch.frombuffer(bytearray(data), dtype=torch.uint8), mode="RGB"))


def data_loader(dataset, **options):
    from torch.utils.data import DataLoader

    torchvision_steps()
    loader = DataLoader(
        dataset, num_workers=WORKERS, persistent_workers=True, multiprocessing_context="fork", **options
    )
    next(iter(loader))  # starts the workers and warms them up
    return lambda: sum(1 for _ in loader)


def webdataset_peer(root):
    import webdataset

    shards = webdataset.WebDataset(sorted(map(str, root.glob("*.tar"))), shardshuffle=100)
    samples = shards.shuffle(1000).to_tuple("jpg", "cls").map_tuple(with_torchvision, int)
    return data_loader(samples.batched(BATCH), batch_size=None)


def hugging_face_peer(root):
    """Its conversion to a memory-mapped Arrow file is not timed."""
    import datasets

    rows = datasets.Dataset.from_parquet(str(root / "plain.parquet"), cache_dir=str(root / "arrow"))
    rows = rows.cast_column("image", datasets.Image(decode=False)).with_transform(
        lambda batch: {**batch, "image": [with_torchvision(image["bytes"]) for image in batch["image"]]}
    )
    return data_loader(rows, batch_size=BATCH, shuffle=True)


def best_times(rounds):
    """Each round is a dict of epochs. They are too long for a warm-up, and the best counts."""
    best = {}
    for epochs in rounds:
        for name, epoch in epochs.items():
            best[name] = min(timeit.timeit(epoch, gc.enable, number=1), best.get(name, float("inf")))
    return best


def write_both(folder, items, shard_samples):
    samples = (members_of(number, "image", data, "jpg", label) for number, (data, label) in enumerate(items))
    write_shards(samples, str(folder), classes=None, most_bytes=2**40, most_samples=shard_samples)
    rows = [{"image": {"bytes": data, "path": None}, "label": label} for data, label in items]
    table = pa.Table.from_pylist(rows)
    for name, options in ENCODINGS.items():
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=ROWS_PER_GROUP, **options)


def compare_local(root, count, rounds, peers):
    bucket = root / "store/bucket"
    makers = {"webdataset": webdataset_peer, "Hugging Face datasets": hugging_face_peer} if peers else {}
    theirs = {name: make(bucket) for name, make in makers.items()}
    datasets = [("ImageFolder", pf.ImageFolder(root / "loose"), ""), ("Shards", pf.Shards(bucket), "webdataset")]
    for name in ENCODINGS:
        datasets.append((f"Parquet, {name}", pf.Parquet(bucket / f"{name}.parquet"), "Hugging Face datasets"))
    own = {name: ours(dataset) for name, dataset, _ in datasets}
    # A peer's epoch takes long, so it runs once for every few of ours.
    times = best_times([own | theirs, *[own] * (rounds - 1)])
    rows = []
    for name, _, peer in datasets:
        seconds, other = times[name], times.get(peer)
        against = [f"{peer}: {count / other:,.0f}", f"{other / seconds:.1f}x"] if other else ["", ""]
        rows.append([name, f"{count / seconds:,.0f}", f"{times['ImageFolder'] / seconds:.2f}x", *against])
    header = ["dataset", "images a second", "beside loose files", "peer with torchvision", "beside the peer"]
    harness.print_table(f"Local files, {WORKERS} workers ({harness.machine()})", header, rows)


def serve_proxy(port, connection):
    """Answers each new delay with the requests and bytes since the last one."""
    with servers.Proxy(port) as proxy:
        connection.send(proxy.port)
        while (delay := connection.recv()) is not None:
            counts, proxy.delay = (proxy.requests, proxy.bytes), delay
            proxy.reset()
            connection.send(counts)


def compare_remote(root, count, rounds):
    connection, theirs = multiprocessing.Pipe()
    rows = []
    with servers.s3_server(root / "store") as port:
        proxy = multiprocessing.get_context("spawn").Process(target=serve_proxy, args=(port, theirs), daemon=True)
        proxy.start()
        options = servers.s3_options(connection.recv())

        def set_delay(delay):
            connection.send(delay)
            return connection.recv()

        for make, pattern in (pf.Shards, "*.tar"), (pf.Parquet, "dictionary.parquet"):
            epoch = ours(make(f"s3://bucket/{pattern}", storage_options=options))
            runs = {delay: lambda delay=delay, epoch=epoch: (set_delay(delay), epoch()) for delay in (0, DELAY)}
            times = best_times([runs] * (rounds - 1 or 1))
            requests, fetched = set_delay(0)
            stored = sum(path.stat().st_size for path in (root / "store/bucket").glob(pattern))
            speeds = [f"{count / times[0]:,.0f}", f"{count / times[DELAY]:,.0f}", f"{times[0] / times[DELAY]:.2f}x"]
            rows.append([make.__name__, *speeds, requests, f"{fetched / stored:.2f}x"])
        connection.send(None)
        proxy.join()
    header = ["dataset", "images a second", "with 30 ms a request", "ratio", "requests", "bytes fetched"]
    harness.print_table(f"An epoch of {stored / 1e6:.0f} MB from S3 on loopback", header, rows)


def measure_scale(root):
    """One file of tiny images is linked many times over. Each link is indexed as a file of its own."""
    image = io.BytesIO()
    Image.effect_noise((16, 16), 50).save(image, "JPEG")
    write_both(root / "one", [(image.getvalue() + os.urandom(4), n % 1000) for n in range(FILE_SAMPLES)], None)
    rows = []
    for count in 100_000, 1_000_000:
        (folder := root / str(count)).mkdir()
        for number in range(count // FILE_SAMPLES):
            os.link(root / "one/shard-000000.tar", folder / f"{number}.tar")
            os.link(root / "one/dictionary.parquet", folder / f"{number}.parquet")
        environment = {**os.environ, "PIXFEED_CACHE": str(folder)}
        for name in "Shards, not yet indexed", "Shards", "Parquet":
            command = [sys.executable, "-c", FIRST_BATCH, name.partition(",")[0], folder]
            seconds, opened, peak = json.loads(subprocess.check_output(command, env=environment))
            index = sum(path.stat().st_size for path in folder.glob("shards/*")) / count
            sizes = f"{opened:.0f}", f"{peak:.0f}", "" if name == "Parquet" else f"{index:.1f}"
            rows.append([name, f"{count:,}", f"{seconds:.2f}", *sizes])
    header = ["dataset", "samples", "seconds to the first batch", "MiB once open", "peak MiB", "index bytes a sample"]
    harness.print_table("Large datasets, in a new process, above what its imports take", header, rows)


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--images", type=int, default=2560, help="the size of an epoch")
    parser.add_argument(
        "--measure", nargs="+", choices=["local", "remote", "scale"], default=["local", "remote", "scale"]
    )
    parser.add_argument("--no-peers", action="store_true")
    parser.set_defaults(rounds=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ.update(servers.CLIENT_ENVIRONMENT, PIXFEED_CACHE=scratch, HF_HUB_OFFLINE="1")
        os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1")
        if options.measure != ["scale"]:
            (root / "loose").mkdir()
            make_dataset(root / "loose", options.photos, options.images)
            # Bytes after a JPEG's end are ignored. They keep Parquet from storing equal photos once.
            items = [(Path(path).read_bytes() + os.urandom(8), label) for path, label in pf.ImageFolder(root / "loose")]
            write_both(root / "store/bucket", items, -(-options.images // (2 * WORKERS)))
            del items
        if "local" in options.measure:
            compare_local(root, options.images, options.rounds, not options.no_peers)
        if "remote" in options.measure:
            compare_remote(root, options.images, options.rounds)
        if "scale" in options.measure:
            measure_scale(root)


if __name__ == "__main__":
    main()
