"""Look at augmented samples with their targets before training on them: python examples/draw_targets.py [OUTPUT]

The picture in docs/detection.md is this script's output.
"""

import sys
from pathlib import Path

import pixfeed as pf

HERE = Path(__file__).parent
AUGMENT = pf.Pipeline(
    [
        pf.RandomPhotometricDistort(p=0.3),
        pf.RandomZoomOut(fill=114, side_range=(1, 2)),
        pf.RandomIoUCrop(),
        pf.RandomRotation(15, fill=114),
        pf.RandomFlip(),
        pf.Letterbox(200, fill=114),
        pf.Normalize(),
    ]
)


def main(output: str = "targets.jpg") -> None:
    dataset = pf.COCO(HERE / "photos", HERE / "annotations/coco.json")
    pictures = []
    for index in 0, 2:
        for seed in range(4):
            tensor, target = AUGMENT.transform(*dataset[index], seed=(seed, index))
            names = [dataset.classes[label] for label in target.labels]
            picture = pf.draw.masks(AUGMENT.restore(tensor), target.masks, names, opacity=0.35)
            picture = pf.draw.points(picture, target.points, color="yellow")
            pictures.append(pf.draw.boxes(picture, target.boxes, names))
    pf.write(output, pf.draw.grid(pictures, columns=4))
    print(f"wrote {output}")


if __name__ == "__main__":
    main(*sys.argv[1:])
