"""Fine-tune DETR on a COCO annotation file, with its multi-scale recipe. Needs the `torch` extra.

    python examples/finetune_detector.py --images train2017 --annotations instances_train2017.json --steps 10000

Without arguments it takes a few steps on the example photos.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import torch
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

import pixfeed as pf

HERE = Path(__file__).parent


def make_loader(options):
    dataset = pf.COCO(options.images, options.annotations, masks=False, first_label=0)
    short_sides = [round(options.size * share) for share in np.linspace(0.6, 1, 11)]  # DETR's 480, 512 ... 800
    pipe = pf.Pipeline(
        [
            pf.RandomFlip(),
            pf.RandomShortestSize(short_sides, max_size=options.size * 1333 // 800),
            pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD),
        ]
    )
    batches = {"batch_size": options.batch_size, "shuffle": True, "device": options.device}
    return pf.Loader(dataset, pipe, **batches, pad_to_multiple=32, return_geometry=True)


def make_model(options, classes):
    if not options.tiny:
        return DetrForObjectDetection.from_pretrained(options.model, id2label=classes, ignore_mismatched_sizes=True)
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8, 16, 16, 32], depths=[1] * 4, out_features=["stage4"])
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "encoder_layers": 1, "decoder_layers": 1}
    return DetrForObjectDetection(DetrConfig(backbone_config=backbone, num_queries=10, id2label=classes, **sizes))


def arguments():
    parser = argparse.ArgumentParser(description="Fine-tune DETR on a COCO annotation file.")
    parser.add_argument("--images", default=HERE / "photos")
    parser.add_argument("--annotations", default=HERE / "annotations/coco.json")
    parser.add_argument("--model", default="facebook/detr-resnet-50")
    parser.add_argument("--tiny", action="store_true", help="a very small model with random weights, and no download")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--size", type=int, default=800, help="the largest short side")
    parser.add_argument("--rate", type=float, default=2e-5, help="the learning rate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--save", help="a folder for the model")
    return parser.parse_args()


def main():
    options = arguments()
    torch.manual_seed(0)
    loader = make_loader(options)
    model = make_model(options, loader.dataset.classes).to(options.device).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.rate)

    epochs = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, (images, targets, geometries) in enumerate(itertools.islice(epochs, options.steps), 1):
        # The mask tells DETR where each picture ends. Its boxes are fractions of that part, not of the padded batch.
        pixel_mask = torch.from_numpy(np.stack([geometry.pixel_mask() for geometry in geometries]))
        labels = [target.to_transformers(device=options.device) for target in targets]
        loss = model(pixel_values=images, pixel_mask=pixel_mask.to(options.device), labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        print(f"step {step}: loss {loss.item():.3f}")
    if options.save:
        model.save_pretrained(options.save)


if __name__ == "__main__":
    main()
