"""Train a small classifier of digits with pixfeed and NumPy alone.

python examples/train_mnist.py data --download
"""

import argparse
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on matrices this small, its threads only get in the way

import numpy as np

import pixfeed as pf


class Network:
    """One hidden layer, trained by gradient descent on the cross-entropy."""

    def __init__(self, hidden=64):
        rng = np.random.default_rng(0)
        self.first = rng.normal(0, 784**-0.5, (784, hidden)).astype(np.float32)
        self.second = rng.normal(0, hidden**-0.5, (hidden, 10)).astype(np.float32)

    def forward(self, inputs):
        hidden = np.maximum(inputs @ self.first, 0)
        return hidden, hidden @ self.second

    def step(self, inputs, labels, rate):
        hidden, scores = self.forward(inputs)
        gradient = np.exp(scores - scores.max(axis=1, keepdims=True))
        gradient /= gradient.sum(axis=1, keepdims=True)
        gradient[np.arange(len(labels)), labels] -= 1
        gradient *= rate / len(labels)
        self.first -= inputs.T @ (gradient @ self.second.T * (hidden > 0))
        self.second -= hidden.T @ gradient


def load(root, download):
    """The training digits and the held-out ones. A folder with only the test digits is split four to one."""
    test = pf.MNIST(root, split="test", download=download)
    try:
        return pf.MNIST(root, split="train", download=download), test
    except FileNotFoundError:
        print("no training files: training on four fifths of the test digits, holding out the rest")
        digits, cut = list(test), len(test) * 4 // 5
        return digits[:cut], digits[cut:]


def main():
    parser = argparse.ArgumentParser(description="Train a small classifier of MNIST digits.")
    parser.add_argument("root", help="the folder of the IDX files")
    parser.add_argument("--download", action="store_true", help="fetch the files if they are missing")
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    try:
        train, held_out = load(options.root, options.download)
    except (OSError, pf.DecodeError) as error:
        parser.exit(1, f"{error}\n")

    normalize = pf.Normalize(0.1307, 0.3081)
    jitter = pf.Pipeline([pf.Pad(1, 1, 1, 1), pf.RandomCrop(28), normalize], output_channels="L")
    train_loader = pf.Loader(train, jitter, batch_size=32, shuffle=True)
    held_out_loader = pf.Loader(held_out, pf.Pipeline([normalize], output_channels="L"), batch_size=500)

    network = Network()
    for epoch in range(options.epochs):
        for images, labels in train_loader:
            network.step(images.reshape(-1, 784), labels, rate=0.1 * (1 - epoch / options.epochs))
        correct = 0
        for images, labels in held_out_loader:
            _, scores = network.forward(images.reshape(-1, 784))
            correct += np.count_nonzero(scores.argmax(axis=1) == labels)
        print(f"epoch {epoch + 1}: held-out accuracy {correct / len(held_out):.2%}")


if __name__ == "__main__":
    main()
