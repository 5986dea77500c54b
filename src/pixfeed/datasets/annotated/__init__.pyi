from .coco import COCO
from .pairs import Pairs
from .voc import VOC
from .yolo import YOLO

__all__ = ["COCO", "VOC", "YOLO", "Pairs"]
