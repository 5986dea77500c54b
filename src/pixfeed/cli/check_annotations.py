"""The part of `pixfeed check` for detection and segmentation data."""

import inspect
import re
from collections.abc import Iterator, Sequence
from typing import Any

import click

from pixfeed.cli.outputs import check_inputs_survive, check_picture_name
from pixfeed.cli.read_flags import flag, grouped
from pixfeed.cli.terminal import file_table, paragraph, printable, progress, table, with_flags
from pixfeed.io.writing import write
from pixfeed.pipeline.files import load_pipeline
from pixfeed.tools.check_annotations import find_layout, open_splits, preview
from pixfeed.tools.items import Item


def _colours(text: str) -> list[tuple[int, ...]]:
    levels = list(map(int, re.findall(r"\d+", text)))
    return [tuple(levels[start : start + 3]) for start in range(0, len(levels), 3)]


_FILE = click.Path(exists=True, dir_okay=False)
_FLAGS = {
    "annotations": flag("A COCO file for the folder of images.", type=_FILE),
    "masks": flag("A folder with a class map for each image.", type=click.Path(exists=True, file_okay=False)),
    "preview": flag("Draw augmented samples with their targets into this picture.", metavar="FILE"),
    "pipeline": flag("A pipeline saved with to_json, for --preview.", type=_FILE),
    "no_masks": flag("Read only the boxes.", is_flag=True, default=None),
    # The rest are keywords of the datasets.
    "split": flag("Check only this split.", metavar="NAME"),
    "orient": flag("True if the pictures were annotated upright, False if as stored.", type=bool),
    "image_suffix": flag("With --masks, an ending that only the images' names have."),
    "mask_suffix": flag("The same for the masks' names."),
    "colors": flag("With --masks, each class's colour.", type=_colours, metavar="'R,G,B R,G,B...'"),
}

annotation_options = grouped("annotated", _FLAGS)


def check_annotations(
    paths: Sequence[str], flags: dict[str, Any], threads: int
) -> tuple[list[dict[str, Any]], list[Item]] | None:
    """The report on each split, and the images to decode. None if the paths name no annotated dataset."""
    options = dict(flags)
    if (layout := find_layout(paths, options.pop("annotations", None), options.pop("masks", None))) is None:
        if flags:
            raise click.UsageError(
                f"--{min(flags).replace('_', '-')} is for COCO, YOLO, VOC or --masks; none was found"
            )
        return None
    output, pipeline = options.pop("preview", None), options.pop("pipeline", None)
    check_picture_name("--preview", output)
    pipe = load_pipeline(pipeline) if pipeline else None
    options |= {"masks": False} if options.pop("no_masks", False) else {}
    if odd := options.keys() - inspect.getfullargspec(layout.kind).kwonlyargs:
        name = "no_masks" if "masks" in odd else min(odd)
        raise click.UsageError(f"--{name.replace('_', '-')} does not go with {layout.kind.__name__} data")

    splits = open_splits(layout, options.pop("split", None), **options)
    images = list(dict.fromkeys(each.dataset._path(row) for each in splits for row in range(len(each.dataset))))
    check_inputs_survive("--preview", [output], (path for each in splits for path in each.picture_files()))
    with progress(sum(len(each.dataset) for each in splits)) as bar:
        for each in splits:
            each.run(threads, bar.update)
    if output and any(each.sound for each in splits):
        write(output, preview(splits, pipe))
    reports = [each.to_dict() for each in splits]
    for fault in (fault for report in reports for fault in report["faults"]):
        fault["cause"] = with_flags(fault["cause"].replace("masks=False", "--no-masks"))
    return reports, [Item(path, path) for path in images]


def annotation_paragraphs(reports: list[dict[str, Any]]) -> Iterator[str]:
    for report in reports:
        name, faults = " ".join(filter(None, (report["format"], report["split"]))), report["faults"]
        yield paragraph(f"{printable(name)}: {report['images']} images, {len(faults)} faulty annotations")
        if classes := report["classes"]:
            yield table([tuple(classes[0]), *(tuple(each.values()) for each in classes)])
        if faults:
            yield file_table([("faulty annotation", "cause"), *(tuple(fault.values()) for fault in faults)])
