"""vLLM's plug-in, which it finds by entry point. It changes nothing unless VLLM_MEDIA_CONNECTOR is "pixfeed"."""

import contextlib
import functools
import io
import os
from importlib import import_module
from typing import Any

__all__ = ["register"]

_NAME = "pixfeed"


@functools.cache  # vLLM may call it more than once
def register() -> None:
    """Registers the media connector, and wraps each processor that vLLM loads, if pixfeed knows its class."""
    if os.environ.get("VLLM_MEDIA_CONNECTOR") != _NAME:
        return
    media, loading = import_module("vllm.multimodal.media"), import_module("vllm.transformers_utils.processor")

    class ImageIO(media.ImageMediaIO):  # type: ignore[misc,name-defined]
        def load_bytes(self, data: bytes) -> Any:
            self._validate_encoded_size(len(data))
            return super().load_bytes(data) if (image := _decoded(self, data)) is None else image

    class Connector(media.MediaConnector):  # type: ignore[misc,name-defined]
        def _image_io(self, *args: Any, **kwargs: Any) -> Any:
            image_io = super()._image_io(*args, **kwargs)
            image_io.__class__ = ImageIO  # which keeps whatever settings vLLM gave it
            return image_io

    media.MEDIA_CONNECTOR_REGISTRY.register(_NAME)(Connector)
    # vLLM has no hook for this, but its input processing looks the function up in its module at each use.
    vars(loading)["cached_get_processor"] = functools.lru_cache(functools.partial(_wrapped, loading.get_processor))


def _decoded(image_io: Any, data: bytes) -> Any:
    """None for a file that is past a limit, or that pixfeed might read unlike Pillow. vLLM then has the last word."""
    from PIL import Image

    from pixfeed.io import read

    try:
        header = Image.open(io.BytesIO(data), formats=["JPEG", "PNG"])
    except Exception:
        return None
    count, limit = header.width * header.height, import_module("vllm.envs").VLLM_MAX_IMAGE_PIXELS
    # vLLM's own test for files whose colours, frames and orientation leave no room for doubt.
    is_plain = import_module("vllm.multimodal.image").can_decode_with_torchcodec(header, data)
    if not is_plain or image_io.image_mode != "RGB" or 0 < limit < count:
        return None
    if image_io.decoded_budget is not None:
        image_io.decoded_budget.charge(4 * count)
    with contextlib.suppress(ValueError):
        pixels = read(data)
        is_tensor = image_io.image_backend == "torchcodec"  # by which the server says that its model takes tensors
        image = import_module("torch").from_numpy(pixels).permute(2, 0, 1) if is_tensor else Image.fromarray(pixels)
        config = image_io._io_config(header.mode != "RGB")
        return import_module("vllm.multimodal.media").MediaWithBytes(image, data, config)
    return None


def _wrapped(load: Any, *args: Any, **kwargs: Any) -> Any:
    from pixfeed.processors.config import BY_CLASS
    from pixfeed.transformers import wrap

    processor = load(*args, **kwargs)
    kind = type(getattr(processor, "image_processor", None))
    return wrap(processor) if kind.__name__ in BY_CLASS and kind.__module__.startswith("transformers.") else processor
