"""Train a tiny text-to-image diffusion model from aspect buckets and captions. Needs the `torch` extra.

    python examples/train_diffusion.py photos --side 64 --epochs 100

Each image in the folder has its caption beside it, in a .txt file of the same name. As in SDXL, the model is also told
each image's original size and where it was cropped. To fine-tune a real model, keep the loader and replace the rest.
"""

import argparse
import zlib

import torch
from torch import nn

import pixfeed as pf

WORDS, WIDTH = 4096, 32


class Denoiser(nn.Module):
    """Predicts the noise in an image of any size."""

    def __init__(self):
        super().__init__()
        self.words, self.numbers = nn.EmbeddingBag(WORDS, WIDTH), nn.Linear(5, WIDTH)
        self.first, self.last = nn.Conv2d(3, WIDTH, 3, padding=1), nn.Conv2d(WIDTH, 3, 3, padding=1)
        self.blocks = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=2**k, dilation=2**k) for k in range(3))

    def forward(self, noisy, time, captions, framing):
        words = [[zlib.crc32(word.encode()) % WORDS for word in text.lower().split()] or [0] for text in captions]
        text = torch.cat([self.words(torch.tensor([each])) for each in words])
        condition = (text + self.numbers(torch.cat([time[:, None], framing / 1000], 1)))[:, :, None, None]
        features = self.first(noisy)
        for block in self.blocks:
            features = features + block(nn.functional.silu(features + condition))
        return self.last(features)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--side", type=int, default=64, help="the buckets have about the area of this square")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=20)
    options = parser.parse_args()

    pipe = pf.Pipeline([pf.Buckets.around(options.side, step=8), pf.RandomFlip(), pf.Normalize(0.5, 0.5)])
    dataset = pf.Images(options.folder, captions=".txt")
    loader = pf.Loader(dataset, pipe, batch_size=options.batch_size, shuffle=True, to="torch", return_geometry=True)

    torch.manual_seed(0)
    model = Denoiser()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for epoch in range(options.epochs):
        total = 0.0
        for images, captions, geometries in loader:
            framing = torch.tensor([(*each.source_size, *each.crop_offset) for each in geometries])
            time, noise = torch.rand(len(images)), torch.randn_like(images)
            angle = time[:, None, None, None] * torch.pi / 2
            predicted = model(angle.cos() * images + angle.sin() * noise, time, captions, framing)
            loss = nn.functional.mse_loss(predicted, noise)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(images)
        print(f"epoch {epoch + 1}: loss {total / len(dataset):.3f}")


if __name__ == "__main__":
    main()
