"""torchvision's transforms on tensors, against pixfeed's.

python -m benchmarks.tensor_transforms
"""

import functools

import numpy as np
import torch
from torchvision.transforms import v2

import pixfeed as pf
from benchmarks import harness

TORCHVISION = [
    v2.ColorJitter(0.4, 0.4, 0.4, 0.1),
    v2.RandomAdjustSharpness(1.5, 1),
    v2.RandAugment(),
    v2.RandomRotation(20, v2.InterpolationMode.BILINEAR),
    v2.RandomPerspective(p=1),
    v2.ElasticTransform(),
    v2.AugMix(),
]


def row(name: str, theirs: object, ours: object, rounds: int, repeat: int) -> list[str]:
    times = harness.best_times({"theirs": theirs, "ours": ours}, rounds, repeat=repeat)
    return [name, *(f"{each * 1e3:.3f}" for each in times.values()), f"{times['theirs'] / times['ours']:.1f}x"]


def main() -> None:
    options = harness.arguments(__doc__).parse_args()
    torch.set_num_threads(1)
    small = pf.resize(pf.read(harness.jpeg_paths(options.photos)[0]), (224, 224))
    tensor, rows = torch.from_numpy(np.ascontiguousarray(small.transpose(2, 0, 1))), []
    for step in TORCHVISION:
        for dtype in torch.uint8, torch.float32:
            transform = v2.Compose([v2.ToDtype(dtype, scale=True), step])
            pipe = pf.Pipeline.from_torchvision(transform, input="tensor")
            calls = functools.partial(transform, tensor), functools.partial(pipe, small)
            rows.append(row(f"{type(step).__name__}, {dtype}", *calls, 2, 2 if "Elastic" in repr(step) else 10))
    harness.print_table(f"224x224 tensors, in ms. {harness.machine()}", ["", "torchvision", "pixfeed", "gain"], rows)


if __name__ == "__main__":
    main()
