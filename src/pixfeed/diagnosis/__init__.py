"""Finds the pipeline that made a tensor: where it lies in the photo, then its filter, then its statistics."""

from pixfeed.diagnosis.match import Match, diagnose

__all__ = ["Match", "diagnose"]
