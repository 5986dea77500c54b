"""transformers' image processors, without transformers."""

from pixfeed.processors.processor import OutputInfo, Processor

__all__ = ["OutputInfo", "Processor"]
