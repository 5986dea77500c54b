"""The augmentation steps, with torchvision v2's names, arguments and distributions, and timm's policies."""
