"""Boxes, masks and keypoints that follow their image."""

from pixfeed.pipeline.targets.target import Target

__all__ = ["Target"]
