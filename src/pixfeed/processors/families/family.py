"""What describes one of transformers' image processors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD
from pixfeed.processors.families.frame_sampling import Sampler
from pixfeed.processors.pictures import Request
from pixfeed.processors.settings import Settings, Values
from pixfeed.steps.presets import CLIP_MEAN, CLIP_STD

# A result, by transformers' keys. A value is a Block, a list of Blocks (stacked when tensors are asked for), an array,
# plain numbers (made an array when tensors are asked for), or a Verbatim.
Fields = dict[str, Any]
# It reads every setting that it needs before it makes any picture, since that is how they are checked.
Recipe = Callable[[Settings, Request], Fields]

TOKENS = "tokens"  # not one of transformers' keys: for each image, how many tokens the model makes of it
TOKEN_LENGTHS = ("image_seq_len", "image_seq_length", "num_image_tokens", "num_query_tokens")


class Verbatim(list[Any]):
    """A list that stays a list when tensors are asked for."""


class Family(NamedTuple):
    recipe: Recipe
    defaults: Values  # where they differ from DEFAULTS. Any other setting that may change pixels is refused
    models: str = ""  # the model types that get this class when no file names one
    on_load: Callable[[Values], Values] = dict  # what the class's constructor rewrites
    fixed: str = ""  # settings that the class does not take from a call
    plain_unless: str = ""  # the switch without which a class that makes tiles only resizes and normalises
    converts: bool = True  # whether it heeds do_convert_rgb
    pillow: bool = True  # whether the PIL back end has this class, with the same rules
    sampler: Sampler | None = None  # how a video processor chooses frames


DEFAULTS: Values = {
    "do_convert_rgb": False,
    "do_resize": True,
    "size": {"height": 224, "width": 224},
    "default_to_square": True,
    "resample": 2,
    "do_center_crop": False,
    "crop_size": None,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": (0.5, 0.5, 0.5),
    "image_std": (0.5, 0.5, 0.5),
    "do_pad": False,
    "pad_size": None,
}

# Pieces of defaults, to be joined with |.
RGB: Values = {"do_convert_rgb": True}
BICUBIC: Values = {"resample": 3}
LANCZOS: Values = {"resample": 1}
PADDED: Values = {"do_pad": True}
UNNORMALIZED: Values = {"do_normalize": False, "image_mean": None, "image_std": None}
NOT_SQUARE: Values = {"default_to_square": False}


def statistics(mean: float | Sequence[float], std: float | Sequence[float]) -> Values:
    return {"image_mean": mean, "image_std": std}


IMAGENET, CLIP = statistics(IMAGENET_MEAN, IMAGENET_STD), statistics(CLIP_MEAN, CLIP_STD)
IDENTITY = statistics((0, 0, 0), (1, 1, 1))


def token_counts(settings: Settings, counts: Sequence[int]) -> Fields:
    """For models that make a fixed number of tokens of each image or tile, where their files say how many."""
    each = next(filter(None, map(settings.optional, TOKEN_LENGTHS)), None)
    return {TOKENS: [count * each for count in counts]} if each else {}


def exact(height: int, width: int | None = None) -> Values:
    return {"size": {"height": height, "width": width or height}}


def short_side(shortest: int, longest: int | None = None) -> Values:
    return NOT_SQUARE | {"size": {"shortest_edge": shortest} | ({"longest_edge": longest} if longest else {})}


def long_side(longest: int) -> Values:
    return {"size": {"longest_edge": longest}}


def within(side: int) -> Values:
    return {"size": {"max_height": side, "max_width": side}}


def cropped(side: int, *, by_default: bool = True) -> Values:
    return {"do_center_crop": by_default, "crop_size": {"height": side, "width": side}}


def unused(names: str) -> Values:
    """Settings that a class's files hold and that do not change its pixels."""
    return dict.fromkeys(names.split())
