"""Loaders of every kind that the releases had, and what they went on to give after saving a state.

To record a release's, run `python -m tests.released.states VERSION` with that release installed.
"""

import gzip
import hashlib
import itertools
import json
import sys
import warnings

import numpy as np

import pixfeed as pf
from tests.released.cases import STORED, pattern

SAMPLES = [(pattern(12, 14) + np.uint8(index), index) for index in range(23)]
INDICES = [k * 7 % 23 for k in range(14)] + [0, 7, 3, 3, 5]


class Unsized:
    def __iter__(self):
        return iter(INDICES)


class ByEpoch:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __len__(self):
        return len(INDICES)

    def __iter__(self):
        return iter(np.roll(INDICES, self.epoch).tolist())


class Wrapper:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        return iter(self.sampler)


class Seeded:
    def __init__(self):
        self.generator = np.random.RandomState(3)

    def __len__(self):
        return 21

    def __iter__(self):
        return iter(self.generator.permutation(21).tolist())


ORDERS = {
    "sequential": dict,
    "shuffled": lambda: {"shuffle": True, "seed": 5},
    "list": lambda: {"sampler": INDICES},
    "unsized": lambda: {"sampler": Unsized()},
    "by-epoch": lambda: {"sampler": ByEpoch()},
    "wrapped": lambda: {"sampler": Wrapper(ByEpoch())},
    "seeded": lambda: {"sampler": Seeded()},
    "endless": lambda: {"sampler": pf.EndlessSampler(23)},
    "balanced": lambda: {"sampler": pf.BalancedSampler([(None, index % 3) for index in range(23)])},
}
RANKS = [(False, 0, 1), (False, 0, 2), (False, 1, 2), ("pad", 0, 3), ("pad", 2, 3), ("exact", 0, 2), ("exact", 1, 2)]
PLACES = [(0, 1), (1, 0), (2, 2)]  # the epoch, and the batches taken


def kinds(version):
    orders, repeats = (list(ORDERS)[:-1], [1]) if version == "0.1" else (ORDERS, [1, 3])
    every = itertools.product(orders, RANKS, repeats, [False, True], PLACES)
    return [kind for kind in every if not (kind[3] and kind[1][0] == "exact")]


def loader(order, ranks, repeats, drop_last, _):
    options = dict(zip(("shard", "rank", "world_size"), ranks, strict=True)) | (
        {"repeats": repeats} if repeats > 1 else {}
    )
    pipe = pf.Pipeline([pf.RandomCrop(6), pf.RandomFlip()])
    return pf.Loader(SAMPLES, pipe, batch_size=3, threads=1, drop_last=drop_last, **options, **ORDERS[order]())


def summary(batches):
    batches = list(itertools.islice(batches, 8))
    pixels = hashlib.sha256(b"".join(images.tobytes() for images, _ in batches))
    return {"labels": [labels.tolist() for _, labels in batches], "pixels": pixels.hexdigest()[:8]}


def path(version):
    return STORED / f"loader-states-{version}.json.gz"


def recorded(kind):
    first, (epoch, taken) = loader(*kind), kind[-1]
    for _ in range(epoch):
        summary(first)
    first.set_epoch(epoch)
    batches = iter(first) if taken else ()
    list(itertools.islice(batches, taken))
    return {"state": first.state_dict(), "then": summary(batches or first)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    text = json.dumps(list(map(recorded, kinds(sys.argv[1]))))
    path(sys.argv[1]).write_bytes(gzip.compress(text.encode(), mtime=0))
