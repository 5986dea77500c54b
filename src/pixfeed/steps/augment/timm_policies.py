"""timm's RandAugment and AutoAugment, with its config strings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, NamedTuple

from pixfeed._util import checks
from pixfeed._util.checks import within
from pixfeed.ops.effects import Amount, AnyWarpFilter, checked_filter, choice, effect
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Augmentation
from pixfeed.steps.augment.learned_policies import Policy, learned_policy
from pixfeed.steps.augment.policies import ENHANCEMENTS, MOST_OPERATIONS
from pixfeed.steps.fields import ByteFill, Share

Weights = tuple[tuple[str, float], ...]

# timm's name -> the function, and what a level of 0 to 1 (a magnitude of 0 to 10) gives it.
_OPERATIONS: dict[str, tuple[str, Amount]] = {
    "AutoContrast": ("autocontrast", Amount()),
    "Equalize": ("equalize", Amount()),
    "Invert": ("invert", Amount()),
    "Rotate": ("rotate", Amount(slope=30, signed=True)),
    "Posterize": ("posterize", Amount(slope=4, whole=True, most=8)),
    "PosterizeIncreasing": ("posterize", Amount(slope=-4, whole=True, offset=4, least=0)),
    "PosterizeOriginal": ("posterize", Amount(slope=4, whole=True, offset=4, most=8)),
    "Solarize": ("solarize", Amount(slope=256, whole=True, most=256)),
    "SolarizeIncreasing": ("solarize", Amount(slope=-256, whole=True, offset=256, least=0)),
    "SolarizeAdd": ("solarize_add", Amount(slope=110, whole=True, most=128)),
    **{name: (f"adjust_{what}", Amount(slope=1.8, offset=0.1)) for name, what in ENHANCEMENTS.items()},
    **{
        f"{name}Increasing": (f"adjust_{what}", Amount(slope=0.9, signed=True, offset=1, least=0.1))
        for name, what in ENHANCEMENTS.items()
    },
    "ShearX": ("matrix_entry", Amount(slope=0.3, signed=True)),
    "ShearY": ("matrix_entry", Amount(slope=0.3, signed=True)),
    "TranslateXRel": ("matrix_entry", Amount(slope=0.45, signed=True)),
    "TranslateYRel": ("matrix_entry", Amount(slope=0.45, signed=True)),
    "Desaturate": ("adjust_saturation", Amount(slope=-0.5, offset=0.5, least=0)),
    "GaussianBlur": ("gaussian_blur", Amount(slope=1.9, offset=0.1, most=2)),
    "GaussianBlurRand": ("gaussian_blur", Amount(slope=2, most=2, down_to=0.1)),
}
_SETTINGS: dict[str, dict[str, Any]] = {
    "SolarizeAdd": {"threshold": 128},
    "ShearX": {"entry": 1},
    "ShearY": {"entry": 3},
    "TranslateXRel": {"entry": 2, "relative": True},
    "TranslateYRel": {"entry": 5, "relative": True},
}

USUAL = (
    *("AutoContrast", "Equalize", "Invert", "Rotate", "Posterize", "Solarize", "SolarizeAdd", *ENHANCEMENTS),
    *("ShearX", "ShearY", "TranslateXRel", "TranslateYRel"),
)
INCREASING = tuple(f"{name}Increasing" if f"{name}Increasing" in _OPERATIONS else name for name in USUAL)
_WARP_WEIGHTS = {"Rotate": 3, "ShearX": 2, "ShearY": 2}
_THREE = ("SolarizeIncreasing", "Desaturate", "GaussianBlur")
_OTHERS = ("PosterizeIncreasing", "ContrastIncreasing", "BrightnessIncreasing", "Equalize", "Invert")
_GENTLE = ("ColorIncreasing", "SharpnessIncreasing", "AutoContrast")
_NAMED_SETS: dict[str, Sequence[str] | Mapping[str, float]] = {
    "3a": _THREE,
    "3aw": {**dict.fromkeys(_THREE, 6), **_WARP_WEIGHTS, **dict.fromkeys(_GENTLE + _OTHERS, 1)},
    "weights": {
        **_WARP_WEIGHTS,
        **dict.fromkeys(("TranslateXRel", "TranslateYRel"), 1),
        **dict.fromkeys(_GENTLE, 0.25),
        **dict.fromkeys(("SolarizeIncreasing", "SolarizeAdd", *_OTHERS), 0.05),
    },
}
# timm's name -> the learned policy, and which of timm's three it means by Posterize.
POLICIES = {
    "v0": ("efficientnet", "Posterize"),
    "v0r": ("efficientnet", "PosterizeIncreasing"),
    "original": ("imagenet", "PosterizeOriginal"),
    "originalr": ("imagenet", "PosterizeIncreasing"),
    "3a": ("three-augment", "Posterize"),
}


def timm_policy(name: str) -> Policy:
    source, posterize = POLICIES[name]
    pairs = learned_policy(source)
    return [[(posterize if each == "Posterize" else each, p, level) for each, p, level in pair] for pair in pairs]


class _Config(NamedTuple):
    """The sections of a config string, with timm's defaults."""

    m: float = 10
    n: float = 2
    p: Share = 0.5
    mstd: float = 0
    mmax: float = 10
    inc: float = 0
    t: str = ""

    @classmethod
    def parsed(cls, sections: Sequence[str], keys: Sequence[str]) -> "_Config":
        values: dict[str, Any] = {}
        for section in sections:
            key, value = re.findall(r"(?s)\A(t|[a-z]*)(.*)", section)[0]
            if key not in keys or key in values or not (key == "t" or re.fullmatch(r"[0-9]+(\.[0-9]*)?", value)):
                raise ValueError(f"config cannot have {section!r}: it takes {', '.join(keys)}, each once with a value")
            name, most = f"config's {key}", {"p": 1, "n": MOST_OPERATIONS, "mstd": 1e9}.get(key, 1000)
            if key == "t":
                values[key] = checks.choice(name, value, _NAMED_SETS)
            else:
                values[key] = within(name, float(value), 0, most)
        if values.get("n", 0) % 1:
            raise ValueError(f"config's n must be a whole number, got {values['n']}")
        return cls(**values)


class _TimmPolicy(Augmentation, kw_only=True):
    interpolation: AnyWarpFilter | Literal["random"] = "random"
    fill: ByteFill = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.interpolation, str) or self.interpolation != "random":
            self._store(interpolation=checked_filter("interpolation", self.interpolation))
        self._settings()

    def _effect(self, name: str, p: float, magnitude: float, config: _Config, uniform: bool = False) -> Settings:
        function, rule = _OPERATIONS[name]
        amount = rule._replace(
            levels=(0, magnitude / 10) if uniform else (magnitude / 10,),
            is_range=uniform,
            deviation=0 if uniform else config.mstd / 10,
            highest_level=(config.mmax or 10) / 10,
        )
        filters = ("bilinear", "bicubic") if self.interpolation == "random" else self.interpolation
        return effect(function, amount, p=p, interpolation=filters, fill=self.fill, **_SETTINGS.get(name, {}))


def _sections(config: Any, example: str) -> list[str]:
    if not isinstance(config, str):
        raise TypeError(f"config must be a string such as {example!r}, got {checks.shown(config)}")
    return config.split("-")


def _operations(name: str, value: Any) -> tuple[Any, ...]:
    """Names, or (name, weight) pairs, which keep the step hashable and come back from JSON as they went."""
    items = list(value.items()) if isinstance(value, Mapping) else value
    if not isinstance(items, list | tuple) or not items:
        raise ValueError(f"{name} must be a list of names or a dict of their weights, got {checks.shown(value)}")
    if isinstance(items[0], str):
        return tuple(checks.choice(name, each, _OPERATIONS) for each in items)
    pairs = [checks.items(name, each, 2, "a dict of weights") for each in items]
    return tuple((checks.choice(name, each, _OPERATIONS), within(each, weight, 0)) for each, weight in pairs)


class TimmRandAugment(_TimmPolicy):
    """timm's RandAugment, from a config string such as "rand-m9-mstd0.5-inc1".

    Its sections are m (the magnitude, 0 to 10), mstd (its deviation; above 100, uniform up to m), mmax (its cap),
    n (the number of operations), p (the chance of each), inc1 (all grow with the magnitude) and t (the set "3a", "3aw"
    or "weights"). `transforms` is a set of your own: timm's names, or a dict of their weights. `interpolation="random"`
    is bilinear or bicubic at each use. timm's create_transform sets `fill` to the dataset's mean.
    """

    config: str
    _: KW_ONLY
    transforms: Annotated[Sequence[str] | Mapping[str, float] | Weights, _operations] | None = None

    def _settings(self) -> Settings:
        head, *sections = _sections(self.config, "rand-m9-mstd0.5-inc1")
        if head != "rand":
            raise ValueError(f"config must begin with 'rand', got {checks.shown(self.config)}")
        config = _Config.parsed(sections, _Config._fields)
        named = _NAMED_SETS.get(config.t, INCREASING if config.inc else USUAL)
        chosen = _operations("transforms", self.transforms or named)
        weighted = not isinstance(chosen[0], str)
        names, weights = zip(*chosen, strict=True) if weighted else (chosen, None)
        if weights and config.n > sum(weight > 0 for weight in weights):
            raise ValueError(f"config's n must not exceed the number of weighted operations, got {config.n:g}")
        options = [[self._effect(name, config.p, config.m, config, uniform=config.mstd > 100)] for name in names]
        return choice(options, weights, count=int(config.n), replace=not weighted)


class TimmAutoAugment(_TimmPolicy):
    """timm's AutoAugment: "v0", "v0r", "original", "originalr" or "3a" (DeiT III's), and optionally "-mstd0.5".

    `interpolation` and `fill` are as in `TimmRandAugment`.
    """

    config: str

    def _settings(self) -> Settings:
        name, *sections = _sections(self.config, "original-mstd0.5")
        policy = timm_policy(checks.choice("config's policy", name, POLICIES))
        config = _Config.parsed(sections, ("mstd",))
        return choice([[self._effect(*operation, config) for operation in pair] for pair in policy])
