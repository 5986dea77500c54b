"""Image classifiers, on ONNX Runtime or PyTorch."""

from pixfeed.classify.classifier import Classifier
from pixfeed.classify.results import Classification, Prediction

__all__ = ["Classification", "Classifier", "Prediction"]
