"""transformers' image processors, without transformers."""

from pixfeed.pipeline.processors.processor import OutputInfo, Processor

__all__ = ["OutputInfo", "Processor"]
