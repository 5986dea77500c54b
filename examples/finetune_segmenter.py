"""Fine-tune torchvision's LR-ASPP on folders of images and class maps. Needs the `torch` extra.

    python examples/finetune_segmenter.py --images JPEGImages --masks SegmentationClass --classes 21 --steps 10000

Without arguments it takes a few steps on the example photos.
"""

import argparse
import itertools
from pathlib import Path

import torch
from torchvision.models.segmentation import lraspp_mobilenet_v3_large

import pixfeed as pf

HERE = Path(__file__).parent
IGNORE = 255  # the class of padding, which the loss leaves out


def make_loader(options):
    steps = [
        pf.RandomResize(options.size * 13 // 24, options.size * 13 // 6),  # torchvision's 260 to 1040 for a crop of 480
        pf.RandomFlip(),
        pf.RandomCrop(options.size, pad_if_needed=True),
        pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD),
    ]
    dataset, pipe = pf.Pairs(options.images, options.masks), pf.Pipeline(steps, mask_fill=IGNORE)
    return pf.Loader(dataset, pipe, batch_size=options.batch_size, shuffle=True, collate="stack", device=options.device)


def arguments():
    parser = argparse.ArgumentParser(description="Fine-tune a segmentation model on folders of images and class maps.")
    parser.add_argument("--images", default=HERE / "photos")
    parser.add_argument("--masks", default=HERE / "annotations/masks")
    parser.add_argument("--classes", type=int, default=7, help="how many there are, with the background")
    parser.add_argument("--from-scratch", action="store_true", help="start from random weights, with no download")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--size", type=int, default=480, help="of the crop")
    parser.add_argument("--rate", type=float, default=1e-3, help="the learning rate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--save", help="a file for the weights")
    return parser.parse_args()


def main():
    options = arguments()
    torch.manual_seed(0)
    backbone = None if options.from_scratch else "DEFAULT"
    model = lraspp_mobilenet_v3_large(weights_backbone=backbone, num_classes=options.classes).to(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.rate)

    epochs = itertools.chain.from_iterable(itertools.repeat(make_loader(options)))
    for step, (images, truth) in enumerate(itertools.islice(epochs, options.steps), 1):
        loss = torch.nn.functional.cross_entropy(model(images)["out"], truth, ignore_index=IGNORE)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.3f}")
    if options.save:
        torch.save(model.state_dict(), options.save)


if __name__ == "__main__":
    main()
