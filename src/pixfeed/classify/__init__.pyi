from .classifier import Classifier
from .results import Classification, Prediction

__all__ = ["Classification", "Classifier", "Prediction"]
