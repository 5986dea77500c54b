import pyarrow as pa
import pytest

from tests.hosts.manual import FILES, assert_rows, prepared

pytestmark = pytest.mark.frameworks


def test_datasets_map():
    import datasets

    images = [data and {"bytes": data, "path": None} for data in FILES]
    dataset = datasets.Dataset.from_dict({"image": images}).cast_column("image", datasets.Image())
    rows = prepared('with_format("arrow")', dataset=dataset).with_format("numpy")[:]
    assert_rows(rows["pixels"], rows["ok"])


def test_ray_data():
    import ray

    from pixfeed.ray.job import connected

    with connected("local"):
        rows = prepared("map_batches", dataset=ray.data.from_arrow(pa.table({"bytes": FILES}))).take_batch()
    assert_rows(rows["pixels"], rows["ok"])
