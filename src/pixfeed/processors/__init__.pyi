from .processor import OutputInfo, Processor

__all__ = ["OutputInfo", "Processor"]
