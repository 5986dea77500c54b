"""Checks that a target was made on the picture that the pipeline reads: of its size, and the same way up."""

import os

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed.io.sources.source import source_name
from pixfeed.targets.target import Target

_RECORDED = "the size that the annotation records"
_OVERHANG = 1.05  # tools let an object reach a little outside the picture


def check_frame(target: Target, class_map: Array | None, image: Size, orientation: int, orient: bool | None) -> None:
    """`image` is the size as read, `orientation` the file's EXIF tag, and `orient` what the pipeline states."""
    sizes, is_sideways = _sizes(target, class_map), orientation > 4 and image[0] != image[1]
    if orientation == 1 and set(sizes.values()) <= {image}:
        return
    upright = orient is not False
    read, other = ("upright", "stored") if upright else ("stored", "upright")
    turned = f"the file has the EXIF orientation {orientation}"
    if_read = f"if the {read} picture was annotated, pass orient={upright} to the dataset or Target"
    if_other = f"if the {other} picture was annotated, pass orient={not upright} to the pipeline"
    if orientation != 1 and target.orient not in (None, upright):
        raise ValueError(f"{turned}, and the {other} picture was annotated; pass orient={not upright} to the pipeline")

    reach = _reach(target) / _OVERHANG if is_sideways and not target._is_sized_by_header else np.zeros(2)
    fits, fits_other = bool((reach <= image).all()), bool((reach <= image[::-1]).all())
    only_fits = fits and not fits_other
    if is_sideways and sizes == {_RECORDED: image[::-1]} and (only_fits or target.orient is not None):
        return  # some tools show the upright picture, but record the stored size
    if wrong := next(((what, size) for what, size in sizes.items() if size != image), None):
        (what, size), advice = wrong, ""
        if is_sideways and size == image[::-1] and target._is_sized_by_header:
            advice = f"; {turned}, so pass orient={upright} to the dataset too"
        elif is_sideways and size == image[::-1]:
            either = if_read if only_fits else f"{if_other}; {if_read}" if fits else if_other
            advice = f"; {turned}, so {either if what == _RECORDED else if_other}"
        elif class_map is not None and class_map.shape[1:] == image:
            advice = "; a class_map has its planes last"
        raise ValueError(
            f"the image is {image[0]} high and {image[1]} wide, but {what} is {size[0]} high and {size[1]} wide{advice}"
        )
    if target.orient is None and fits_other and not fits:
        raise ValueError(f"{turned}, and its objects fit only the {other} picture; {if_other}")

    is_settled = is_sideways and not target._is_sized_by_header and (bool(sizes) or only_fits)
    is_stated = orient is not None or target.orient is not None
    if orientation != 1 and not (is_settled or is_stated) and (class_map is not None or _has_places(target)):
        both = " and to the dataset" if target._is_sized_by_header else ""
        raise ValueError(
            f"{turned}, and nothing says which way up it was annotated; pass orient=True to the pipeline if it was "
            f"the upright picture, as viewers show it, or orient=False to the pipeline{both} if it was the stored one"
        )


def _sizes(target: Target, class_map: Array | None) -> dict[str, Size]:
    sizes = {_RECORDED: target.size} if target.size else {}
    if target.masks is not None and len(target.masks):
        sizes["the size of the masks"] = target.masks.shape[1], target.masks.shape[2]
    if class_map is not None:
        file = f" ({source_name(target.class_map)})" if isinstance(target.class_map, str | os.PathLike) else ""
        sizes[f"the size of the class_map{file}"] = class_map.shape[0], class_map.shape[1]
    return sizes


def _reach(target: Target) -> Array:
    """The largest y and x of any box or visible point."""
    places = [np.zeros((1, 2))]
    if target.boxes is not None:
        places.append(target.boxes[:, 2:])
    if target.points is not None:
        places.append(target.points[target.visible][:, :2])
    largest: Array = np.concatenate(places).max(0)[::-1]
    return largest


def _has_places(target: Target) -> bool:
    return len(target) > 0 and any(rows is not None for rows in (target.boxes, target.masks, target.points))
