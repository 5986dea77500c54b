"""Finds the pipeline that made a tensor: where it lies in the photo, then its filter, then its statistics."""

from pixfeed.pipeline.diagnosis.matching import Match, diagnose

__all__ = ["Match", "diagnose"]
