from .processor import OutputInfo, Processor
from .results import Features

__all__ = ["Features", "OutputInfo", "Processor"]
