"""Image classifiers, on ONNX Runtime or PyTorch."""

from pixfeed.models.classifier import Classifier
from pixfeed.models.results import Classification, Prediction

__all__ = ["Classification", "Classifier", "Prediction"]
