"""Pipelines, and running them on one source, a batch or a stream."""

from pixfeed.engine.results import Batch
from pixfeed.pipeline.aligned import Aligned
from pixfeed.pipeline.group import Group
from pixfeed.pipeline.pipeline import Pipeline
from pixfeed.pipeline.views import Views

Pipe = Pipeline | Group  # whatever stands where a pipeline does

__all__ = ["Aligned", "Batch", "Pipe", "Pipeline", "Views"]
