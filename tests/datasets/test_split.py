import collections
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from tests.datasets.archives import write_shards
from tests.loader.support import contents, labels_of

class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=9)


def labelled(sizes):
    return [(f"{label}-{number}.jpg", f"class {label}") for label, size in enumerate(sizes) for number in range(size)]


@given(class_sizes, st.floats(0.3, 0.7), st.integers(0, 5))
def test_a_split_keeps_each_class_share(sizes, fraction, seed):
    dataset = labelled(sizes)
    rest, held = pf.split(dataset, fraction, seed=seed, stratify=True)
    assert sorted([*rest, *held]) == sorted(dataset)
    assert len(held) == round(fraction * len(dataset))
    counts = collections.Counter(held.targets)
    assert all(abs(counts[f"class {k}"] - size * len(held) / len(dataset)) < 1 for k, size in enumerate(sizes))
    assert list(pf.split(dataset, fraction, seed=seed)[1]) == list(held)


def test_splits_are_pinned_and_uniform():
    assert pf.split(labelled([9, 11]), 4, seed=1)[1].indices.tolist() == [3, 7, 11, 18]
    held = np.concatenate([pf.split(labelled([1, 1, 2]), 1, seed=seed)[1].indices for seed in range(200)])
    assert set(held.tolist()) == {2, 3}
    held = np.concatenate([pf.split(range(4), 1, seed=seed)[1].indices for seed in range(200)])
    assert np.bincount(held).min() > 30


@pytest.mark.parametrize("fraction", [0, 1.0, 0.01, -0.5, 10, 1.5, float("nan")])
def test_a_fraction_must_leave_two_parts(fraction):
    with pytest.raises(ValueError, match="fraction must be"):
        pf.split(labelled([5, 5]), fraction)


def test_labels_that_are_no_classes():
    measured = [("a.jpg", number / 7) for number in range(10)]
    assert len(pf.split(measured, 0.2)[1]) == 2
    with pytest.raises(TypeError, match="stratify=True needs one class for each sample"):
        pf.split(measured, 0.2, stratify=True)
    with pytest.raises(TypeError, match="BalancedSampler needs .* no labels"):
        pf.BalancedSampler(pf.Images(["a.jpg"]))


def test_parts_work_as_datasets(tmp_path, augment):
    items = write_shards(tmp_path, [10, 10])
    rest, held = pf.split(pf.Shards(tmp_path), 0.5, stratify=False)
    part = pickle.loads(pickle.dumps(pf.split(rest, 3, stratify=False)[0]))
    loader = pf.Loader(part, augment, batch_size=3, shuffle=True)
    expected = pf.Loader([items[label] for label in part.labels], augment, batch_size=3, shuffle=True)
    assert contents(loader) == contents(expected)
    with pytest.raises(ValueError, match="another dataset"):
        pf.Loader(held, augment, batch_size=3).load_state_dict(pf.Loader(rest, augment, batch_size=3).state_dict())


def test_a_part_of_a_subclass_gives_its_items(tmp_path, plain):
    class Negated(pf.Shards):
        def __getitem__(self, index):
            source, label = super().__getitem__(index)
            return source, -label

    write_shards(tmp_path, [6])
    part, _ = pf.split(Negated(tmp_path), 2)
    assert labels_of(pf.Loader(part, plain, batch_size=4)) == (-part.indices).tolist()


@given(class_sizes, st.integers(0, 5))
def test_a_balanced_epoch_is_even_between_and_within_classes(sizes, seed):
    sampler = pf.BalancedSampler(labelled(sizes), seed=seed)
    uses = np.bincount(list(sampler), minlength=sum(sizes))
    by_class = np.split(uses, np.cumsum(sizes)[:-1])
    assert uses.sum() == len(sampler) == sum(sizes)
    assert np.ptp([each.sum() for each in by_class]) <= 1
    assert max(map(np.ptp, by_class)) <= 1


def test_a_balanced_loader_changes_each_epoch_and_resumes(photos, augment):
    dataset = [(path, int(index < 3)) for path, index in photos]
    assert list(pf.BalancedSampler(dataset, seed=1))[:6] == [0, 3, 17, 1, 1, 2]

    def loader():
        return pf.Loader(dataset, augment, batch_size=5, sampler=pf.BalancedSampler(dataset, seed=1))

    first, resumed = loader(), loader()
    epoch, batches = contents(first), iter(first)
    assert contents([next(batches)]) != epoch[:1]
    resumed.load_state_dict(first.state_dict())
    assert contents(resumed) == contents(batches)


def test_a_group_is_never_divided_and_classes_keep_their_shares():
    groups = np.random.default_rng(0).integers(0, 200, 2000)
    items = [(b"", int(group % 4 == 0)) for group in groups]
    rest, held = pf.split(items, 0.2, groups=groups)
    assert not set(groups[rest.indices]) & set(groups[held.indices])
    assert abs(len(held) - 400) < 15
    assert abs(held.labels.mean() - rest.labels.mean()) < 0.04
    assert np.array_equal(pf.split(items, 0.2, groups=[f"p{group}" for group in groups])[1].indices, held.indices)
    for wrong in groups[1:], [7] * 2000:
        with pytest.raises(ValueError, match="groups must have"):
            pf.split(items, 0.2, groups=wrong)
