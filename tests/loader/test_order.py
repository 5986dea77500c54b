import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixfeed.datasets.samplers import EndlessSampler, shuffled
from pixfeed.loader.order.epoch import Epoch
from pixfeed.loader.order.order import Order
from pixfeed.loader.order.progress import Place
from pixfeed.loader.order.ranks import Sharding

SIZES = {"length": st.integers(1, 90), "batch_size": st.integers(1, 9), "ranks": st.integers(1, 7)}


def indices(order, epoch=0, position=0):
    return [[index for index, _ in batch] for batch in Epoch(order, Place(epoch, 0, position)).batches()]


def on_each_rank(mode, ranks, *arguments, is_gathered=False, **options):
    orders = [Order(*arguments, sharding=Sharding(mode, rank, ranks, is_gathered), **options) for rank in range(ranks)]
    batches = [indices(order) for order in orders]
    assert [order.batch_count() for order in orders] == [len(own) for own in batches]
    return batches


def rows(order, position):
    return (batch.tolist() for batch in Epoch(order, Place(position=position)).batches())


def flat(nested):
    return [index for own in nested for batch in own for index in batch]


@pytest.mark.parametrize("varied", ["seed", "epoch"])
def test_every_permutation_is_equally_likely(varied):
    counts = Counter(tuple(shuffled(4, **{"seed": 0, "epoch": 0, varied: k})) for k in range(4800))
    assert len(counts) == 24
    assert sum((count - 200) ** 2 / 200 for count in counts.values()) < 49.7  # chi-squared, 23 degrees, p = 0.001


def test_neighbouring_seeds_share_no_shuffle():
    assert len({tuple(shuffled(30, seed, epoch)) for seed in range(10) for epoch in range(10)}) == 100


@given(**SIZES, drop_last=st.booleans())
def test_pad_gives_every_rank_batches_of_the_same_sizes(length, batch_size, ranks, drop_last):
    batches = on_each_rank("pad", ranks, length, batch_size, shuffle=True, drop_last=drop_last)
    assert len({tuple(map(len, own)) for own in batches}) == 1
    if drop_last:
        assert all(len(batch) == batch_size for batch in batches[0])
    else:
        assert set(flat(batches)) == set(range(length))
        assert len(flat(batches)) < length + ranks


@given(**SIZES)
def test_exact_neither_repeats_nor_drops(length, batch_size, ranks):
    assert sorted(flat(on_each_rank("exact", ranks, length, batch_size, shuffle=True))) == list(range(length))


@given(**SIZES, mode=st.sampled_from(["pad", "exact"]), by_sampler=st.booleans())
def test_ranks_take_whole_consecutive_batches(length, batch_size, ranks, mode, by_sampler):
    sequence = shuffled(length, 0, 0).tolist() if by_sampler else list(range(length))
    whole = [sequence[start : start + batch_size] for start in range(0, length, batch_size)]
    batches = on_each_rank(mode, ranks, length, batch_size, sampler=sequence if by_sampler else None)
    assert set(flat(batches)) == set(sequence)
    if mode == "pad":
        assert len({tuple(map(len, own)) for own in batches}) == 1
    if by_sampler or len(whole) >= ranks:
        for rank, own in enumerate(batches):
            assert all(ours[: len(batch)] == batch for ours, batch in zip(own, whole[rank::ranks], strict=False))
            assert mode == "pad" or own == whole[rank::ranks]
    else:
        assert len(flat(batches)) < length + ranks
        assert length < ranks or all(batches)


@given(sizes=st.lists(st.integers(1, 5), min_size=1, max_size=20), ranks=st.integers(1, 7))
def test_ranks_take_a_batch_samplers_batches_in_turn(sizes, ranks):
    whole = [each.tolist() for each in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])]
    padded = list(itertools.islice(itertools.cycle(whole), len(whole) + -len(whole) % ranks))
    for mode, expected in ("exact", whole), ("pad", padded):
        assert on_each_rank(mode, ranks, 100, None, sampler=whole) == [expected[rank::ranks] for rank in range(ranks)]


@given(**SIZES, shuffle=st.booleans())
def test_under_accelerate_the_padding_comes_last(length, batch_size, ranks, shuffle):
    batches = on_each_rank("pad", ranks, length, batch_size, shuffle=shuffle, is_gathered=True)
    assert sorted(flat(zip(*batches, strict=True))[:length]) == list(range(length))


@pytest.mark.frameworks
@pytest.mark.parametrize("drop_last", [False, True])
def test_pad_equals_accelerates_sharding(drop_last):
    from accelerate.data_loader import BatchSamplerShard
    from torch.utils.data import BatchSampler

    for length, size, ranks in itertools.product((1, 5, 12, 23, 170), (1, 2, 4, 150), (2, 3, 8)):
        theirs = [list(BatchSamplerShard(BatchSampler(range(length), size, drop_last), ranks, k)) for k in range(ranks)]
        assert on_each_rank("pad", ranks, length, size, drop_last=drop_last, is_gathered=True) == theirs


@pytest.mark.frameworks
@pytest.mark.parametrize(("length", "ranks"), [(10, 4), (2, 5), (12, 3), (70, 200)])
def test_a_shuffle_is_padded_and_divided_as_by_torchs_distributed_sampler(length, ranks):
    from torch.utils.data import DistributedSampler

    for rank, own in enumerate(on_each_rank("pad", ranks, length, 2, shuffle=True)):
        places = list(DistributedSampler(range(length), ranks, rank, shuffle=False))
        assert flat([own]) == shuffled(length, 0, 0)[places].tolist()


@given(sampler=st.lists(st.integers(0, 9), max_size=100), batch_size=st.integers(1, 9), position=st.integers(0, 100))
def test_only_a_repeated_sample_gets_other_draws(sampler, batch_size, position):
    order = Order(10, batch_size, sampler=sampler)
    samples = flat([rows(order, 0)])
    assert len({draw for _, draw in samples}) == len(sampler)
    assert [index == draw for index, draw in samples] == [index not in sampler[:k] for k, index in enumerate(sampler)]
    assert flat([rows(order, position)]) == samples[position:]


def test_endless_is_uniform_with_replacement():
    values = np.array(list(itertools.islice(EndlessSampler(range(10), seed=3), 10000)))
    assert ((np.bincount(values) - 1000) ** 2 / 1000).sum() < 27.9  # chi-squared, 9 degrees, p = 0.001
    assert 900 < np.count_nonzero(values[1:] == values[:-1]) < 1100


def test_endless_follows_seed_and_epoch():
    def start(seed, epoch):
        sampler = EndlessSampler(1000, seed=seed)
        sampler.set_epoch(epoch)
        return tuple(itertools.islice(sampler, 10))

    assert start(1, 2) == start(1, 2)
    assert len({start(1, 2), start(2, 1), start(1, 1), start(None, 0), start(None, 0)}) == 5


def test_endless_resumes_anywhere_without_replaying():
    order = Order(50, 7, sampler=EndlessSampler(50))
    whole = list(itertools.islice(rows(order, 0), 200))
    assert list(itertools.islice(rows(order, 7 * 140), 60)) == whole[140:]
    assert len(next(Epoch(order, Place(position=10**15)).batches())) == 7


@pytest.mark.parametrize(
    ("sampler", "error", "message"),
    [([0, 5], IndexError, "index 5"), ([-1], IndexError, "index -1"), ([[0, 1]], TypeError, "one integer at a time")],
)
def test_a_samplers_bad_index_is_refused(sampler, error, message):
    with pytest.raises(error, match=message):
        indices(Order(5, 2, sampler=sampler))
