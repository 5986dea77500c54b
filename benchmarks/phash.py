"""pf.phash on one thread against imagehash, and the search for near duplicates among many hashes."""

import time

import imagehash
import numpy as np
from PIL import Image

import pixfeed as pf
from benchmarks import harness
from pixfeed.tools.hashes import near_groups


def likely_hashes(count):
    """As in real ones, the first bit and half of all are set. One in a hundred is another's with two bits changed."""
    rng = np.random.default_rng(0)
    bits = rng.permuted(np.tile(np.arange(63) < 31, (count, 1)), axis=1)
    hashes = np.packbits(np.hstack([np.ones((count, 1), bool), bits]), axis=1).view(">u8")[:, 0].astype(np.uint64)
    hashes[: count // 100] = hashes[count - count // 100 :] ^ np.uint64(0b101)
    return hashes


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--hashes", type=int, default=1_000_000, help="how many to search")
    options = parser.parse_args()
    paths = harness.jpeg_paths(options.photos)[:200]
    calls = {
        "imagehash": lambda: [imagehash.phash(Image.open(path)) for path in paths],
        "pixfeed": lambda: pf.phash(paths, threads=1),
    }
    assert calls["pixfeed"]().tolist() == [int(str(each), 16) for each in calls["imagehash"]()]
    times = harness.best_times(calls, options.rounds)
    rows = [
        [name, f"{each / len(paths) * 1e3:.2f}", f"{times['imagehash'] / each:.1f}x"] for name, each in times.items()
    ]
    harness.print_table(f"{len(paths)} JPEG files. {harness.machine()}", ["", "ms a photo", "speed"], rows)

    hashes, start = likely_hashes(options.hashes), time.process_time()
    groups = near_groups(hashes, 6)
    print(f"\n{len(groups):,} groups among {len(hashes):,} hashes in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
