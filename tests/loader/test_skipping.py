import errno
import itertools
import os

import numpy as np
import pytest

import pixfeed as pf
from tests.loader.support import contents, damage, labels_of
from tests.support import encode, textured


def assert_aligned(batches, photos, pipe):
    for images, labels in batches:
        assert np.array_equal(images, pipe.batch([photos[label][0] for label in labels]))


def test_raise_names_the_first_bad_file_after_the_batches_before_it(photos, plain):
    damage(photos, 9, 10, 13)
    batches = iter(pf.Loader(photos, plain, batch_size=4, threads=4))
    assert labels_of(itertools.islice(batches, 2)) == list(range(8))
    with pytest.raises(pf.DecodeError, match="photo09.jpeg"):
        next(batches)


@pytest.mark.parametrize("cache_bytes", [0, 10**6])
def test_a_source_without_a_path_is_named_by_its_index(plain, cache_bytes):
    good = encode(textured(40, 40), "JPEG")
    dataset = [(good, 0), (b"junk", 1), {"image": {"bytes": good[:900], "path": "a.jpg"}, "label": 2}, *[(good, 0)] * 3]
    with pytest.raises(pf.DecodeError, match=r"dataset\[1\]"):
        list(pf.Loader(dataset, plain, batch_size=2, cache_bytes=cache_bytes))
    loader = pf.Loader(dataset, plain, batch_size=2, cache_bytes=cache_bytes, on_error="skip")
    list(loader)
    assert [error.name for error in loader.skipped] == ["dataset[1]", "dataset[2] (a.jpg)"]


def test_skip_keeps_labels_aligned_and_lists_each_file_once(photos, plain):
    damage(photos, 0, 4, 5, 6, 7)
    os.remove(photos[22][0])
    loader = pf.Loader(photos, plain, batch_size=4, on_error="skip")
    for _ in range(2):
        batches = list(loader)
        assert [len(labels) for _, labels in batches] == [3, 4, 4, 4, 2]
        assert labels_of(batches) == [1, 2, 3, *range(8, 22)]
        assert_aligned(batches, photos, plain)
        assert [error.name for error in loader.skipped] == [photos[index][0] for index in (0, 4, 5, 6, 7, 22)]


def test_skip_covers_a_dataset_that_cannot_read_its_own_file(photos, plain):
    class Reading(list):
        def __getitem__(self, index):
            with open(photos[index][0], "rb") as file:
                return file.read(), index

    os.remove(photos[2][0])
    loader = pf.Loader(Reading(photos), plain, batch_size=4, on_error="skip")
    assert labels_of(loader) == [0, 1, *range(3, 23)]
    assert photos[2][0] in str(loader.skipped[0])


def test_skip_does_not_hide_a_fault_in_the_users_code(photos):
    pipe = pf.Pipeline([pf.Apply(lambda image, rng: 1 / 0), pf.Resize((8, 8))])
    with pytest.raises(ZeroDivisionError):
        list(pf.Loader(photos, pipe, batch_size=4, on_error="skip"))


@pytest.mark.parametrize("batch_size", [1, 3])
def test_padded_ranks_stay_in_step_even_when_a_whole_batch_fails(photos, plain, batch_size):
    bad = {0, 1, 2, 7, 22}
    damage(photos, *bad)
    options = {"batch_size": batch_size, "on_error": "skip", "shard": "pad", "world_size": 2}
    ranks = [list(pf.Loader(photos, plain, rank=rank, **options)) for rank in range(2)]
    for batches in ranks:
        assert [len(labels) for _, labels in batches] == [batch_size] * (12 // batch_size)
        assert_aligned(batches, photos, plain)
    assert set(labels_of(ranks[0] + ranks[1])) == set(range(23)) - bad


def test_stand_ins_come_from_the_samplers_own_samples(photos, plain):
    damage(photos, 10, 11)
    options = {"batch_size": 2, "on_error": "skip", "shard": False, "rank": 0, "world_size": 2}
    assert labels_of(pf.Loader(photos, plain, sampler=[10, 11, 12, 13], **options)) == [12, 13, 12, 13]


def test_exact_ranks_repeat_nothing(photos, plain):
    damage(photos, 0, 1, 5)
    options = {"batch_size": 2, "on_error": "skip", "shard": "exact", "world_size": 2}
    labels = [label for rank in range(2) for label in labels_of(pf.Loader(photos, plain, rank=rank, **options))]
    assert sorted(labels) == [2, 3, 4, *range(6, 23)]


@pytest.mark.parametrize("sharding", [{}, {"shard": "pad", "rank": 0, "world_size": 2}])
def test_skipping_resumes_from_any_batch(photos, augment, sharding):
    damage(photos, 3, 4, 5, 6, 12)
    options = {"batch_size": 2, "on_error": "skip", **sharding}
    loader = pf.Loader(photos, augment, **options)
    batches, states = zip(*[(batch, loader.state_dict()) for batch in loader], strict=True)
    for done, state in enumerate(states, 1):
        resumed = pf.Loader(photos, augment, threads=3, **options)
        resumed.load_state_dict(state)
        assert contents(resumed) == contents(batches[done:])


@pytest.mark.parametrize(
    "options", [{}, {"sampler": pf.EndlessSampler(23)}, {"shard": "pad", "rank": 1, "world_size": 2}], ids=str
)
@pytest.mark.parametrize("bad", [18, 23])
def test_it_gives_up_when_most_files_fail(photos, plain, options, bad):
    damage(photos, *range(bad))
    with pytest.raises(pf.DecodeError, match=r"photo.*most files fail"):
        list(pf.Loader(photos, plain, batch_size=4, on_error="skip", **options))


def test_it_goes_on_when_fewer_than_half_fail_even_if_they_come_first(photos, plain):
    damage(photos, *range(11))
    assert labels_of(pf.Loader(photos, plain, batch_size=2, on_error="skip")) == list(range(11, 23))


def test_it_gives_up_early_on_a_large_broken_dataset(plain):
    loader = pf.Loader([(b"junk", 0)] * 100_000, plain, batch_size=10, on_error="skip")
    with pytest.raises(pf.DecodeError, match="100 of 100 tried"):
        list(loader)


def test_a_dataset_that_runs_out_of_descriptors_is_not_skipped():
    class Exhausted(list):
        def __getitem__(self, index):
            raise OSError(errno.EMFILE, "Too many open files")

    with pytest.raises(OSError, match="Too many open files"):
        list(pf.Loader(Exhausted([0]), pf.Pipeline([]), batch_size=1, on_error="skip"))
