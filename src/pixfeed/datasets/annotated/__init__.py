"""Datasets for detection and segmentation. Their items are (path, Target)."""

from pixfeed.datasets.annotated.coco import COCO
from pixfeed.datasets.annotated.pairs import Pairs
from pixfeed.datasets.annotated.voc import VOC
from pixfeed.datasets.annotated.yolo import YOLO

__all__ = ["COCO", "VOC", "YOLO", "Pairs"]
