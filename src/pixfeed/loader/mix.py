"""MixUp and CutMix."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.pickling import public

MixMode = Literal["batch", "pair", "elem"]


@public()
@dataclass(frozen=True, kw_only=True)
class Mix:
    """MixUp and CutMix with smoothed soft labels, for `Loader(mix=)`. It draws and computes as timm's `Mixup` does.

    A batch's first image is mixed with its last, and so on inwards. Labels come as float32, `(batch, classes)`.

    Args:
        classes: The number of classes. None is for regression: labels are floats, or arrays of them, and are blended as
            they are, with no smoothing.
        mixup: The alpha of MixUp's beta distribution. 0 turns it off.
        cutmix: Likewise for CutMix. The labels follow the area of the box after it is cut to the image.
        smoothing: The share of each label that is spread evenly over all classes.
        prob: The chance of mixing at all.
        switch_prob: The chance of CutMix, where both are on.
        mode: Draw once for the "batch", for each "pair", or for each image ("elem").
        cutmix_minmax: Draw the box's sides between these shares of the image's, in place of `cutmix`.
        multi_label: Each label is a row of `classes` zeros and ones, which smoothing moves towards 0.5.
    """

    classes: int | None = None
    mixup: float = 0.8
    cutmix: float = 1.0
    smoothing: float = 0.1
    prob: float = 1.0
    switch_prob: float = 0.5
    mode: MixMode = "batch"
    cutmix_minmax: tuple[float, float] | None = None
    multi_label: bool = False

    def __post_init__(self) -> None:
        checked = vars(self)
        checked["multi_label"] = checks.flag("multi_label", self.multi_label)
        if self.classes is not None or self.multi_label:
            checked["classes"] = checks.integer("classes", self.classes, least=1, most=2**31)
        checks.choice("mode", self.mode, ("batch", "pair", "elem"))
        for name in "mixup", "cutmix", "smoothing", "prob", "switch_prob":
            checked[name] = value = checks.number(name, checked[name])
            is_alpha = name in ("mixup", "cutmix")
            if value < 0 or (value > 1 and not is_alpha):
                raise ValueError(f"{name} must be {'at least 0' if is_alpha else 'from 0 to 1'}, got {value}")
        if self.cutmix_minmax is not None:
            shares = checks.items("cutmix_minmax", self.cutmix_minmax, 2, "(least, most)")
            checked["cutmix_minmax"] = least, most = tuple(checks.number("cutmix_minmax", each) for each in shares)
            if not 0 <= least < most <= 1:
                raise ValueError(f"cutmix_minmax must have 0 <= least < most <= 1, got {self.cutmix_minmax}")


def seed_words(key: str) -> Array:
    return np.frombuffer(hashlib.shake_128(f"mix,{key}".encode()).digest(16), "<u4")


def mix_batch(mix: Mix, images: Array, labels: Array, key: str, *, channels_first: bool) -> Array:
    """Mixes the images in place, and returns their soft labels. `labels` have passed `first_unfit`."""
    count, (height, width) = len(images), images.shape[-2:] if channels_first else images.shape[-3:-1]
    # RandomState is the one generator whose streams NumPy promises never to change.
    random = np.random.RandomState(seed_words(key))
    drawn, cuts = _draw_batch(mix, random) if mix.mode == "batch" else _draw_each(mix, random, count)
    boxes, kept = np.zeros((len(drawn), 4), np.int64), drawn.copy()
    if (cuts := cuts & (drawn != 1)).any():
        boxes[cuts] = found = _draw_boxes(mix, random, drawn[cuts], (height, width))
        kept[cuts] = 1 - (found[:, 1] - found[:, 0]) * (found[:, 3] - found[:, 2]) / (height * width)
    rows = np.arange(count)
    picks = {"batch": rows * 0, "pair": np.minimum(rows, rows[::-1]), "elem": rows}[mix.mode]
    own = np.where(cuts, 1, drawn)[picks]
    samples = 1 if channels_first else images.shape[-1]  # in a pixel
    boxes[:, 2:] *= samples
    images = images.reshape(count, -1, height, width * samples)  # a clip's frames count as more planes
    _core.mix_with_partners(images, np.stack([own, 1 - own], axis=1).astype(np.float64), boxes[picks])
    return _soft_labels(mix, labels, kept[picks])


def first_unfit(mix: Mix, labels: Any) -> int | None:
    """The row of the first label that cannot be mixed, in a stacked batch of them."""
    if mix.classes is None:
        return None if isinstance(labels, np.ndarray) and labels.dtype.kind == "f" else 0
    shape, kinds = ((mix.classes,), "biuf") if mix.multi_label else ((), "biu")
    if not isinstance(labels, np.ndarray) or labels.shape[1:] != shape or labels.dtype.kind not in kinds:
        return 0
    fits = (labels >= 0) & (labels <= (1 if mix.multi_label else mix.classes - 1))
    return None if fits.all() else int(np.argwhere(~fits)[0, 0])


def wanted_label(mix: Mix) -> str:
    if mix.classes is None:
        return "a float or an array of floats (for class numbers, give Mix its classes=; for counts, convert them)"
    if mix.multi_label:
        return f"a row of {mix.classes} from 0 to 1"
    return f"an integer below {mix.classes} and not negative (see Mix's multi_label; for regression, omit classes)"


def _alphas(mix: Mix) -> tuple[float, float]:
    return mix.mixup, 1.0 if mix.cutmix_minmax else mix.cutmix


def _draw_batch(mix: Mix, random: "np.random.RandomState") -> tuple[Array, Array]:
    """The share of each image that is its own, and whether the rest comes as a box."""
    mixup, cutmix = _alphas(mix)
    if not (mixup or cutmix) or random.rand() >= mix.prob:
        return np.ones(1), np.zeros(1, bool)
    cuts = random.rand() < mix.switch_prob if mixup and cutmix else bool(cutmix)
    alpha = cutmix if cuts else mixup
    return random.beta(alpha, alpha, 1), np.array([cuts])


def _draw_each(mix: Mix, random: "np.random.RandomState", images: int) -> tuple[Array, Array]:
    mixup, cutmix = _alphas(mix)
    count = images if mix.mode == "elem" else (images + 1) // 2
    cuts = random.rand(count) < mix.switch_prob if mixup and cutmix else np.full(count, bool(cutmix))
    shares = [random.beta(alpha, alpha, count) if alpha else np.ones(count) for alpha in (cutmix, mixup)]
    return np.where(random.rand(count) < mix.prob, np.where(cuts, *shares), 1).astype(np.float32), cuts


def _draw_boxes(mix: Mix, random: "np.random.RandomState", own: Array, size: Size) -> Array:
    """A row of (top, bottom, left, right) for each share."""
    limits = np.broadcast_to(size, (len(own), 2))
    if mix.cutmix_minmax:
        least, most = ((limits * share).astype(np.int64) for share in mix.cutmix_minmax)
        sides = random.randint(least, np.maximum(most, least + 1), dtype=np.int64)
        starts = random.randint(0, limits - sides + 1, dtype=np.int64)
    else:
        sides = (limits.astype(own.dtype) * np.sqrt(1 - own)[:, None]).astype(np.int64)
        starts = random.randint(0, limits, dtype=np.int64) - sides // 2
    boxes: Array = np.stack([starts, starts + sides], axis=2).clip(0, limits[:, :, None]).reshape(-1, 4)
    return boxes


def _soft_labels(mix: Mix, labels: Array, own: Array) -> Array:
    if mix.classes is None:
        smooth = labels.astype(np.float32)
    elif mix.multi_label:
        smooth = labels.astype(np.float32) * (1 - mix.smoothing) + 0.5 * mix.smoothing
    else:
        smooth = np.full((len(labels), mix.classes), off := mix.smoothing / mix.classes, np.float32)
        smooth[np.arange(len(labels)), labels.astype(np.int64)] = 1 - mix.smoothing + off
    own = own.reshape(-1, *[1] * (smooth.ndim - 1))
    soft: Array = smooth * own.astype(np.float32) + smooth[::-1] * (1 - own).astype(np.float32)
    return soft
