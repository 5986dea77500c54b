"""The strings that options take, as types. Each lists every spelling that is accepted at run time."""

from typing import Literal, Protocol


class _HasItemsize(Protocol):
    @property
    def itemsize(self) -> int: ...


DtypeObject = _HasItemsize | type  # as torch.float16, np.dtype("f2") or np.float16

Like = Literal["pillow", "pillow-12", "torch", "torch-v1", "opencv", "tensorflow", "stb", "hasktorch"]
PretrainedLike = Literal["torch", "pillow", "pillow-12"]
Preset = Literal["imagenet", "clip-openai", "inception", "yolo", "yolo-train", "megengine"]

Interpolation = Literal[
    "bilinear", "bicubic", "lanczos", "box", "hamming", "nearest", "nearest-exact", "linear-exact", "area",
    # Other libraries' spellings of those
    "linear", "cubic", "lanczos3", "bilinear-exact", "bilinear_exact", "linear_exact", "nearest_exact",
]  # fmt: skip
OneSideSizing = Literal[
    "short-side", "short-side-rounded", "short-side-yolos", "scale-floor", "scale-half-up", "scale-half-even"
]
TwoSideSizing = Literal["exact", "cover", "contain", "contain-floor", "least-change", "shrink-floor", "thumbnail"]
CropRounding = Literal["even", "floor", "floor-pad-ceil"]
PadMode = Literal["constant", "edge", "reflect", "symmetric", "wrap"]
Arithmetic = Literal["divide", "multiply", "fused", "double-scale", "double", "reciprocal"]

Layout = Literal["CHW", "HWC"]
BatchLayout = Literal["NHWC", "NCHW"]
ArrayLayout = Literal["HW", "HWC", "CHW", "NHWC", "NCHW"]
SourceChannels = Literal["RGB", "BGR"]
OutputChannels = Literal["RGB", "BGR", "L", "native"]

Colour = tuple[int, int, int]
Background = int | Colour | Literal["auto"] | None
Truncated = Literal["raise", "pad"]
OnError = Literal["raise", "skip"]

# crop_and_resize
CropInterpolation = Literal["bilinear", "nearest"]
CropLike = Literal["tensorflow", "torch"]
CropFill = float | Literal["edge"]

# Classifier
Scores = Literal["auto", "softmax", "sigmoid", "raw"]
EngineName = Literal["onnx", "torch"]
