"""torchvision's transforms, told apart by the names of their classes."""

import contextlib
import copy
import dataclasses
import enum
import functools
import pickle
import random
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pixfeed._util import checks, tensors
from pixfeed.importers import timm_transforms, torchvision_table
from pixfeed.importers.torchvision_steps import Chain, Converter
from pixfeed.io.sources.source import is_picture
from pixfeed.steps.base import as_size
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.foreign import ApplyTransform, Form, as_pixels
from pixfeed.steps.recipe import Recipe

_V1_MODULES = (
    *("torchvision.transforms.transforms", "torchvision.transforms.autoaugment", "torchvision.transforms._presets"),
    *("timm.data.transforms", "torch.nn.modules.container", "torch.nn.modules.linear"),
)
_TIMMS_OWN = ("timm.data.auto_augment", "timm.data.random_erasing")  # whose names are torchvision's too
# Classes that self-supervised scripts define for themselves. Their code may be anything, so they only get a hint.
_USUAL_STEPS = {
    "GaussianBlur": "lambda own: pf.RandomApply([pf.GaussianBlur(None, sigma=(least, most))], p=its_p_or_1)",
    **dict.fromkeys(("Solarize", "Solarization"), "pf.RandomSolarize(128, p=p)"),
}


@dataclass(kw_only=True)
class _Torchvision(Chain):
    library: ClassVar[str] = "torchvision and timm"
    table: ClassVar[Mapping[str, Converter]] = torchvision_table.CONVERTERS | timm_transforms.CONVERTERS

    def name(self, transform: Any) -> str | None:
        if type(transform).__module__ in _TIMMS_OWN:
            return f"timm.{type(transform).__name__}"
        return type(transform).__name__ if _version(transform) else None

    def parts(self, transform: Any) -> Iterable[Any] | None:
        name = self.name(transform)
        return transform.transforms if name == "Compose" else transform if name == "Sequential" else None

    def add(self, transform: Any) -> None:
        self.version = str(_version(transform))
        if self.odd_result is None:
            super().add(transform)
        else:
            self.left.append((self.label(transform), self.place))
            self.run_as_it_is(transform, is_known=False)

    def advice(self) -> str:
        names = dict.fromkeys(name for name, _ in self.left if name in _USUAL_STEPS)
        return "".join(f". If {name} is the usual one, pass replace={{{name}: {_USUAL_STEPS[name]}}}" for name in names)

    def run_as_it_is(self, transform: Any, is_known: bool) -> None:
        """What follows depends on what it returns, so it is tried once on a made-up image."""
        form: Form = "array" if self.is_array else "pil" if self.is_pil else "tensor"
        step = ApplyTransform(transform, input=form, crops=self.crops_come_as)
        if self.odd_result is not None and isinstance(last := self.steps.pop(), ApplyTransform):
            step = dataclasses.replace(last, then=(*last.then, transform))
        sizes = [(256, 256), *(each.size for each in self.steps if getattr(each, "size", None))]  # type: ignore[attr-defined]
        shape = (*(self.crop_size or as_size(sizes[-1])), 1 if self.is_grey else 3)
        image, before = np.random.default_rng(0).integers(0, 256, shape, np.uint8), _attributes(transform)
        images = [image / np.float32(255) if self.is_float else image.copy() for _ in self.crops or [0]]
        try:
            with _generators_restored():
                result = step._called(images)
        except Exception as error:
            if is_known:
                raise ValueError(f"it fails on the {form} image that reaches it: {error}") from None
            self.steps.append(step)  # it may only need another size, and most transforms keep the form
            return
        # One that keeps its draws in itself, as SimCLR's blur does, would mix up those of several threads.
        self.steps.append(dataclasses.replace(step, locked=step.locked or _attributes(transform) != before))
        if self.crops:
            if not hasattr(result, "__len__") or len(result) != len(images) or getattr(result, "ndim", 4) != 4:
                raise ValueError(f"it must return one image for each of the {len(images)} crops")
            self.crops_come_as, result = "tuple" if isinstance(result, list | tuple) else "stack", result[0]
        self.odd_result = result
        dtype = _native_dtype(result)
        if dtype == "float32" or (dtype and not any(isinstance(each, Normalize) for each in self.steps)):
            self.end_python_step()

    def end_python_step(self) -> None:
        """Native steps go on from the result of the last step."""
        step: Any = self.steps.pop()
        (pixels, form), self.odd_result = as_pixels(self.odd_result, step.transform), None
        channels = pixels.shape[2]
        self.steps.append(
            dataclasses.replace(step, channels=None if channels == (1 if self.is_grey else 3) else channels)
        )
        self.is_pil, self.is_array = form != "tensor", form == "array"
        self.is_tv_image &= form == "tensor"
        self.is_float, self.is_grey = pixels.dtype == np.float32, channels == 1


def _native_dtype(image: Any) -> str | None:
    """None if native steps would not treat it as torchvision does, as with a Pillow image in mode HSV."""
    if is_picture(image):
        return "uint8" if image.mode in ("RGB", "L") else None
    shape, dtype = getattr(image, "shape", ()), str(getattr(image, "dtype", "")).removeprefix("torch.")
    is_image = len(shape) == 3 and shape[0 if tensors.is_torch(image) else 2] in (1, 3)
    return dtype if is_image and dtype in ("uint8", "float32") else None


def _attributes(transform: Any) -> bytes | None:
    with contextlib.suppress(Exception):
        return pickle.dumps(vars(transform))
    return None


def from_torchvision(
    transform: Any, *, input: str = "pil", unknown: str = "raise", replace: Any = None
) -> Recipe | list[Recipe]:
    """A list is one recipe for each view."""
    is_pil = checks.choice("input", input, ("pil", "tensor")) == "pil"
    if isinstance(transform, enum.Enum | functools.partial | type) or not callable(transform):
        raise TypeError(
            f"transform must be a torchvision transform or weights.transforms(), got {checks.shown(transform)}"
        )
    if not isinstance(replace, Mapping | None):
        raise TypeError(f"replace must be a dict from classes to pixfeed's steps, got {checks.shown(replace)}")
    views, recipes = _views_in(transform), {}
    for view in {id(each): each for each in views or [transform]}.values():
        chain = _Torchvision(is_pil=is_pil, unknown=unknown, replace=replace or {}, may_read_grey=not views)
        chain.convert([view])
        if chain.odd_result is not None:
            chain.end_python_step()
        options = {"like": chain.like or "pillow", "output_channels": "L" if chain.reads_grey else "RGB"}
        options |= torchvision_table.mask_options(chain.flattened([view]))
        recipes[id(view)] = [Recipe(steps, **options) for steps in chain.steps_of_views()]
    found = [recipe for view in views or [transform] for recipe in recipes[id(view)]]
    return found if views or len(found) > 1 else found[0]


@dataclass
class _Called:
    """Stands in for a transform, and is also what a call of it on the untouched image returns."""

    transform: Any

    def __call__(self, image: Any) -> "_Called | None":
        return self if image is _Called else None


def _views_in(transform: Any) -> list[Any] | None:
    """For a script's own class that only calls the transforms that it holds and lists their results, those in turn.

    Such are MoCo's TwoCropsTransform and DINO's DataAugmentationDINO. A copy of it is called with stand-ins.
    """

    def replaced(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(replaced, value))
        return _Called(value) if _version(value) else value

    if _version(transform):
        return None
    with contextlib.suppress(Exception), _generators_restored():
        holder = copy.copy(transform)
        if holder is not transform:
            holder.__dict__ = {name: replaced(value) for name, value in vars(transform).items()}
            first, *others = ([each.transform for each in holder(_Called)] for _ in range(50))
            return first if all(each == first for each in others) else None
    return None


@contextlib.contextmanager
def _generators_restored() -> Iterator[None]:
    torch = sys.modules.get("torch")
    own, numpys = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([]) if torch else contextlib.nullcontext():
            yield
    finally:
        random.setstate(own)
        np.random.set_state(numpys)


def _version(transform: Any) -> str | None:
    module = type(transform).__module__
    return "v2" if module.startswith("torchvision.transforms.v2.") else "v1" if module in _V1_MODULES else None
