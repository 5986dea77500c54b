import json
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

import pixfeed as pf
from tests.classify.builders import linear_model, save_pictures
from tests.support import run_cli

pytestmark = pytest.mark.frameworks

PIPELINE = pf.Pipeline([pf.Resize((16, 16)), pf.Normalize()])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """With a fixed batch of one, the scores cannot depend on how the files are shared out."""
    path = linear_model(tmp_path_factory.mktemp("model") / "model.onnx", (1, 3, 16, 16))
    path.with_name("pipeline.json").write_text(PIPELINE.to_json())
    return path


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    paths = save_pictures(tmp_path_factory.mktemp("pictures"), 60)
    paths[17].write_bytes(b"not a picture")
    return [str(path) for path in paths]


@pytest.fixture(scope="module")
def expected(model, paths):
    results = pf.Classifier(model).stream(paths, on_error="skip")
    return [(result.source, [vars(prediction) for prediction in result.predictions]) for result in results]


def rows_of(dataset):
    return sorted((row["path"], [dict(each) for each in row["predictions"]]) for row in dataset.take_all())


def parquet_rows(folder):
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(folder, columns=["path", "predictions", "error"])
    return table.to_pylist()


@pytest.mark.slow
def test_the_command_starts_its_own_instance_and_equals_one_process(model, paths, tmp_path):
    save_pictures(tmp_path / "more", 2)[0].rename(tmp_path / "more" / "caf\u00e9 =1.png")
    arguments = "classify", "-m", model, os.path.dirname(paths[0]), "more", "absent.jpg"
    alone = run_cli(*arguments, "--format", "jsonl", cwd=tmp_path)
    on_ray = run_cli(*arguments, "--ray", "-o", "out", cwd=tmp_path, timeout=400)
    assert on_ray.returncode == alone.returncode == 1, on_ray.stderr
    assert parquet_rows(tmp_path / "out") == [json.loads(line) for line in alone.stdout.splitlines()]


def test_a_wrong_address_fails_at_once():
    from pixfeed.ray import job

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="no Ray cluster answers"):
            job.connected(f"127.0.0.1:{silent.getsockname()[1]}").__enter__()
    with pytest.raises(ValueError, match="must be HOST:PORT"):
        job.connected("phtos").__enter__()


def test_a_failed_start_is_one_line(monkeypatch):
    from pixfeed.ray import job

    monkeypatch.setattr("ray.init", mock.Mock(side_effect=Exception("The node\ntimed out.")))
    with pytest.raises(ConnectionError, match="did not start: The node timed out"):
        job.connected("local").__enter__()


@pytest.mark.parametrize(
    "gone", ["services.start_api_server", "node.Node.start_api_server", "ray_constants.ENABLE_RAY_CLUSTER"]
)
def test_nothing_is_started_if_the_guard_no_longer_fits(monkeypatch, gone):
    from pixfeed.ray import job

    monkeypatch.setattr("ray.init", init := mock.Mock())
    monkeypatch.setattr("ray.shutdown", mock.Mock())
    monkeypatch.delattr(f"ray._private.{gone}")
    with pytest.raises(ImportError, match="cannot keep Ray .* from asking"):
        job.connected("local").__enter__()
    init.assert_not_called()


def test_a_gpu_job_waits_for_a_node_and_spreads_to_the_next(model, paths, expected, tmp_path, monkeypatch, recwarn):
    """Ray's GPUs are only counted, so the CPU provider can stand in for one."""
    import ray
    from ray.cluster_utils import Cluster

    from pixfeed.ray import job
    from pixfeed.ray.guard import loopback_only

    def note_the_node(image, _rng):
        (tmp_path / ray.get_runtime_context().get_node_id()).touch()
        # The first node holds on to its file until the job has spread to one that joined later.
        while len(os.listdir(tmp_path)) < 2 and time.time() < deadline:
            time.sleep(0.1)
        return image

    def wait_until(condition):
        while not (condition() or running.done()) and time.time() < deadline:
            time.sleep(0.1)

    deadline = time.time() + 600  # generous, since only a failure waits this long
    monkeypatch.setattr(job, "_GPU_HARDWARE", re.compile("cpu"))
    options = {"providers": ["cpu"], "pipeline": PIPELINE.replace(steps=[pf.Apply(note_the_node), *PIPELINE.steps])}
    no_tpu = {"resources": {"TPU": 0}}  # Ray would ask Google's metadata address about any that it found
    with loopback_only():
        head = {"num_cpus": 0, "include_dashboard": False, **no_tpu}
        cluster = Cluster(True, head_node_args=head, enable_token_auth=False)
    try:
        # Nodes can be added only on the main thread, so the job runs on another.
        with job.connected(cluster.address), ThreadPoolExecutor(1) as pool:
            running = pool.submit(list, job.classify_files(paths[:20], str(model), top=5, options=options, wait=600))
            wait_until(lambda: any("a GPU for a worker; waiting" in str(each.message) for each in recwarn))
            cluster.add_node(num_cpus=1, num_gpus=1, **no_tpu)
            wait_until(lambda: os.listdir(tmp_path))
            cluster.add_node(num_cpus=1, num_gpus=1, **no_tpu)
            results = running.result()
            assert {node["NodeManagerAddress"] for node in ray.nodes()} == {"127.0.0.1"}
    finally:
        cluster.shutdown()
    assert [(result.source, [vars(each) for each in result.predictions]) for result in results] == expected[:20]
    assert len(os.listdir(tmp_path)) == 2


@pytest.fixture(scope="class")
def instance():
    from pixfeed.ray import job

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "usable_cores", lambda: 2)
        with job.connected("local"):
            yield


@pytest.mark.usefixtures("instance")
class TestOnOneInstance:
    def test_it_is_private(self):
        import ray
        from ray._private.worker import _global_node

        assert ray.get_runtime_context().gcs_address.startswith("127.0.0.1:")
        assert "dashboard" not in _global_node.all_processes

    def test_the_stages_chain(self, model, paths, expected):
        import ray

        from pixfeed.ray import Classify, Preprocess

        files = ray.data.read_binary_files(paths, include_paths=True, override_num_blocks=2)
        tensors = files.map_batches(Preprocess(PIPELINE, on_error="skip"), batch_size=8).materialize()
        for row in tensors.take_all():
            np.testing.assert_array_equal(row["tensor"], PIPELINE(row["path"]))
        assert rows_of(tensors.map_batches(Classify(model), batch_size=8)) == expected[:17] + expected[18:]

    @pytest.mark.parametrize("actors", [pytest.param(True, marks=pytest.mark.slow), False])
    def test_a_worker_loads_once_with_the_cpus_it_was_given(self, model, paths, expected, tmp_path, actors):
        import ray

        from pixfeed.ray import Classify

        class Watched(Classify):
            def _classifier(self):
                classifier = super()._classifier()
                with open(tmp_path / f"{os.getpid()}.log", "a") as log:
                    print(vars(classifier).setdefault("mark", os.urandom(8).hex()), classifier._threads, file=log)
                return classifier

        files = ray.data.from_items([{"path": path} for path in paths], override_num_blocks=6)
        pool = {"fn_constructor_args": [model], "compute": ray.data.ActorPoolStrategy(size=1)} if actors else {}
        answers = files.map_batches(Watched if actors else Watched(model), batch_size=5, num_cpus=2, **pool)
        assert rows_of(answers) == expected
        logs = [log.read_text().splitlines() for log in tmp_path.glob("*.log")]
        assert sum(map(len, logs)) == 12
        assert all(len(set(lines)) == 1 and lines[0].endswith(" 2") for lines in logs)

    @pytest.mark.slow
    def test_no_row_is_lost_or_doubled_when_a_worker_is_killed(self, model, paths, expected, tmp_path):
        from pixfeed.ray import job

        fatal = pf.read(paths[30])

        def kill_this_worker_once(image, _rng):
            if np.array_equal(image, fatal) and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return image

        pipeline = PIPELINE.replace(steps=[pf.Apply(kill_this_worker_once), *PIPELINE.steps])
        results = list(job.classify_files(paths, str(model), top=5, options={"pipeline": pipeline}))
        assert (tmp_path / "killed").exists()
        assert [(result.source, [vars(each) for each in result.predictions]) for result in results] == expected

    def test_the_command_joins_by_address(self, model, paths, expected, tmp_path):
        import ray

        arguments = "classify", "-m", model, *paths, "--ray", ray.get_runtime_context().gcs_address, "-o", tmp_path
        refused = run_cli(*arguments, "--threads", 64, "--ray-wait", 1, timeout=400)
        assert (refused.returncode, os.listdir(tmp_path)) == (2, [])
        assert "no node of the Ray cluster has 64 CPUs" in refused.stderr
        assert run_cli(*arguments, timeout=400).returncode == 1
        assert [(row["path"], row["predictions"]) for row in parquet_rows(tmp_path)] == expected
