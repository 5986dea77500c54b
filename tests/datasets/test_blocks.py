import collections
import gc
import json
import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from pixfeed.datasets.storage.block_cache import BlockCache
from pixfeed.datasets.storage.blocks import Blocks
from tests.datasets.archives import write_parquet
from tests.loader.support import contents, labels_of


def blocks(counts, window):
    """Blocks of one byte each."""
    starts = np.cumsum([0, *counts])
    return Blocks(starts, BlockCache(None, starts, np.ones(len(counts), int), window_bytes=window, is_remote=True))


def most_in_use(numbers):
    first = np.unique(numbers, return_index=True)[1]
    last = len(numbers) - 1 - np.unique(numbers[::-1], return_index=True)[1]
    return max(((first <= start) & (start <= last)).sum() for start in first)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=300).filter(any), st.integers(0, 400), st.integers(0, 9))
def test_an_epoch_is_a_permutation(counts, window, seed):
    assert sorted(blocks(counts, window).shuffled(seed, 0).tolist()) == list(range(sum(counts)))


def test_the_order_is_pinned_and_follows_seed_and_epoch():
    dataset = blocks([3, 5, 4, 4] * 10, window=8)
    assert dataset.shuffled(7, 2)[:12].tolist() == [113, 84, 126, 91, 112, 85, 127, 90, 114, 86, 48, 89]
    assert len({dataset.shuffled(seed, epoch).tobytes() for seed in range(3) for epoch in range(3)}) == 9


@pytest.mark.parametrize("window", [4, 12, 51, 200])
def test_the_window_is_bounded_and_used(window):
    dataset = blocks(np.random.default_rng(0).integers(80, 120, 1000), window)
    numbers = dataset.cache.block_of(dataset.shuffled(0, 0))
    assert window <= most_in_use(numbers) <= 1.3 * window + 1
    mixed = [len(set(batch)) for batch in numbers[: 256 * 300].reshape(300, 256).tolist()]
    assert np.median(mixed) >= 0.65 * window


@pytest.mark.parametrize("ranks", [2, 3, 4, 6, 8, 12, 24])
def test_ranks_read_different_blocks(ranks):
    dataset = blocks(np.random.default_rng(0).integers(15, 30, 2000), window=51)
    numbers = dataset.cache.block_of(dataset.shuffled(0, 0))
    assert sum(len(set(numbers[rank::ranks].tolist())) for rank in range(ranks)) < 1.05 * 2000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    write_parquet(folder, [83, 7, 110])
    return folder


@pytest.fixture
def rows(folder):
    """200 rows in 41 groups, with the smallest window, and a count of each group's loads."""
    dataset = pf.Parquet(folder, window_bytes=0)
    dataset.loads, load = collections.Counter(), dataset._cache.load
    dataset._cache.load = lambda number: dataset.loads.update([number]) or load(number)
    return dataset


@pytest.mark.parametrize("options", [{"shuffle": True}, {"shuffle": True, "drop_last": True, "threads": 5}, {}])
def test_an_epoch_loads_each_block_once_and_holds_few(rows, plain, options):
    held, labels = 0, []
    for _, batch in pf.Loader(rows, plain, batch_size=3, **options):
        held = max([held, *(len(reader.held) for reader in rows._cache.passes)])
        labels += batch.tolist()
    assert len(set(labels)) == len(labels) == (198 if options.get("drop_last") else 200)
    assert set(rows.loads.values()) == {1}
    assert 0 < held < 20
    assert not rows._cache.passes


def test_resuming_anywhere_and_on_other_ranks(rows, augment):
    def loader(**options):
        return pf.Loader(rows, augment, shuffle=True, seed=5, **{"batch_size": 24, **options})

    first, states, batches = loader(), [], []
    for batch in first:
        batches += contents([batch])
        states.append(json.loads(json.dumps(first.state_dict())))
    for done, state in enumerate(states, 1):
        resumed = loader(threads=1)
        resumed.load_state_dict(state)
        assert contents(resumed) == batches[done:]
    rest = [label for *_, labels in batches[2:] for label in labels]
    for rank in range(3):
        resumed = loader(batch_size=7, shard="exact", rank=rank, world_size=3)
        resumed.load_state_dict(states[1])
        assert labels_of(resumed) == rest[rank::3]
    assert contents(first) != batches


def test_a_state_costs_no_read_and_knows_its_window(rows, folder, plain):
    state = pf.Loader(rows, plain, batch_size=4, shuffle=True).state_dict()
    pf.Loader(pf.split(rows, 0.5, stratify=False)[0], plain, batch_size=4).state_dict()
    assert not rows.loads
    with pytest.raises(ValueError, match="order was 'shuffled in blocks"):
        pf.Loader(pf.Parquet(folder), plain, batch_size=4, shuffle=True).load_state_dict(state)


def test_both_parts_of_a_split_are_read_by_blocks_at_the_same_time(rows, plain):
    parts = pf.split(rows, 0.5, stratify=False)
    loaders = [pf.Loader(part, plain, batch_size=10, shuffle=True) for part in parts]
    for part, batches in zip(parts, zip(*zip(*loaders, strict=True), strict=True), strict=True):
        assert sorted(labels_of(batches)) == part.indices.tolist()
    assert max(rows.loads.values()) <= 2


def test_a_sampler_gets_its_own_order(rows, plain):
    order = np.random.default_rng(0).integers(0, 200, 60).tolist()
    assert labels_of(pf.Loader(rows, plain, batch_size=8, sampler=order, threads=3)) == order
    assert len(rows._cache._recent) <= 2


def test_an_abandoned_pass_lets_go_of_its_blocks_and_threads(rows, plain):
    next(iter(pf.Loader(rows, plain, batch_size=2, shuffle=True)))
    gc.collect()
    assert not rows._cache.passes
    for thread in threading.enumerate():
        if thread.name.startswith("pixfeed-fetch"):
            thread.join(10)
            assert not thread.is_alive()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_in_the_middle_of_a_pass(rows, plain):
    batches = iter(pf.Loader(rows, plain, batch_size=4))
    next(batches)
    if not (child := os.fork()):
        try:
            os._exit(sorted(labels_of(pf.Loader(rows, plain, batch_size=9, shuffle=True))) != list(range(200)))
        finally:
            os._exit(2)
    assert labels_of(batches) == list(range(4, 200))
    assert os.waitpid(child, 0)[1] == 0
