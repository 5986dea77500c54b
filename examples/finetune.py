"""Fine-tune a timm model on a folder that has one subfolder for each class. Needs the `torch` extra.

    python examples/finetune.py train --val val

Only `make_loaders` differs from a torchvision script. Its comments show the lines that it replaces.
"""

import argparse

import timm
import torch

import pixfeed as pf


def make_loaders(options, mean, std):
    # augment = T.Compose([T.RandomResizedCrop(size), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(mean, std)])
    augment = pf.Pipeline([pf.RandomResizedCrop(options.size), pf.RandomFlip(), pf.Normalize(mean, std)])
    # train = torchvision.datasets.ImageFolder(options.train, augment)
    train = pf.ImageFolder(options.train)
    # train_loader = DataLoader(train, batch_size, shuffle=True, num_workers=8, pin_memory=True), then .to(device)
    train_loader = pf.Loader(train, augment, batch_size=options.batch_size, shuffle=True, device=options.device)

    plain = pf.Pipeline([pf.Resize(options.size * 8 // 7), pf.CenterCrop(options.size), pf.Normalize(mean, std)])
    val = pf.ImageFolder(options.val or options.train, classes=train.classes)
    return train_loader, pf.Loader(val, plain, batch_size=options.batch_size, device=options.device)


@torch.inference_mode()
def accuracy(model, loader):
    model.eval()
    return sum((model(images).argmax(1) == labels).sum().item() for images, labels in loader) / len(loader.dataset)


def arguments():
    parser = argparse.ArgumentParser(description="Fine-tune a timm model on a class folder.")
    parser.add_argument("train", help="a folder with one subfolder for each class")
    parser.add_argument("--val", help="a folder of the same classes to evaluate on; by default the training folder")
    parser.add_argument("--model", default="resnet18.a1_in1k")
    parser.add_argument("--from-scratch", action="store_true", help="start from random weights, with no download")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--rate", type=float, default=5e-4, help="the learning rate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--save", help="a file for the weights and the class names")
    return parser.parse_args()


def main():
    options = arguments()
    torch.manual_seed(0)
    model = timm.create_model(options.model, pretrained=not options.from_scratch)
    train_loader, val_loader = make_loaders(options, model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    classes = train_loader.dataset.classes
    model.reset_classifier(len(classes))
    model.to(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.rate)

    for epoch in range(options.epochs):
        model.train()
        losses = []
        for images, labels in train_loader:
            loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        measured = f"{'validation' if options.val else 'training'} accuracy {accuracy(model, val_loader):.2%}"
        print(f"epoch {epoch + 1}: loss {torch.stack(losses).mean():.3f}, {measured}")
    if options.save:
        torch.save({"model": model.state_dict(), "classes": classes}, options.save)


if __name__ == "__main__":
    main()
