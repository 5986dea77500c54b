"""When a pass's epoch, rank and pipeline are read. test_trainers.py has the same inside the real trainers."""

import itertools
import os
import pickle
import random

import numpy as np
import pytest

import pixfeed as pf
from pixfeed.loader.order import ranks
from tests.loader.support import contents, damage, labels_of
from tests.support import textured


class OwnGenerator:
    def __init__(self):
        self.random = random.Random(0)

    def __len__(self):
        return 10

    def __iter__(self):
        return iter(self.random.sample(range(23), 10))


def set_variables(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


@pytest.mark.parametrize("order", [lambda: {"shuffle": True}, lambda: {"sampler": OwnGenerator()}])
def test_an_iterator_that_is_never_read_changes_nothing(photos, augment, order):
    loader, untouched = (pf.Loader(photos, augment, batch_size=4, **order()) for _ in range(2))
    for count in 2, None, None:
        iter(loader)
        assert loader.state_dict() == untouched.state_dict()
        assert contents(itertools.islice(loader, count)) == contents(itertools.islice(untouched, count))


def test_the_epoch_is_read_at_the_first_batch(photos, augment):
    loader, other = (pf.Loader(photos, augment, batch_size=4, shuffle=True) for _ in range(2))
    batches = iter(loader)
    loader.batch_sampler.sampler.set_epoch(3)
    other.set_epoch(3)
    assert contents(batches) == contents(other)


@pytest.mark.parametrize("done", [0, 1, 3])
def test_a_sampler_with_its_own_generator_resumes_in_a_later_epoch(photos, augment, done):
    loader, resumed = (pf.Loader(photos, augment, batch_size=4, sampler=OwnGenerator()) for _ in range(2))
    list(loader), list(loader)
    batches = iter(loader)
    list(itertools.islice(batches, done))
    resumed.load_state_dict(loader.state_dict())
    assert [contents(resumed), contents(resumed)] == [contents(batches), contents(loader)]


@pytest.mark.frameworks
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("repeats", [1, 3])
def test_torchs_seeded_samplers_resume_by_a_state_or_by_set_epoch(photos, augment, repeats):
    import torch
    from torch.utils import data

    def make(kind, argument):
        sampler = kind(argument, num_samples=70, generator=torch.Generator().manual_seed(0))
        return pf.Loader(photos, augment, batch_size=32, sampler=sampler, repeats=repeats)

    for form in (data.WeightedRandomSampler, range(1, 24)), (data.RandomSampler, photos):
        loader, by_state, by_epoch, by_hand = (make(*form) for _ in range(4))
        list(loader), list(loader)
        by_hand.sampler.generator.set_state(loader.sampler.generator.get_state())
        batches, states = zip(*[(batch, loader.state_dict()) for batch in loader], strict=True)
        by_state.load_state_dict(states[0])
        assert contents(by_state) == contents(batches[1:])
        for each in by_epoch, by_hand:
            each.set_epoch(2)
            assert contents(each) == contents(batches)


@pytest.mark.frameworks
@pytest.mark.parametrize("batched", [False, True])
def test_torchs_samplers_without_a_generator_follow_the_loaders_seed(photos, plain, batched):
    import torch
    from torch.utils import data

    sampler = data.RandomSampler(photos)
    order = (
        {"batch_sampler": data.BatchSampler(sampler, 4, False)} if batched else {"sampler": sampler, "batch_size": 4}
    )
    loader, resumed, other = (pf.Loader(photos, plain, seed=seed, **order) for seed in (0, 0, 1))
    before, first = torch.get_rng_state(), labels_of(loader)
    assert len({tuple(first), tuple(labels_of(loader)), tuple(labels_of(other))}) == 3
    next(batches := iter(loader))
    resumed.load_state_dict(loader.state_dict())
    assert labels_of(resumed) == labels_of(batches)
    shared = [labels_of(pf.Loader(photos, plain, shard="exact", rank=k, world_size=2, **order)) for k in range(2)]
    assert sorted(shared[0] + shared[1]) == list(range(23))
    assert labels_of(pf.Loader(photos, plain, shard=False, rank=1, world_size=2, **order)) != first
    assert sampler.generator is None
    assert torch.get_rng_state().equal(before)
    with pytest.raises(ValueError, match="same integer seed"):
        pf.Loader(photos, plain, seed=None, shard="pad", rank=0, world_size=2, **order)


def test_a_new_pipe_takes_effect_from_the_next_pass_and_keeps_the_cache(photos, plain):
    loader, small = pf.Loader(photos, plain, batch_size=12, cache_bytes=10**7), pf.Pipeline([pf.Resize((4, 4))])
    expected = contents(pf.Loader(photos, small, batch_size=12))
    batches = iter(loader)
    next(batches)
    loader.pipe = small
    assert [images.shape[-1] for images, _ in batches] == [16]
    assert contents(pickle.loads(pickle.dumps(loader))) == expected
    loader.pipe = pf.Pipeline([pf.Resize((4, 4))], output_channels="L")
    assert contents(loader) == contents(pf.Loader(photos, loader.pipe, batch_size=12))
    loader.pipe = plain
    list(loader)
    damage(photos, *range(23))
    loader.pipe = small
    assert contents(loader) == expected
    with pytest.raises(TypeError, match="pipe must"):
        loader.pipe = print
    assert loader.pipe is small


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rank", "size"),
    [
        ("RANK", "WORLD_SIZE"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ],
)
def test_the_rank_is_read_when_a_pass_starts(photos, plain, monkeypatch, rank, size):
    monkeypatch.setattr(ranks, "usable_cores", lambda: 8)
    loader, unchosen = (pf.Loader(photos, plain, batch_size=2, shard=shard) for shard in ("pad", None))
    unseeded = pf.Loader(photos, plain, batch_size=2, shard="pad", shuffle=True, seed=None)
    set_variables(monkeypatch, LOCAL_WORLD_SIZE=4, **{rank: 5, size: 8})
    assert (len(loader), loader.threads, labels_of(loader)) == (2, 2, [10, 11, 3, 4])
    with pytest.raises(ValueError, match="shard="):
        list(unchosen)
    with pytest.raises(ValueError, match="same integer seed"):
        list(unseeded)


@pytest.mark.parametrize(
    "variables",
    [
        {"WORLD_SIZE": 2},
        {"RANK": 1},
        {"OMPI_COMM_WORLD_SIZE": 2},
        {"SLURM_PROCID": 1, "SLURM_NTASKS": 2},
        {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2, "SLURM_JOB_NAME": "bash"},
    ],
    ids=str,
)
def test_a_process_whose_rank_is_unknown_is_refused(photos, plain, monkeypatch, variables):
    set_variables(monkeypatch, **variables)
    loader = pf.Loader(photos, plain, batch_size=8, shard="pad")
    with pytest.raises(ValueError, match="pass rank="):
        list(loader)
    with pytest.raises(ValueError, match="shard must be chosen"):
        list(pf.Loader(photos, plain, batch_size=8))
    for options in {"shard": False}, {"shard": "pad", "rank": 0, "world_size": 1}:
        assert labels_of(pf.Loader(photos, plain, batch_size=8, **options)) == list(range(23))


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_NTASKS": 4},  # a batch script
        {"SLURM_STEP_NUM_TASKS": 4, "SLURM_JOB_NAME": "bash"},
        {"SLURM_STEP_NUM_TASKS": 4, "SLURM_JOB_NAME": "debugging", "SLURM_PTY_PORT": 4000},
        {"SLURM_STEP_NUM_TASKS": 4, "RANK": 0, "WORLD_SIZE": 1},
    ],
    ids=str,
)
def test_one_process_in_a_slurm_job_gets_everything(photos, plain, monkeypatch, variables):
    set_variables(monkeypatch, SLURM_PROCID=0, **variables)
    for shard in None, "exact":
        assert labels_of(pf.Loader(photos, plain, batch_size=2, shard=shard)) == list(range(23))


def test_a_task_that_srun_starts_from_an_interactive_shell_is_one_of_several(photos, plain, monkeypatch):
    job = {"SLURM_JOB_NAME": "interactive", "SLURM_STEP_NUM_TASKS": 2, "SLURM_TASK_PID": os.getpid()}
    for rank in range(2):
        set_variables(monkeypatch, SLURM_PROCID=rank, **job)
        assert labels_of(pf.Loader(photos, plain, batch_size=1, shard="exact")) == list(range(rank, 23, 2))


def test_an_absurd_number_of_ranks_is_refused(photos, plain):
    with pytest.raises(pf.LimitError, match="world_size"):
        pf.Loader(photos, plain, batch_size=2, shard="pad", rank=0, world_size=2**30)


def test_exact_ranks_resume_from_one_state_when_a_whole_batch_was_skipped(photos, plain):
    damage(photos, 4, 5, 10, 11)
    options = {"batch_size": 2, "on_error": "skip", "shard": "exact", "world_size": 2}
    for steps, saver in itertools.product(range(1, 6), range(2)):
        before, after = ([pf.Loader(photos, plain, rank=rank, **options) for rank in range(2)] for _ in range(2))
        seen = [label for loader in before for label in labels_of(itertools.islice(loader, steps))]
        for loader in after:
            loader.load_state_dict(before[saver].state_dict())
            seen += labels_of(loader)
        assert sorted(seen) == sorted(set(range(23)) - {4, 5, 10, 11})


def test_a_batch_with_no_rows_has_the_form_of_the_others(photos, plain):
    damage(photos, 0)

    def first(dataset=photos, pipe=plain, **options):
        ranks = {"shard": "exact", "rank": 0, "world_size": 2}
        return next(iter(pf.Loader(dataset, pipe, batch_size=1, on_error="skip", **ranks, **options)))

    images, labels, geometries = first(return_geometry=True)
    assert (images.shape, images.dtype, labels.dtype, geometries) == ((0, 3, 16, 16), np.float32, np.int64, [])
    assert first([(path, {"ids": [1, 2]}) for path, _ in photos], collate="stack")[1]["ids"].shape == (0, 2)
    assert first(mix=pf.Mix(classes=23))[1].shape == (0, 23)
    assert [len(view) for view in first(pipe=pf.Views([plain, plain]))[0]] == [0, 0]


@pytest.mark.parametrize("order", [{}, {"sampler": range(1000)}], ids=str)
def test_a_sharded_loader_gives_up_at_100_failures_and_no_sooner(plain, order):
    def ranks(readable):
        failing = set(range(200)) - readable  # rank 0's hundredth is 189, and rank 1's is 199
        dataset = [(b"junk", 0) if index in failing else (textured(20, 20), 1) for index in range(1000)]
        options = {"batch_size": 10, "on_error": "skip", "shard": "pad", "world_size": 2, **order}
        return [labels_of(pf.Loader(dataset, plain, rank=rank, **options)) for rank in range(2)]

    assert ranks({189, 199}) == [[1] * 500] * 2
    with pytest.raises(pf.DecodeError, match="most files fail"):
        ranks({199})


def test_collate_fn_is_not_for_items(photos, plain):
    with pytest.raises(TypeError, match="collate="):
        pf.Loader(photos, plain, batch_size=2).collate_fn(photos)
