"""Inside Lightning, accelerate and transformers' Trainer, a run sees the batches of a hand-written loop."""

import functools
import importlib
import itertools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import pixfeed as pf

pytestmark = pytest.mark.frameworks


@pytest.fixture
def runs():
    yield importlib.import_module("tests.loader.trainer_runs")
    importlib.import_module("accelerate.state").AcceleratorState._reset_state()  # it would outlive the test


@pytest.mark.parametrize("order", ["make_loader", "weighted"])
@pytest.mark.parametrize("reload", [0, 1])
def test_lightning_resumes_from_every_kind_of_checkpoint(runs, tmp_path, order, reload):
    make = getattr(runs, order)
    expected, validation = runs.by_hand(make(), 3), runs.make_loader(shuffle=False)
    options = {"max_epochs": 3, "reload_dataloaders_every_n_epochs": reload, "validation": validation}
    module = runs.in_lightning(make, save_in=tmp_path, **options)
    assert module.seen == expected
    assert module.validated == [*range(8), *list(range(12)) * 3]  # the sanity check reads two batches
    for place, done in ("batch", 1), ("batch", 3), ("batch", 5), ("batch", 6), ("validation", 6), ("epoch", 6):
        resumed = runs.in_lightning(make, resume=tmp_path / f"{place}-{done}.ckpt", **options)
        assert resumed.seen == expected[done:], (place, done)


@pytest.mark.parametrize(("endless", "limit"), [(True, None), (True, 3), (False, None), (False, 2)])
def test_lightning_counting_steps(runs, tmp_path, endless, limit):
    make = functools.partial(runs.make_loader, **({"sampler": pf.EndlessSampler(12)} if endless else {}))
    loader = make()
    batches = itertools.chain.from_iterable(itertools.islice(loader, limit) for _ in range(4))
    expected = runs.by_hand(itertools.islice(batches, 8), 1)
    options = {"max_steps": 8, "limit_train_batches": limit}
    assert runs.in_lightning(make, save_in=tmp_path, **options).seen == expected
    for done in 1, 5, 6:
        assert runs.in_lightning(make, resume=tmp_path / f"batch-{done}.ckpt", **options).seen == expected[done:], done


@pytest.mark.parametrize("reload", [0, 1])
def test_lightning_cycles_the_shorter_of_two_loaders_with_new_draws(runs, tmp_path, reload):
    options = {"max_epochs": 3, "reload_dataloaders_every_n_epochs": reload}
    seen = runs.in_lightning(runs.long_and_short, save_in=tmp_path, **options).seen
    assert seen[::2] == runs.by_hand(runs.make_loader(batch_size=2), 3)
    assert len({pixels for _, pixels in seen}) == 36
    for place, done in ("batch", 4), ("batch", 6), ("batch", 20), ("epoch", 12):
        resumed = runs.in_lightning(runs.long_and_short, resume=tmp_path / f"{place}-{done}.ckpt", **options)
        assert resumed.seen == seen[done:], (place, done)


def test_a_stream_resumes_under_lightning_and_the_trainer(runs, tmp_path):
    expected = runs.by_hand(runs.streamed(), 3)
    assert runs.in_lightning(runs.streamed, save_in=tmp_path, max_epochs=3).seen == expected
    for place, done in ("batch", 1), ("batch", 3), ("batch", 5):
        resumed = runs.in_lightning(runs.streamed, resume=tmp_path / f"{place}-{done}.ckpt", max_epochs=3)
        assert resumed.seen == expected[done:], (place, done)
    # From this kind of checkpoint Lightning loads no state, and reads one batch before it names the epoch.
    resumed = runs.in_lightning(runs.streamed, resume=tmp_path / "epoch-6.ckpt", max_epochs=3)
    assert resumed.seen == [expected[0], *expected[7:]]
    assert runs.in_transformers(runs.streamed(as_dict=True), tmp_path, max_steps=3).model.seen == expected[:3]
    assert (
        runs.in_transformers(runs.streamed(as_dict=True), tmp_path, max_steps=3, resume=1).model.seen == expected[1:3]
    )


def test_evaluation_in_one_process_equals_a_dataloaders(runs, tmp_path):
    ours, theirs = runs.evaluated(tmp_path)
    assert ours == theirs


@pytest.mark.parametrize("order", ["make_loader", "weighted"])
def test_accelerate_resumes_by_the_state_or_by_skipping(runs, tmp_path, order):
    make = getattr(runs, order)
    expected = runs.by_hand(make(), 3)
    assert runs.in_accelerate(make(), tmp_path) == expected
    for done, skip in itertools.product((1, 5, 6), (False, True)):
        assert runs.in_accelerate(make(), tmp_path, resume=done, skip=skip) == expected[done:], (done, skip)


def test_skipping_counts_only_the_batches_that_were_handed_over(runs):
    from accelerate import skip_first_batches

    samples = [(b"junk", 0)] * 2 + runs.SAMPLES
    whole, loader = (pf.Loader(samples, runs.PIPE, batch_size=2, on_error="skip", to="torch") for _ in range(2))
    assert runs.by_hand(skip_first_batches(loader, 2), 1) == runs.by_hand(whole, 1)[2:]
    assert runs.by_hand(loader, 1) == runs.by_hand(whole, 1)


@pytest.mark.parametrize(("order", "accumulated"), [("make_loader", 1), ("make_loader", 2), ("weighted", 1)])
def test_transformers_trainer_resumes_and_evaluates(runs, tmp_path, order, accumulated):
    make = getattr(runs, order)
    expected, options = runs.by_hand(make(), 3), {"gradient_accumulation_steps": accumulated}
    trainer = runs.in_transformers(make(as_dict=True), tmp_path, **options)
    assert trainer.model.seen == expected
    assert trainer.evaluate(runs.make_loader(as_dict=True, shuffle=False))["eval_sum"] == sum(range(12))
    for steps, done in {1: 1, 3: 3, 5: 5}.items() if accumulated == 1 else {1: 2, 2: 3, 3: 5}.items():
        resumed = runs.in_transformers(make(as_dict=True), tmp_path, resume=steps, **options)
        assert resumed.model.seen == expected[done:], steps


def test_two_processes(runs, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    environment = {**os.environ, **address, "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1], "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", runs.__name__, tmp_path]
    root = Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr[-4000:]

    for rank in range(2):
        seen = json.loads((tmp_path / f"rank{rank}.json").read_text())
        expected = runs.by_hand(runs.make_loader(batch_size=2, shard="pad", rank=rank, world_size=2), 3)
        for trainer in "lightning", "accelerate", "transformers":
            assert seen[trainer] == expected, trainer
            assert seen[f"{trainer} resumed"] == expected[4:], trainer
        assert seen["validated"] == [index for index in range(12) if index // 2 % 2 == rank] * 3
        assert len({pixels for _, pixels in seen["several"]}) == 18
        assert seen["several resumed"] == seen["several"][10:]
        ours, theirs = seen["evaluated"]
        assert ours == theirs
        assert ours[1] == list(range(11))
        assert seen["tensor parallel"] == runs.by_hand(runs.make_loader(), 1)
        assert "shard must be chosen" in seen["unchosen"]
