"""Boxes, masks and keypoints that follow their image."""

from pixfeed.targets.target import Target

__all__ = ["Target"]
