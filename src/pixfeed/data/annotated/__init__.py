"""Datasets for detection and segmentation. Their items are (path, Target)."""

from pixfeed.data.annotated.coco import COCO
from pixfeed.data.annotated.pairs import Pairs
from pixfeed.data.annotated.yolo import YOLO

__all__ = ["COCO", "YOLO", "Pairs"]
