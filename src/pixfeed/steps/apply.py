"""Anyone's own function as a step."""

import itertools
import sys
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from types import FrameType
from typing import Any, ClassVar, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.ops.programs import Settings
from pixfeed.steps import bands
from pixfeed.steps.base import Step

_WATCHED_CALLS = 32
_REMEDY = "write Apply(lambda image, rng: transform(image), input='pil')"


@dataclass(frozen=True, repr=False)
class Apply(Step):
    """Run `function(image, rng)` on the uint8 image; `rng` is the sample's own NumPy generator.

    The image is the function's to change: an RGB (height, width, channels) array, or a Pillow image with
    `input="pil"`. It returns either kind. Pass `moves_pixels=False` if it changes only colours, so that the
    pipeline's geometry still holds. The function is called from several threads at once.

    With `output_channels="native"` the array has the image's own bands and dtype, and the function may change both.
    """

    _is_random: ClassVar[bool] = True
    function: Callable[[Any, "np.random.Generator"], Any]
    _: KW_ONLY
    input: Literal["array", "pil"] = "array"
    moves_pixels: bool = True

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be callable as function(image, rng), got {checks.shown(self.function)}")
        if type(self.function).__module__.startswith("torchvision."):
            raise TypeError(f"function is a torchvision transform, which takes no rng and ignores arrays; {_REMEDY}")
        checks.choice("input", self.input, ("array", "pil"))
        self._store(moves_pixels=checks.flag("moves_pixels", self.moves_pixels), _calls=itertools.count())

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.function, self.input, self.moves_pixels)

    def _settings(self) -> Settings:
        return {"kind": "Apply"}

    def _run(self, image: Array, word: int, native: bool = False) -> Array:
        from PIL import Image

        rng = np.random.Generator(np.random.PCG64(word))
        channels = image.shape[2]
        if self.input == "pil":
            if channels > 1 and (image.dtype != np.uint8 or channels > 4):
                raise ValueError(f"Pillow cannot hold {checks.shown(image)}; give Apply input='array'")
            result = self.function(Image.fromarray(image if channels > 1 else image[:, :, 0]), rng)
        elif "torchvision" in sys.modules and next(vars(self)["_calls"]) < _WATCHED_CALLS and not sys.getprofile():
            result = self._run_watched(image, rng)
        else:
            result = self.function(image, rng)

        if isinstance(result, Image.Image):
            result = np.asarray(result if native else result.convert("RGB" if channels > 1 else "L"))
        if native and isinstance(result, np.ndarray) and result.dtype == np.float64:
            result = result.astype(np.float32)
        if not isinstance(result, np.ndarray) or result.dtype not in (bands.DTYPES if native else bands.DTYPES[:1]):
            kind = "uint8, uint16, int16 or float" if native else "uint8"
            raise TypeError(
                f"Apply's function must return a {kind} array or a Pillow image, got {checks.shown(result)}"
            )
        pixels = checks.image("the result of Apply's function", result)
        if pixels.shape[2] not in (1, channels) and not native:
            raise ValueError(f"Apply's function must return (height, width, {channels}), got {checks.shown(result)}")
        if not self.moves_pixels and pixels.shape[:2] != image.shape[:2]:
            raise ValueError(f"Apply has moves_pixels=False, but its function turned {image.shape} into {pixels.shape}")
        return pixels

    def _run_watched(self, image: Array, rng: "np.random.Generator") -> Any:
        """torchvision hands an array back untouched, just as an augmentation does that chose not to fire.

        Only watching the call tells the two apart. The hook belongs to this thread alone.
        """
        reached_torchvision = False

        def watch(frame: FrameType, event: str, _: object) -> None:
            nonlocal reached_torchvision
            if event == "call" and str(frame.f_globals.get("__name__")).startswith("torchvision.transforms"):
                inputs = frame.f_locals.get("inputs")
                reached_torchvision |= isinstance(inputs, tuple) and any(each is image for each in inputs)

        mistake = TypeError(f"Apply's function gave an array to torchvision, which ignores arrays; {_REMEDY}")
        sys.setprofile(watch)
        try:
            result = self.function(image, rng)
        except TypeError as error:
            if reached_torchvision:
                raise mistake from error
            raise
        finally:
            sys.setprofile(None)
        if reached_torchvision and result is image:
            raise mistake
        return result


def _rebuilt(function: Callable[..., Any], kind: Literal["array", "pil"], moves_pixels: bool) -> Apply:
    return Apply(function, input=kind, moves_pixels=moves_pixels)
