"""Uses one extra in an environment that holds nothing else. .ci/full runs this from the checkout's root."""

import subprocess
import sys
import tempfile

import numpy as np

import pixfeed as pf

CAT = "examples/photos/cat.jpg"
IMAGES, BOXES = np.ones((1, 4, 4, 1), np.float32), np.float32([[0, 0, 1, 1]])


def codecs():
    deep = pf.read(CAT) * np.uint16(257) + 1
    with tempfile.TemporaryDirectory() as folder:
        for name in "deep.png", "deep.tif":
            pf.write(f"{folder}/{name}", deep)
            assert np.array_equal(pf.read(f"{folder}/{name}", "native"), deep)


def classify():
    assert "cat" in pf.Classifier()(CAT)[0].label
    assert "torch" not in sys.modules


def torch():
    assert "cat" in " ".join(each.label for each in pf.Classifier("timm/resnet18.a1_in1k")(CAT))


def jax():
    from pixfeed.jax import crop_and_resize

    assert crop_and_resize(IMAGES, BOXES, np.int32([0]), (2, 2)).sum() == 4


def parquet():
    import pyarrow.parquet

    with tempfile.TemporaryDirectory() as folder:
        pyarrow.parquet.write_table(pyarrow.table({"image": [b"data"], "label": [3]}), f"{folder}/a.parquet")
        assert list(pf.Parquet(folder)) == [(b"data", 3)]


def remote():
    import fsspec

    assert all(map(fsspec.get_filesystem_class, ["http", "s3"]))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pixfeed", "pack", "examples/photos", "-o", folder], check=True)
        fsspec.filesystem("memory").put(f"{folder}/*", "shards/")
        assert list(pf.Shards("memory://shards/*.tar")) == list(pf.Shards(folder))


def ray():
    import pyarrow.parquet

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pixfeed", "classify", CAT, "--ray", "-o", folder], check=True)
        assert "cat" in pyarrow.parquet.read_table(folder)["label"][0].as_py()


def video():
    assert pf.Pipeline([pf.UniformClip(2)])("examples/videos/cat.mp4").shape == (2, 3, 128, 192)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print(f"The {sys.argv[1]} extra works alone.")
