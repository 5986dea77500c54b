"""A box and keypoints through twelve of Albumentations' transforms: python examples/draw_albumentations.py [OUTPUT]"""

import sys
from pathlib import Path

import pixfeed as pf
import pixfeed.albumentations as A

TRANSFORMS = [
    A.NoOp(),
    A.RandomSizedBBoxSafeCrop(256, 256),
    A.Transpose(p=1),
    A.Affine(scale=0.6, rotate=20, border_mode=4, p=1),
    A.Perspective(p=1),
    A.ElasticTransform(alpha=600, sigma=12, p=1),
    A.GridDistortion(distort_limit=0.6, p=1),
    A.OpticalDistortion((1, 1), p=1),
    A.HueSaturationValue((40, 40), p=1),
    A.CLAHE((4, 4), p=1),
    A.MotionBlur((15, 15), p=1),
    A.CoarseDropout((5, 5), p=1),
]

photo = pf.resize(pf.read(Path(__file__).parent / "photos" / "astronaut.jpg"), (256, 256))
pictures = []
for transform in TRANSFORMS:
    compose = A.Compose([transform], A.BboxParams("pascal_voc"), A.KeypointParams("xy"), seed=1)
    result = compose(image=photo, bboxes=[[74, 8, 152, 96]], keypoints=[[102, 50], [124, 51], [112, 73]])
    boxed = pf.draw.boxes(result["image"], result["bboxes"], color="yellow")
    pictures.append(pf.draw.points(boxed, result["keypoints"], color="cyan"))
sheet = pf.draw.grid(pictures, [type(each).__name__ for each in TRANSFORMS], columns=4, cell=224)
pf.write(sys.argv[1] if len(sys.argv) > 1 else "albumentations.jpg", sheet)
