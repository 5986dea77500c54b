"""Image files to the tensors a model expects: the same values, several times faster, without a framework."""

from importlib import import_module

_HOMES = {
    "errors": "DecodeError LimitError",
    "io": "read info write ImageInfo PixelFormat",
    "ops": "resize letterbox center_crop crop flip normalize pad stack hwc_to_chw chw_to_hwc IMAGENET_MEAN IMAGENET_STD",
    "ops.crop_resize": "crop_and_resize crop_and_resize_backward",
    "ops.gradients": "pad_backward crop_backward",
    "pipeline": "Pipeline Geometry Batch Resize Letterbox CenterCrop Crop Pad PadTo Flip Normalize RandomResizedCrop RandomCrop RandomFlip Apply",
    "pipeline.diagnosis": "diagnose Match",
    "data": "ImageFolder MNIST Loader EndlessSampler",
    "models": "Classifier Prediction",
}
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    if name == "draw":
        return import_module("pixfeed.draw")
    for home, names in _HOMES.items():
        if name in names.split():
            globals()[name] = value = getattr(import_module(f"pixfeed.{home}"), name)
            return value
    raise AttributeError(f"module 'pixfeed' has no attribute {name!r}")
