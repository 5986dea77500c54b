"""`.ci/full hosts` installs Spark and Java, and runs this."""

import os
import sys

import pytest

from tests.hosts.manual import FILES, assert_rows, prepared

pytestmark = pytest.mark.slow


def test_map_in_arrow(monkeypatch, tmp_path):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    builder = SparkSession.builder.master("local[1]").config(map=settings | {"spark.sql.warehouse.dir": str(tmp_path)})
    with builder.getOrCreate() as spark:
        frame = spark.createDataFrame([(data,) for data in FILES], "content binary")
        rows = prepared("mapInArrow", frame=frame).collect()
    assert_rows([row.pixels for row in rows], [row.ok for row in rows])
