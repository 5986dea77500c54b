"""Datasets and results that users pickle, made with what each release had.

To record a release's, run `python -m tests.released.holdings VERSION` with that release installed.
"""

import gzip
import hashlib
import io
import json
import os
import pickle
import struct
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import pixfeed as pf
from tests.released.cases import STORED, pattern

# Pickles hold absolute paths. The test puts its own folder, by a name of this length, in this one's place.
ROOT = "/tmp/" + "r" * 195


def write_files(root):
    def write(name, data):
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_bytes(data if isinstance(data, bytes) else data.encode())

    def png(pixels):
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    pictures = [png(pattern(8, 9) + np.uint8(k)) for k in range(4)]
    for k, data in enumerate(pictures):
        write(f"classes/{'ab'[k % 2]}/{k}.png", data)
        write(f"yolo/images/{k}.png", data)
        write(f"yolo/labels/{k}.txt", f"{k % 2} .1 .1 .8 .2 .5 .9\n")
        write(f"masks/{k}.png", png(pattern(8, 9)[:, :, 0] // 64))
    write("table.csv", "file,kind\nclasses/a/0.png,a\nclasses/b/1.png,b\n")
    outlines = [[[1, 1, 5, 1, 5, 5]], {"size": [8, 9], "counts": [10, 3, 59]}]
    objects = [
        {"image_id": 1, "category_id": 3, "bbox": [1, 1, 4, 4], "segmentation": each, "iscrowd": k}
        for k, each in enumerate(outlines)
    ]
    images = [{"id": 1, "file_name": "0.png", "height": 8, "width": 9}]
    write("coco.json", json.dumps({"images": images, "annotations": objects, "categories": [{"id": 3, "name": "x"}]}))
    write("mnist/train-images-idx3-ubyte", struct.pack(">4I", 0x803, 2, 28, 28) + pattern(56, 28)[:, :, 0].tobytes())
    write("mnist/train-labels-idx1-ubyte", struct.pack(">2I", 0x801, 2) + b"\1\2")
    with tarfile.open(f"{root}/shard.tar", "w") as archive:
        for k, picture in enumerate(pictures):
            for ending, data in ("png", picture), ("cls", b"%d" % k), ("txt", b"text %d" % k):
                member = tarfile.TarInfo(f"{k}.{ending}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return pictures


def write_parquet(root, pictures):
    import pyarrow.parquet

    table = pyarrow.table({"image": pictures, "label": [0, 1, 2, 3]})
    pyarrow.parquet.write_table(table, f"{root}/rows.parquet", row_group_size=2)


def objects(root, version):
    picture = f"{root}/classes/a/0.png"
    pipe = pf.Pipeline([pf.Resize((6, 7)), pf.PadTo(8), pf.CenterCrop(5), pf.Flip()])
    prediction = pf.Prediction(1, "cat", 0.5)
    made = {
        "folder": pf.ImageFolder(f"{root}/classes"),
        "folder with a function": pf.ImageFolder(f"{root}/classes", classes={"b": 7}.get),
        "mnist": pf.MNIST(f"{root}/mnist"),
        "endless": pf.EndlessSampler(5, seed=2),
        "info": pf.info(picture),
        "geometry": pipe.geometry((8, 9)),
        "batch": pf.Batch(pipe.batch([picture]), np.array([0]), [(1, pf.LimitError("name", "cause"))]),
        "classification": pf.Classification("a.png", [prediction]),
        "match": pf.Match(pipe, 0.0, True, 0),
    }
    if version == "0.1":
        return made
    processor = pf.Processor.from_pretrained({"image_processor_type": "ViTImageProcessor", "size": 4})
    return made | {
        "balanced": pf.BalancedSampler(made["folder"]),
        "split": pf.split(made["folder"], 2)[0],
        "images": pf.Images(f"{root}/classes"),
        "table": pf.Table(f"{root}/table.csv", image="file", label="kind"),
        "shards": pf.Shards(f"{root}/shard.tar"),
        "shards with a dict": pf.Shards(f"{root}/shard.tar", image="jpg;png", label=["cls", "txt"]),
        "parquet": pf.Parquet(f"{root}/rows.parquet"),
        "coco": pf.COCO(f"{root}/yolo/images", f"{root}/coco.json"),
        "yolo": pf.YOLO(f"{root}/yolo"),
        "pairs": pf.Pairs(f"{root}/yolo/images", f"{root}/masks"),
        "warped geometry": pf.Pipeline([pf.RandomRotation((20, 20)), pf.Resize(5)]).geometry((8, 9), seed=0),
        "features": processor(picture),
        "output info": pf.OutputInfo((4, 4), {"pixel_values": (1, 3, 4, 4)}, None),
    }


def plain(value):
    """What an object holds or does, as JSON can hold it."""
    fields = {
        "Target": "boxes labels masks class_map fields size image_id",
        "ImageInfo": "height width pixel_format container orientation",
        "Batch": "images indices errors",
        "Classification": "source predictions",
        "Prediction": "index label score",
        "Match": "exact max_error",
        "OutputInfo": "size shapes tokens",
    }
    if names := fields.get(type(value).__name__):
        return [plain(getattr(value, name)) for name in names.split()]
    if isinstance(value, pf.Geometry):
        return plain([value.boxes_to_output([[1, 2, 5, 6]]).round(6), value.mask_to_output(pattern(8, 9)[:, :, 0])])
    if isinstance(value, np.ndarray):
        return [*value.shape, hashlib.sha256(value.tobytes()).hexdigest()[:8]]
    if isinstance(value, dict | list | tuple):
        return list(map(plain, value.items() if isinstance(value, dict) else value))
    if hasattr(value, "set_epoch"):
        return [index for index, _ in zip(value, range(6), strict=False)]
    if hasattr(value, "__getitem__") and not isinstance(value, str):
        batches = pf.Loader(value, pf.Pipeline([pf.RandomCrop(6)]), batch_size=3, shuffle=True, threads=1)
        return plain([list(batches), getattr(value, "classes", None)])
    return str(value)


def path(version):
    return STORED / f"holdings-{version}.bin.gz"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.symlink(folder, ROOT)
        try:
            write_parquet(ROOT, write_files(ROOT))
            made = objects(ROOT, sys.argv[1])
            stored = {name: (pickle.dumps(each), plain(each)) for name, each in made.items()}
            stored["loader"] = pickle.dumps(pf.Loader(made["folder"], pf.Pipeline([]), batch_size=1)), None
        finally:
            os.unlink(ROOT)
    path(sys.argv[1]).write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))
