"""Trains a small network to enlarge pictures four times, from pairs that are cropped and flipped together.

    python examples/train_super_resolution.py [--low FOLDER --high FOLDER]

The folders hold files of the same names. Without them, the pairs are made from the example photos.
"""

import argparse
import tempfile
from pathlib import Path

import torch
from torch import nn

import pixfeed as pf

SCALE = 4


def make_pairs(low: Path, high: Path) -> None:
    for photo in (Path(__file__).parent / "photos").glob("*.jpg"):
        image = pf.center_crop(pf.resize(pf.read(photo), 256), 256)
        pf.write(high / f"{photo.stem}.png", image)
        pf.write(low / f"{photo.stem}.png", pf.resize(image, 256 // SCALE, interpolation="bicubic"))


def train(low: Path, high: Path, epochs: int) -> None:
    pairs = [{"low": path, "high": high / Path(path).name} for path in pf.Images(low).paths]
    to_float = pf.Pipeline([pf.Normalize()])
    steps = [pf.RandomCrop(24), pf.RandomFlip(), pf.RandomFlip(direction="vertical")]
    aligned = pf.Aligned(steps, {"low": to_float, "high": to_float}, scales={"high": SCALE})
    loader = pf.Loader(pairs * 16, aligned, batch_size=16, shuffle=True, cache_bytes=2**30, to="torch")

    torch.manual_seed(0)
    layers = nn.Conv2d(3, 32, 5, padding=2), nn.ReLU(), nn.Conv2d(32, 3 * SCALE**2, 3, padding=1)
    model = nn.Sequential(*layers, nn.PixelShuffle(SCALE))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for epoch in range(epochs):
        total = 0.0
        for images, _ in loader:
            loss = nn.functional.l1_loss(model(images["low"]), images["high"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--low", type=Path)
    parser.add_argument("--high", type=Path)
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    if bool(options.low) != bool(options.high):
        parser.error("--low and --high go together")
    with tempfile.TemporaryDirectory() as low, tempfile.TemporaryDirectory() as high:
        if not options.low:
            make_pairs(Path(low), Path(high))
        train(options.low or Path(low), options.high or Path(high), options.epochs)
