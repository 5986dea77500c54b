"""Pairs for 4x super-resolution from PNG files: Aligned in the loader, against a DataLoader on Pillow."""

import os
import random
import tempfile
from pathlib import Path

import torch
from PIL import Image
from torchvision.transforms import functional

import pixfeed as pf
from benchmarks import harness

SCALE, PATCH, BATCH = 4, 48, 16


class PillowPairs:
    def __init__(self, rows: list[dict[str, str]]) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        low, high = (Image.open(self.rows[index][name]) for name in ("low", "high"))
        x, y = random.randint(0, low.width - PATCH), random.randint(0, low.height - PATCH)
        box = x, y, x + PATCH, y + PATCH
        pair = {"low": low.crop(box), "high": high.crop([SCALE * each for each in box])}
        for flip in Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM:
            if random.random() < 0.5:
                pair = {name: each.transpose(flip) for name, each in pair.items()}
        return {name: functional.to_tensor(each.convert("RGB")) for name, each in pair.items()}


def saved_pairs(photos: list[Path], folder: Path) -> list[dict[str, str]]:
    """480 and 120 pixels square, as BasicSR cuts DIV2K, and saved by Pillow."""
    rows = []
    for number, photo in enumerate(photos):
        high = Image.fromarray(pf.center_crop(pf.resize(pf.read(photo), 480, interpolation="bicubic"), 480))
        rows.append({name: str(folder / f"{name}{number}.png") for name in ("low", "high")})
        high.save(rows[-1]["high"])
        high.resize((120, 120), Image.BICUBIC).save(rows[-1]["low"])
    return rows


def main() -> None:
    options = harness.arguments(__doc__).parse_args()
    own = pf.Pipeline([pf.Normalize()])
    steps = [pf.RandomCrop(PATCH), pf.RandomFlip(), pf.RandomFlip(direction="vertical")]
    aligned = pf.Aligned(steps, {"low": own, "high": own}, scales={"high": SCALE})
    with tempfile.TemporaryDirectory() as folder:
        rows = saved_pairs(harness.jpeg_paths(options.photos)[::4], Path(folder))
        rows *= 320 // len(rows)
        usual = {"batch_size": BATCH, "shuffle": True}
        loaders = {
            "DataLoader on Pillow": torch.utils.data.DataLoader(
                PillowPairs(rows), num_workers=os.cpu_count(), persistent_workers=True, **usual
            ),
            "pixfeed": pf.Loader(rows, aligned, to="torch", **usual),
            "pixfeed, cached": pf.Loader(rows, aligned, to="torch", cache_bytes=2**28, **usual),
        }
        epochs = {name: lambda each=loader: sum(1 for _ in each) for name, loader in loaders.items()}
        times = harness.best_times(epochs, options.rounds)
    baseline = next(iter(times.values()))
    table = [[name, f"{len(rows) / each:,.0f}", f"{baseline / each:.1f}x"] for name, each in times.items()]
    harness.print_table(harness.machine(), ["loader", "pairs a second", "speed"], table)


if __name__ == "__main__":
    main()
