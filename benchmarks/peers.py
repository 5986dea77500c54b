"""The `imagenet` recipe, from JPEG bytes to a float32 tensor, as each peer does it best on one thread."""

import io
from collections.abc import Callable

import cv2
import cykooz_resizer as fir
import numpy as np
import simplejpeg
import torch
import torchvision
from PIL import Image
from torchvision import transforms
from torchvision.transforms import v2

from pixfeed import IMAGENET_MEAN, IMAGENET_STD

REFERENCE = "torchvision on Pillow"
STD = np.float32(IMAGENET_STD)[:, None, None]
_SCALE, _SHIFT = 1 / (255 * STD), -np.float32(IMAGENET_MEAN)[:, None, None] / STD

torch.set_num_threads(1)
cv2.setNumThreads(1)


def normalized(rgb: np.ndarray) -> np.ndarray:
    """The quickest plain NumPy form: one converting copy, then two operations in place."""
    planes = rgb.transpose(2, 0, 1).astype(np.float32, order="C")
    planes *= _SCALE
    planes += _SHIFT
    return planes


def _resized_and_offsets(height: int, width: int) -> tuple[int, int, int, int]:
    rows, columns = (256, int(256 * width / height)) if height <= width else (int(256 * height / width), 256)
    return rows, columns, round((rows - 224) / 2), round((columns - 224) / 2)


def imagenet_peers() -> dict[str, Callable[[bytes], np.ndarray]]:
    normalize = transforms.Normalize(IMAGENET_MEAN, IMAGENET_STD)
    on_pillow = transforms.Compose(
        [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor(), normalize]
    )
    to_float = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(IMAGENET_MEAN, IMAGENET_STD, inplace=True)]
    on_tensors = v2.Compose([v2.Resize(256), v2.CenterCrop(224), *to_float])
    resizer, bilinear = fir.Resizer(), fir.ResizeAlg.convolution(fir.FilterType.bilinear)

    def torchvision_v2(data: bytes) -> np.ndarray:
        encoded = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        return on_tensors(torchvision.io.decode_jpeg(encoded, torchvision.io.ImageReadMode.RGB)).numpy()

    def opencv(data: bytes) -> np.ndarray:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
        rows, columns, top, left = _resized_and_offsets(*image.shape[:2])
        return normalized(cv2.resize(image, (columns, rows))[top : top + 224, left : left + 224])

    def fast_image_resize(data: bytes) -> np.ndarray:
        image = simplejpeg.decode_jpeg(data)
        height, width = image.shape[:2]
        rows, columns, top, left = _resized_and_offsets(height, width)
        y, x = height / rows, width / columns
        options = fir.ResizeOptions(bilinear, crop_box=fir.CropBox(left * x, top * y, 224 * x, 224 * y))
        result = fir.ImageData(224, 224, fir.PixelType.U8x3)
        resizer.resize(fir.ImageData(width, height, fir.PixelType.U8x3, image.tobytes()), result, options)
        return normalized(np.frombuffer(result.get_buffer(), np.uint8).reshape(224, 224, 3))

    return {
        REFERENCE: lambda data: on_pillow(Image.open(io.BytesIO(data)).convert("RGB")).numpy(),
        "torchvision v2 on uint8": torchvision_v2,
        "OpenCV + NumPy": opencv,
        "simplejpeg + fast_image_resize + NumPy": fast_image_resize,
    }
