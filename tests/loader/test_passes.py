"""When a pass's epoch, rank and pipeline are settled. test_trainers.py has the same inside the real trainers."""

import itertools
import pickle
import random
import warnings

import numpy as np
import pytest

import pixfeed as pf
from pixfeed.loader import ranks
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


def test_the_epoch_is_settled_at_the_first_batch(photos, augment):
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
    unseeded = pf.Loader(
        photos, augment, batch_size=8, sampler=data.RandomSampler(photos), shard="pad", rank=0, world_size=2
    )
    with pytest.raises(UserWarning, match="one seed"):
        list(unseeded)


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
def test_the_rank_is_settled_when_a_pass_starts(photos, plain, monkeypatch, rank, size):
    monkeypatch.setattr(ranks, "usable_cores", lambda: 8)
    loader, unchosen = (pf.Loader(photos, plain, batch_size=2, shard=shard) for shard in ("pad", None))
    unseeded = pf.Loader(photos, plain, batch_size=2, shard="pad", shuffle=True, seed=None)
    set_variables(monkeypatch, LOCAL_WORLD_SIZE=4, **{rank: 5, size: 8})
    assert (len(loader), loader.threads, labels_of(loader)) == (2, 2, [5, 13, 21])
    with pytest.raises(ValueError if rank == "RANK" else UserWarning, match="shard="):
        list(unchosen)
    with pytest.raises(ValueError, match="same integer seed"):
        list(unseeded)


@pytest.mark.parametrize("size", ["WORLD_SIZE", "SLURM_NTASKS"])
def test_a_process_whose_rank_is_unknown_is_warned(photos, plain, monkeypatch, size):
    set_variables(monkeypatch, SLURM_PROCID=0, **{size: 2})
    with pytest.warns(UserWarning, match=f"every sample: {size} is 2"):
        assert labels_of(pf.Loader(photos, plain, batch_size=8, shard="pad")) == list(range(23))
    with warnings.catch_warnings(action="error"):
        list(pf.Loader(photos, plain, batch_size=8, shard=False))


def test_exact_ranks_resume_from_one_state_when_a_whole_batch_was_skipped(photos, plain):
    damage(photos, 4, 6, 9, 11)
    options = {"batch_size": 2, "on_error": "skip", "shard": "exact", "world_size": 2}
    for steps, saver in itertools.product(range(1, 6), range(2)):
        before, after = ([pf.Loader(photos, plain, rank=rank, **options) for rank in range(2)] for _ in range(2))
        seen = [label for loader in before for label in labels_of(itertools.islice(loader, steps))]
        for loader in after:
            loader.load_state_dict(before[saver].state_dict())
            seen += labels_of(loader)
        assert sorted(seen) == sorted(set(range(23)) - {4, 6, 9, 11})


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
    def ranks(bad):
        dataset = [(b"junk", 0)] * bad + [(textured(20, 20), 1)] * (1000 - bad)
        options = {"batch_size": 10, "on_error": "skip", "shard": "pad", "world_size": 2, **order}
        return [labels_of(pf.Loader(dataset, plain, rank=rank, **options)) for rank in range(2)]

    assert ranks(198) == [[1] * 500] * 2
    with pytest.raises(pf.DecodeError, match="100 of 100 tried"):
        ranks(200)


def test_collate_fn_is_not_for_items(photos, plain):
    with pytest.raises(TypeError, match="collate="):
        pf.Loader(photos, plain, batch_size=2).collate_fn(photos)
