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


def ray():
    code = f"""
import ray, pixfeed as pf, pixfeed.ray
ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
stage = pixfeed.ray.Preprocess(pf.Pipeline.preset("imagenet"))
assert ray.data.from_items([{{"path": {CAT!r}}}]).map_batches(stage).count() == 1
"""
    subprocess.run(["env", "RAY_USAGE_STATS_ENABLED=0", sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print(f"The {sys.argv[1]} extra works alone.")
