"""Steps that run in Python, of which one is anyone's own function."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Literal

import numpy as np

import pixfeed as pf
from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.io.sources.source import is_picture
from pixfeed.ops.programs import Settings
from pixfeed.steps import bands
from pixfeed.steps.base import Step

_REMEDY = "write Apply(lambda image, rng: transform(image), input='pil')"
_IGNORED = f"Apply's function gave an array to torchvision, which ignores arrays; {_REMEDY}"


class PythonStep(Step):
    """The core ends its plan at such a step, hands the picture to `_run`, and goes on from the result."""

    _is_random = True
    _role = "python"
    _takes_target = False
    _takes_any_form: ClassVar[bool] = False  # it is given any dtype, and may change that and the number of channels
    moves_pixels = False

    def _settings(self) -> Settings:
        return {"kind": "Python", "shares_draws": self._shares_draws, "any_form": self._takes_any_form}

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        """`image` is this step's to change, and `seed` the sample's own. `target` is None unless the step takes it."""
        raise NotImplementedError


class Apply(PythonStep):
    """Run `function(image, rng)` on the uint8 image; `rng` is the sample's own NumPy generator.

    The image is the function's to change: an RGB (height, width, channels) array, or a Pillow image with
    `input="pil"`. It returns either kind. Pass `moves_pixels=False` if it changes only colours, so that the
    pipeline's geometry still holds. The function is called from several threads at once.

    With `target=True` it is `function(image, target, rng)`, and returns `(image, target)`. The Target is its own copy,
    in the image's coordinates, and is empty for a sample that has none.

    With `output_channels="native"` the array has the image's own bands and dtype, and the function may change both.
    """

    _shares_draws = True
    function: Callable[..., Any]
    _: KW_ONLY
    input: Literal["array", "pil"] = "array"
    moves_pixels: bool = True
    target: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise TypeError(f"function must be callable as function(image, rng), got {checks.shown(self.function)}")
        if _is_torchvision(self.function):
            raise TypeError(f"function is a torchvision transform, which takes no rng and ignores arrays; {_REMEDY}")

    @property
    def _takes_target(self) -> bool:  # type: ignore[override]
        return self.target

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        rng = np.random.Generator(np.random.PCG64(seed))
        given = as_pillow(image) if self.input == "pil" else image
        try:
            result = self.function(given, target, rng) if self.target else self.function(given, rng)
        except TypeError as error:
            if given is image and self._only_calls_torchvision:
                error.add_note(_IGNORED)
            raise
        if self.target:
            if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], pf.Target)):
                raise TypeError(
                    f"with target=True, Apply's function must return (image, Target), got {checks.shown(result)}"
                )
            result, target = result
        if result is image and self._only_calls_torchvision:
            raise TypeError(_IGNORED)
        return self._checked(result, image, native), target

    @functools.cached_property
    def _only_calls_torchvision(self) -> bool:
        """torchvision hands an array back untouched, just as an augmentation does that chose not to fire."""
        if not inspect.isfunction(function := getattr(self.function, "__func__", self.function)):
            return False
        names = inspect.getclosurevars(function)
        used = [*names.nonlocals.values(), *names.globals.values(), *(function.__defaults__ or ())]
        used += [self.function.__self__] if inspect.ismethod(self.function) else []
        if len(used) == 1 and names.unbound:  # as in self.transform(image)
            used = [getattr(used[0], name, None) for name in names.unbound]
        elif names.unbound:
            return False
        return bool(used) and all(map(_is_torchvision, used))

    def _checked(self, result: Any, image: Array, native: bool) -> Array:
        channels = image.shape[2]
        if is_picture(result):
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


def _is_torchvision(value: Any) -> bool:
    return type(value).__module__.startswith("torchvision.")


def as_pillow(image: Array) -> Any:
    from PIL import Image

    if image.shape[2] > 1 and (image.dtype != np.uint8 or image.shape[2] > 4):
        raise ValueError(f"Pillow cannot hold {checks.shown(image)}; give Apply input='array'")
    return Image.fromarray(image if image.shape[2] > 1 else image[:, :, 0])
