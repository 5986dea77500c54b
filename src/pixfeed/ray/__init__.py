"""The pipeline and the classifier as stages of Ray Data's `map_batches`.

Pass a stage's class with `fn_constructor_kwargs` to run it on a pool of actors, or an instance to run it as tasks.
Either way a worker loads the model once, and uses as many threads as Ray gave it CPUs.
"""

from pixfeed.ray.stages import Classify, Preprocess

__all__ = ["Classify", "Preprocess"]
