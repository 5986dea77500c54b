import hashlib
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf
from tests.loader.support import contents, damage, labels_of
from tests.support import encode, textured


class Unsized:
    def __init__(self, indices):
        self.indices = indices

    def __iter__(self):
        return iter(self.indices)


ORDERS = {
    "sequential": dict,
    "shuffled": lambda: {"shuffle": True, "seed": 5, "drop_last": True},
    "sampler": lambda: {"sampler": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7]},
    "unsized": lambda: {"sampler": Unsized([k * 7 % 23 for k in range(26)])},
    "batches": lambda: {"batch_sampler": [[3, 1], [4], [1, 5, 9], [2, 6]], "batch_size": None},
    "endless": lambda: {"sampler": pf.EndlessSampler(23)},
    "pad": lambda: {"shuffle": True, "shard": "pad", "rank": 2, "world_size": 3},
    "exact": lambda: {"shuffle": True, "shard": "exact", "rank": 2, "world_size": 3},
}


def some(loader):
    return contents(itertools.islice(loader, 7))


@pytest.mark.parametrize("order", ORDERS)
def test_resuming_from_every_batch_with_other_threads(photos, augment, order):
    loader = pf.Loader(photos, augment, threads=1, **{"batch_size": 4} | ORDERS[order]())
    some(loader)
    loader.set_epoch(1)
    states, batches = [loader.state_dict()], []
    for batch in itertools.islice(loader, 7):
        batches.append(batch)
        states.append(json.loads(json.dumps(loader.state_dict())))
    next_epoch = some(loader)
    for done, state in enumerate(states):
        resumed = pf.Loader(photos, augment, threads=3, **{"batch_size": 4} | ORDERS[order]())
        resumed.load_state_dict(state)
        assert resumed.state_dict() == state
        assert some(resumed)[: 7 - done] == contents(batches[done:])
        assert some(resumed) == next_epoch


def test_a_state_saved_between_epochs_starts_the_next(photos, augment):
    loader, resumed = (pf.Loader(photos, augment, batch_size=4, shuffle=True) for _ in range(2))
    list(loader)
    resumed.load_state_dict(loader.state_dict())
    assert resumed.epoch == 1
    assert contents(resumed) == contents(loader)


def test_set_epoch_keeps_a_loaded_place_only_in_its_own_epoch(photos, plain):
    loader = pf.Loader(photos, plain, batch_size=10)
    loader.set_epoch(3)
    next(iter(loader))
    state = loader.state_dict()
    for epoch, first in (3, 10), (4, 0):
        loader.load_state_dict(state)
        loader.set_epoch(epoch)
        assert labels_of(loader) == list(range(first, 23))


def test_resuming_with_other_ranks_and_batch_size_finishes_the_epoch(photos, plain):
    def ranks(count, batch_size):
        options = {"batch_size": batch_size, "shuffle": True, "shard": "exact", "world_size": count}
        return [pf.Loader(photos, plain, rank=rank, **options) for rank in range(count)]

    before, after = ranks(2, 4), ranks(3, 2)
    seen = labels_of(next(iter(loader)) for loader in before)
    for loader in after:
        loader.load_state_dict(before[0].state_dict())
        seen += labels_of(loader)
    assert sorted(seen) == list(range(23))


def test_the_batch_that_raised_comes_again_once_its_file_is_repaired(photos, plain):
    original = Path(photos[5][0]).read_bytes()
    damage(photos, 5)
    loader = pf.Loader(photos, plain, batch_size=4)
    with pytest.raises(pf.DecodeError):
        list(loader)
    state = loader.state_dict()
    Path(photos[5][0]).write_bytes(original)
    resumed = pf.Loader(photos, plain, batch_size=4)
    resumed.load_state_dict(state)
    assert labels_of(resumed) == list(range(4, 23))


def test_a_fresh_seed_is_replaced_by_the_saved_one(photos, augment):
    loader, resumed = (pf.Loader(photos, augment, batch_size=4, shuffle=True, seed=None) for _ in range(2))
    resumed.load_state_dict(loader.state_dict())
    assert contents(resumed) == contents(loader)


def tree(root, seed=0):
    for index in range(30):
        (root / "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
        (root / "ab"[index % 2] / f"{index}.png").write_bytes(encode(textured(4, 4, seed=seed + index)))
    return root


def transfer(old, new, pipe, **options):
    resumed = pf.Loader(new, pipe, batch_size=2)
    loader = pf.Loader(old, pipe, batch_size=2)
    loader.set_epoch(8)
    resumed.load_state_dict(loader.state_dict(), **options)
    return resumed.epoch


def test_a_folder_may_move_but_not_change(tmp_path, plain):
    original = pf.ImageFolder(tree(tmp_path / "one"))
    moved = shutil.copytree(tmp_path / "one", tmp_path / "moved")
    assert transfer(original, pf.ImageFolder(moved), plain) == 8
    (moved / "a/10.png").rename(moved / "a/11.png")
    renamed, relabelled = pf.ImageFolder(moved), pf.ImageFolder(original.root, classes=["b", "a"])
    for other in renamed, relabelled, pf.ImageFolder(tree(tmp_path / "same names", seed=50)):
        with pytest.raises(ValueError, match="another dataset"):
            transfer(original, other, plain)


def test_any_other_dataset_is_refused(photos, plain):
    arrays, other_arrays = ({i: (textured(4, 4, seed=seed + i), i) for i in range(23)} for seed in (0, 50))
    swapped = [photos[0], photos[3], photos[2], photos[1], *photos[4:]]
    for old, new in (photos, photos[:-1]), (photos, swapped), (photos, arrays), (arrays, other_arrays):
        with pytest.raises(ValueError, match="another dataset"):
            transfer(old, new, plain)
        assert transfer(old, new, plain, check_dataset=False) == 8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3"),
        ({"seed": 1}, "seed=1.*seed=0"),
        ({"order": "shuffled"}, "'shuffled'.*'sequential'"),
        ({"position": -4}, "position"),
        ({"epoch": None}, "epoch"),
        ({"details": 1}, "details"),
        ({"dataset_probes": 1}, "dataset_probes"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(photos, plain, change, message):
    loader = pf.Loader(photos, plain, batch_size=4)
    state = loader.state_dict()
    with pytest.raises((TypeError, ValueError), match=message):
        loader.load_state_dict({**state, "epoch": 6, **change})
    assert loader.state_dict() == state


@pytest.mark.parametrize(("kind", "at"), [(list, 0), (list, 90), (list, 298), (Unsized, 0), (Unsized, 90)])
def test_a_changed_order_is_refused_wherever_the_change_lies(photos, plain, kind, at):
    indices = [k % 23 for k in range(300)]
    loader = pf.Loader(photos, plain, batch_size=100, sampler=kind(indices))
    next(iter(loader))
    changed = [*indices[:at], indices[at + 1], indices[at], *indices[at + 2 :]]
    resumed = pf.Loader(photos, plain, batch_size=100, sampler=kind(changed))
    resumed.load_state_dict(loader.state_dict())
    with pytest.raises(ValueError, match=r"sampler's order.*set_epoch\(1\)"):
        list(resumed)
    resumed.set_epoch(1)
    assert labels_of(resumed) == changed


@pytest.mark.parametrize("own", ["dataset", "sampler", "seed"])
def test_rank_0s_state_resumes_ranks_that_have_their_own(photos, augment, own):
    def make(rank):
        options = {"dataset": {}, "sampler": {"sampler": range(rank, 22, 2)}, "seed": {"seed": rank, "shuffle": True}}
        dataset = photos[rank::2] if own == "dataset" else photos
        return pf.Loader(dataset, augment, batch_size=4, shard=False, rank=rank, world_size=2, **options[own])

    first, resumed = make(0), make(1)
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    assert contents(resumed) == contents(make(1))[1:]


def test_a_state_without_details_finishes_its_epoch_of_repeats(photos, plain):
    """Such a state's epoch began at the start of the sampler's order, whatever its number."""
    loader, resumed = (pf.Loader(photos, plain, batch_size=6, sampler=range(12), repeats=3) for _ in range(2))
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict() | {"version": 1, "epoch": 1, "details": None})
    assert labels_of(resumed) == [2, 2, 2, 3, 3, 3]


def stored_sample_loader(order):
    ramp = np.arange(20 * 30 * 3).reshape(20, 30, 3)
    dataset = [((ramp * (index + 3) % 251).astype(np.uint8), index) for index in range(23)]
    pipe = pf.Pipeline([pf.RandomResizedCrop(12), pf.RandomCrop(8), pf.RandomFlip()])
    return pf.Loader(dataset, pipe, batch_size=4, **ORDERS[order]())


def summary(loader):
    batches = list(itertools.islice(loader, 3))
    pixels = hashlib.sha256(b"".join(images.tobytes() for images, _ in batches))
    return {"labels": labels_of(batches), "pixels": pixels.hexdigest()}


@pytest.mark.parametrize(("version", "order"), [(1, "shuffled"), (1, "sampler"), (1, "endless"), (2, "sampler")])
def test_stored_states_resume_with_the_same_samples_and_crops(version, order):
    """Users' checkpoints are like these. If this fails, fix the code or add a version; never rewrite the file."""
    stored = json.loads((Path(__file__).parents[1] / f"stored/loader-state-{version}.json").read_text())[order]
    loader = stored_sample_loader(order)
    loader.load_state_dict(stored["state"])
    assert loader.state_dict() == stored["state"]
    assert summary(loader) == stored["then"]
