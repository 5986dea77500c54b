import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf
from tests.loader.support import contents, labels_of
from tests.support import encode, textured


def test_batches_hold_the_pipelines_values_in_order(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=5, threads=3)
    batches = list(loader)
    assert len(loader) == 5
    assert [len(labels) for _, labels in batches] == [5, 5, 5, 5, 3]
    assert labels_of(batches) == list(range(23))
    expected = np.stack([plain(path) for path, _ in photos])
    np.testing.assert_array_equal(np.concatenate([images for images, _ in batches]), expected, strict=True)


def test_drop_last(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=5, drop_last=True)
    assert (len(loader), labels_of(loader)) == (4, list(range(20)))


def test_an_empty_dataset_gives_no_batch(plain):
    loader = pf.Loader([], plain, batch_size=4, shuffle=True)
    loader.load_state_dict(loader.state_dict())
    assert (len(loader), list(loader)) == (0, [])


def test_each_pass_is_another_epoch_and_set_epoch_returns_to_one(photos, augment):
    loader = pf.Loader(photos, augment, batch_size=4, shuffle=True)
    epochs = [contents(loader) for _ in range(3)]
    orders = [tuple(label for *_, labels in epoch for label in labels) for epoch in epochs]
    assert len(set(orders)) == 3
    assert all(sorted(order) == list(range(23)) for order in orders)
    loader.set_epoch(1)
    next(iter(loader))
    assert contents(loader) == epochs[2]
    for _ in range(2):
        loader.set_epoch(0)
        assert contents(loader) == epochs[0]


def test_the_seed_alone_decides_the_bytes(photos, augment):
    def run(seed, threads):
        loader = pf.Loader(photos, augment, batch_size=4, shuffle=True, seed=seed, threads=threads)
        return contents(loader) + contents(loader)

    assert run(1, 1) == run(1, 2) == run(1, 9)
    assert run(1, 2) != run(2, 2)
    assert run(None, 2) != run(None, 2)


def test_a_samples_draws_follow_its_index_and_the_epoch(photos, augment):
    expected = augment.batch([path for path, _ in photos], seed=7)
    loader = pf.Loader(photos, augment, batch_size=6, shuffle=True, seed=7)
    assert all(np.array_equal(images, expected[labels]) for images, labels in loader)
    assert not any(np.array_equal(images, expected[labels]) for images, labels in loader)


def test_a_row_that_the_caller_holds_is_never_overwritten(photos, augment):
    loader = pf.Loader(photos, augment, batch_size=2, shuffle=True, threads=4)
    held = [(images[0, 1:], images[0, 1:].copy()) for _ in range(3) for images, _ in loader]
    assert all(np.array_equal(view, copy) for view, copy in held)


def test_what_the_caller_did_to_a_batch_never_shows_in_a_later_one(photos, augment):
    expected = contents(pf.Loader(photos, augment, batch_size=1))
    for step, (images, labels) in enumerate(pf.Loader(photos, augment, batch_size=1)):
        assert contents([(images, labels)]) == [expected[step]]
        assert images.flags.owndata
        images[:] = 0
        images.flags.writeable = step % 2 == 0


def test_two_passes_at_once_do_not_disturb_each_other(photos, augment):
    loader = pf.Loader(photos, augment, batch_size=4, shuffle=True)
    first, second = zip(*zip(loader, loader, strict=True), strict=True)
    loader.set_epoch(0)
    assert [contents(first), contents(second)] == [contents(loader), contents(loader)]


def test_every_kind_of_source_and_row(plain):
    from PIL import Image

    image = textured(30, 40)
    data = encode(image)
    dataset = [
        (data, 0),
        [image, 1],
        (Image.fromarray(image), 2),
        {"image": {"bytes": data, "path": None}, "label": 3, "caption": "x"},
        {"fine_label": 4, "img": data},
        {"photo": data, "label": 5},
    ]
    ((images, labels),) = pf.Loader(dataset, plain, batch_size=8)
    assert labels.tolist() == list(range(6))
    assert (images == plain(image)).all()
    ((images, _),) = pf.Loader([(image[:, :, ::-1], 0)], plain, batch_size=1, source_channels="BGR")
    assert (images == plain(image)).all()


@pytest.mark.parametrize("item", [7, (), {"a": 1, "b": 2}, {"image": b"", "a": 1, "b": 2}])
def test_an_item_of_another_form_is_named(plain, item):
    with pytest.raises(TypeError, match=r"dataset\[0\] must be \(source, label\)"):
        list(pf.Loader([item], plain, batch_size=1, on_error="skip"))


@pytest.mark.frameworks
@pytest.mark.parametrize("decode", [False, True])
def test_a_hugging_face_dataset(photos, augment, decode):
    import datasets

    rows = {"image": [Path(path).read_bytes() for path, _ in photos], "label": list(range(23))}
    dataset = datasets.Dataset.from_dict(rows).cast_column("image", datasets.Image(decode=decode))
    loader = pf.Loader(dataset, augment, batch_size=5, shuffle=True, cache_bytes=10**6)
    loader.load_state_dict(loader.state_dict())
    assert contents(loader) == contents(pf.Loader(photos, augment, batch_size=5, shuffle=True))


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([1, 2], np.int64),
        ([1, 2.5], np.float64),
        ([np.float32(1), np.float32(2)], np.float32),
        ([np.array(1), np.array(2)], np.int64),
        (["a", "b"], None),
        ([1, None], None),
        ([[1, 2], [3, 4]], None),
        ([2**70, 1], None),
    ],
)
def test_numbers_come_as_an_array_and_anything_else_as_a_list(plain, labels, dtype):
    ((_, batch),) = pf.Loader([(textured(20, 20), label) for label in labels], plain, batch_size=2)
    assert list(batch) == labels
    assert type(batch) is list if dtype is None else batch.dtype == dtype


def test_a_sampler_sets_the_order_and_a_repeat_gets_another_crop(photos, augment):
    loader = pf.Loader(photos, augment, batch_size=3, sampler=[4, 4, 20, 4])
    (images, _), _ = batches = list(loader)
    assert (len(loader), labels_of(batches)) == (2, [4, 4, 20, 4])
    assert not np.array_equal(images[0], images[1])


class Rotating:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        return iter([self.epoch])


def test_the_epoch_can_be_set_on_the_loader_or_on_its_sampler(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=1, sampler=Rotating())
    assert labels_of(loader) + labels_of(loader) == [0, 1]
    loader.set_epoch(5)
    assert labels_of(loader) == [5]
    loader.sampler.set_epoch(9)
    assert labels_of(loader) + labels_of(loader) == [9, 10]


def test_a_spent_iterator_as_sampler_is_an_error_not_an_empty_epoch(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=2, sampler=iter([1, 2, 3]))
    assert labels_of(loader) == [1, 2, 3]
    with pytest.raises(ValueError, match="used up"):
        list(loader)


@pytest.mark.frameworks
def test_torchs_samplers(photos, plain):
    import torch
    from torch.utils import data

    sampler = data.WeightedRandomSampler([1.0] * 3 + [0.0] * 20, 10, generator=torch.Generator().manual_seed(0))
    expected = list(sampler)
    sampler.generator.manual_seed(0)
    assert labels_of(pf.Loader(photos, plain, batch_size=4, sampler=sampler)) == expected
    assert labels_of(pf.Loader(data.Subset(photos, [9, 2]), plain, batch_size=4, sampler=torch.arange(2))) == [9, 2]
    own_part = data.DistributedSampler(photos, num_replicas=2, rank=1)
    with pytest.raises(ValueError, match="shard=False"):
        pf.Loader(photos, plain, batch_size=4, sampler=own_part, shard="pad", rank=1, world_size=2)


def test_an_endless_loader_has_no_length_and_only_full_batches(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=10, sampler=pf.EndlessSampler(photos, seed=4))
    assert labels_of(itertools.islice(loader, 9)) == list(itertools.islice(pf.EndlessSampler(23, seed=4), 90))
    with pytest.raises(TypeError, match="no len"):
        len(loader)


def test_a_dataset_may_grow_between_passes(photos, plain):
    dataset = photos[:3]
    loader = pf.Loader(dataset, plain, batch_size=2)
    list(loader)
    dataset += photos[3:5]
    assert (len(loader), labels_of(loader)) == (3, [0, 1, 2, 3, 4])


def test_a_loader_can_be_pickled_for_a_spawned_process(photos, augment):
    loader = pf.Loader(photos, augment, batch_size=4, shuffle=True, cache_bytes=10**6)
    list(loader)
    assert contents(pickle.loads(pickle.dumps(loader))) == contents(loader)


def test_unequal_shapes_name_both_files(photos):
    with pytest.raises(ValueError, match="photo00.jpeg.*photo01.jpeg"):
        list(pf.Loader(photos, pf.Pipeline([pf.Flip()]), batch_size=2, on_error="skip"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": "folder"}, "dataset must"),
        ({"dataset": {"a.jpg", "b.jpg"}}, "dataset must"),
        ({"pipe": print}, "pipe must"),
        ({"batch_size": 0}, "batch_size must be at least 1, got 0"),
        ({"threads": 0}, "threads"),
        ({"seed": 1.5}, "seed"),
        ({"shuffle": "no"}, "shuffle"),
        ({"on_error": "ignore"}, "on_error"),
        ({"to": "jax"}, "to must"),
        ({"cache_bytes": -1}, "cache_bytes"),
        ({"sampler": 3}, "sampler must"),
        ({"sampler": [0], "shuffle": True}, "give one"),
        ({"shard": True}, "shard must"),
        ({"shard": "pad", "rank": 1}, "together"),
        ({"shard": "pad", "rank": 2, "world_size": 2}, "rank must be at most 1"),
        ({"rank": 0, "world_size": 2}, "shard must be chosen"),
        ({"shard": "exact", "drop_last": True}, "drop_last"),
        ({"shard": "pad", "rank": 0, "world_size": 2, "shuffle": True, "seed": None}, "same integer seed"),
    ],
)
def test_wrong_arguments_are_refused_at_once(plain, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pf.Loader(**{"dataset": [], "pipe": plain, "batch_size": 2, **options})


def test_named_views_take_their_own_entries_of_a_row(photos, plain):
    rows = [{"left": photos[k][0], "right": photos[k + 1][0], "label": k} for k in range(3)]
    images, labels = next(iter(pf.Loader(rows, pf.Views({"left": plain, "right": plain}), batch_size=3)))
    assert labels.tolist() == [0, 1, 2]
    assert np.array_equal(images["right"], plain.batch([row["right"] for row in rows]))
