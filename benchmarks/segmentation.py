"""mmsegmentation's scale and crop for Cityscapes, from 2048x1024 PNGs, on one thread: python -m benchmarks.segmentation

The peer makes the calls that mmsegmentation makes: OpenCV decodes and resizes, Pillow reads the class map, and NumPy
counts the classes in up to ten crops. Both sides give uint8 (3, 512, 1024) and int64 (512, 1024).
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

import pixfeed as pf
from benchmarks import harness

HEIGHT, WIDTH, CROP, SCALES, RATIO = 1024, 2048, (512, 1024), (0.5, 2.0), 0.75


def write_scenes(photos, folder, count):
    """Each picture is eight photos. Its class map has a sky, a road and sixty objects."""
    rng = np.random.default_rng(0)
    for name in "images", "masks":
        (folder / name).mkdir()
    for number in range(count):
        picture, ids = Image.new("RGB", (WIDTH, HEIGHT)), Image.new("L", (WIDTH, HEIGHT), 2)
        for tile in range(8):
            with Image.open(photos[(number * 8 + tile) % len(photos)]) as photo:
                picture.paste(ImageOps.fit(photo.convert("RGB"), (512, 512)), (tile % 4 * 512, tile // 4 * 512))
        pen = ImageDraw.Draw(ids)
        pen.rectangle((0, 0, WIDTH, 150), 10)
        pen.polygon([(0, HEIGHT), (0, 650), (1000, 450), (WIDTH, 650), (WIDTH, HEIGHT)], 0)
        for x, y, side in rng.uniform((0, 200, 20), (WIDTH, 600, 250), (60, 3)).tolist():
            pen.ellipse((x, y, x + side, y + side), int(rng.choice([*range(19), 255])))
        picture.save(folder / "images" / f"{number}.png")
        ids.save(folder / "masks" / f"{number}.png")


def peer_sample(image_path, mask_path, ratio, rng):
    image, ids = cv2.imread(image_path), np.asarray(Image.open(mask_path))
    scale = rng.uniform(*SCALES)
    size = int(WIDTH * scale), int(HEIGHT * scale)
    image, ids = cv2.resize(image, size), cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST)
    for tries_left in reversed(range(11)):
        top, left = (rng.integers(room - side + 1) for room, side in zip(ids.shape, CROP, strict=True))
        window = np.s_[top : top + CROP[0], left : left + CROP[1]]
        if ratio == 1 or not tries_left:
            break
        classes, counts = np.unique(ids[window], return_counts=True)
        if len(counts := counts[classes != 255]) > 1 and counts.max() / counts.sum() < ratio:
            break
    image, ids = image[window], ids[window]
    if rng.random() < 0.5:
        image, ids = image[:, ::-1], ids[:, ::-1]
    return np.ascontiguousarray(image.transpose(2, 0, 1)), ids.astype(np.int64)


def compare(dataset, ratio, rounds):
    steps = [pf.ScaleJitter((WIDTH, HEIGHT), scale_range=SCALES), pf.RandomCrop(CROP, cat_max_ratio=ratio)]
    pipe = pf.Pipeline([*steps, pf.RandomFlip()], like="opencv", output_channels="BGR")
    loader = pf.Loader(dataset, pipe, batch_size=2, threads=1, collate="stack")

    def ours():
        loader.set_epoch(0)  # on both sides, or the best round would be the one with the cheapest draws
        for _ in loader:
            pass

    def peer():
        rng = np.random.default_rng(0)
        for path, target in dataset:
            peer_sample(path, target.class_map, ratio, rng)

    times = harness.best_times({"ours": ours, "peer": peer}, rounds)
    mine, theirs = (1000 * times[name] / len(dataset) for name in ("ours", "peer"))
    return [f"cat_max_ratio={ratio}", f"{mine:.1f}", f"{theirs:.1f}", f"{theirs / mine:.1f}x"]


def main():
    parser = harness.arguments(__doc__)
    parser.set_defaults(rounds=3)
    parser.add_argument("--count", type=int, default=8, help="pictures, each taken twice in a pass")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print(harness.machine())
    with tempfile.TemporaryDirectory() as name:
        write_scenes(harness.jpeg_paths(options.photos), folder := Path(name), options.count)
        dataset = list(pf.Pairs(folder / "images", folder / "masks")) * 2
        rows = [compare(dataset, ratio, options.rounds) for ratio in (RATIO, 1)]
    harness.print_table("Milliseconds a sample", ["recipe", "pixfeed", "OpenCV and NumPy", "ratio"], rows)


if __name__ == "__main__":
    main()
