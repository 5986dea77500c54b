"""Pipelines, and running them on one source, a batch or a stream."""

from pixfeed.pipeline.pipeline import Batch, Pipeline
from pixfeed.pipeline.views import Views

__all__ = ["Batch", "Pipeline", "Views"]
