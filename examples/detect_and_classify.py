"""Detect objects with DETR, classify each one with ResNet-50, and draw the result. Needs the `torch` extra.

    python examples/detect_and_classify.py examples/photos/coffee.jpg --output detections.png

pixfeed prepares the input of both models and maps the boxes back; transformers only runs the networks.
"""

import argparse

import numpy as np
import torch
from transformers import AutoModelForImageClassification, AutoModelForObjectDetection

import pixfeed as pf

DETECTOR = "facebook/detr-resnet-50"
CLASSIFIER = "microsoft/resnet-50"


def detect(image, threshold):
    """Pixel boxes in the image, and the detector's name for each."""
    model = AutoModelForObjectDetection.from_pretrained(DETECTOR)
    tensor, geometry = pf.Pipeline.from_pretrained(DETECTOR)(image, return_geometry=True)
    outputs = model(pixel_values=torch.from_numpy(tensor)[None])
    scores, classes = outputs.logits[0].softmax(-1)[:, :-1].max(-1)  # the last class means "no object"
    kept = scores > threshold

    # DETR gives each box's centre and size, as fractions of its input.
    centres, sizes = np.hsplit(outputs.pred_boxes[0, kept].numpy(), 2)
    height, width = geometry.output_size
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]) * [width, height, width, height]
    return geometry.boxes_to_source(boxes), [model.config.id2label[index] for index in classes[kept].tolist()]


def classify(image, boxes):
    """The classifier's name and score for what is in each box."""
    model = AutoModelForImageClassification.from_pretrained(CLASSIFIER)
    batch = pf.Pipeline.from_pretrained(CLASSIFIER).crops(image, boxes)
    scores, classes = model(pixel_values=torch.from_numpy(batch)).logits.softmax(-1).max(-1)
    return [model.config.id2label[index].split(",")[0] for index in classes.tolist()], scores.tolist()


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("image")
    parser.add_argument("--output", default="detections.png")
    parser.add_argument("--threshold", type=float, default=0.9, help="the least detection score to keep")
    options = parser.parse_args()

    image = pf.read(options.image)
    boxes, kinds = detect(image, options.threshold)
    names, scores = classify(image, boxes) if kinds else ([], [])
    labels = [f"{kind}: {name}" for kind, name in zip(kinds, names, strict=True)]
    for box, label, score in zip(boxes, labels, scores, strict=True):
        print(f"{box.round().astype(int).tolist()} {label} {score:.2f}")
    pf.write(options.output, pf.draw.boxes(image, boxes, labels, scores))
    print(f"wrote {options.output} with {len(boxes)} boxes")


if __name__ == "__main__":
    main()
