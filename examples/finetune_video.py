"""Fine-tune a small VideoMAE on a folder that has one subfolder of videos for each class.

    python examples/finetune_video.py train --val val

It needs the `torch` and `video` extras.
"""

import argparse

import torch
from transformers import AutoModelForVideoClassification

import pixfeed as pf


def make_loaders(options, config):
    frames, size = config.num_frames, config.image_size
    settings = pf.Processor.from_pretrained(options.model).settings
    normalize = pf.Normalize(settings["image_mean"], settings["image_std"])
    augment = pf.Pipeline(
        [pf.RandomClip(frames, stride=options.stride), pf.RandomResizedCrop(size, scale=(0.5, 1)), normalize]
    )
    plain = pf.Pipeline([pf.CenterClip(frames, stride=options.stride), pf.Resize(size), pf.CenterCrop(size), normalize])
    train = pf.VideoFolder(options.train)
    val = pf.VideoFolder(options.val or options.train, classes=train.classes)
    shared = {"batch_size": options.batch_size, "device": options.device}
    return pf.Loader(train, augment, shuffle=True, **shared), pf.Loader(val, plain, **shared)


@torch.inference_mode()
def accuracy(model, loader):
    model.eval()
    return sum((model(clips).logits.argmax(1) == labels).sum().item() for clips, labels in loader) / len(loader.dataset)


def arguments():
    parser = argparse.ArgumentParser(description="Fine-tune a video model on a class folder.")
    parser.add_argument("train", help="a folder with one subfolder of videos for each class")
    parser.add_argument("--val", help="a folder of the same classes to evaluate on; by default the training folder")
    parser.add_argument("--model", default="MCG-NJU/videomae-small-finetuned-kinetics", help="a hub name or a folder")
    parser.add_argument("--stride", type=int, default=4, help="how far apart a clip's frames are")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--rate", type=float, default=1e-4, help="the learning rate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    return parser.parse_args()


def main():
    options = arguments()
    torch.manual_seed(0)
    model = AutoModelForVideoClassification.from_pretrained(options.model)
    train_loader, val_loader = make_loaders(options, model.config)
    model.classifier = torch.nn.Linear(model.config.hidden_size, len(train_loader.dataset.classes))
    optimizer = torch.optim.AdamW(model.to(options.device).parameters(), lr=options.rate)

    for epoch in range(options.epochs):
        model.train()
        for clips, labels in train_loader:  # (batch, frames, channels, height, width)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(clips).logits, labels).backward()
            optimizer.step()
        print(f"epoch {epoch + 1}: accuracy {accuracy(model, val_loader):.2%}")


if __name__ == "__main__":
    main()
