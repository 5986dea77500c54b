"""Draw labelled boxes on two photos and put them side by side: python examples/draw_boxes.py [OUTPUT]

The picture in docs/drawing.md is this script's output. The boxes and scores are made up for it.
"""

import sys
from pathlib import Path

import pixfeed as pf

PHOTOS = Path(__file__).parent / "photos"
DETECTIONS = {
    "coffee.jpg": [
        ((76, 68, 482, 390), "saucer", 0.88),
        ((170, 17, 411, 308), "café crème", 0.98),
        ((323, 64, 425, 327), "spoon", 0.91),
    ],
    "rocket.jpg": [
        ((305, 125, 339, 410), "rocket", 0.97),
        ((0, 0, 92, 427), "tower", 0.74),
        ((558, 0, 640, 427), "tower", 0.69),
    ],
}


def main(output: str = "boxes.jpg") -> None:
    pictures = []
    for name, detections in DETECTIONS.items():
        boxes, labels, scores = zip(*detections, strict=True)
        pictures.append(pf.draw.boxes(pf.read(PHOTOS / name), boxes, labels, scores, size=20, width=3))
    pf.write(output, pf.draw.grid(pictures, captions=list(DETECTIONS), cell=(320, 480), size=16))
    print(f"wrote {output}")


if __name__ == "__main__":
    main(*sys.argv[1:])
