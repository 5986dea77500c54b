"""`pixfeed diagnose`: which preprocessing made a tensor."""

import os
import sys

import click

from pixfeed.cli.outputs import check_inputs_survive, check_picture_name
from pixfeed.cli.terminal import paragraph, printable, table
from pixfeed.diagnosis.report import Report
from pixfeed.io import write
from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.files import load_pipeline
from pixfeed.steps.presets import PRESETS


@click.command("diagnose")
@click.argument("image")
@click.argument("tensor", metavar="TENSOR.npy")
@click.option(
    "--expect",
    metavar="PRESET_OR_MODEL",
    help="Say how the tensor differs from what a preset, a model (name or folder) or a pipeline's JSON file wants.",
)
@click.option(
    "--diff",
    "picture",
    type=click.Path(dir_okay=False),
    help="Save a picture of the difference from --expect, or else from the best match.",
)
@click.option("--index", type=click.IntRange(0), help="The item of a batch.  [default: the one most like IMAGE]")
def command(image: str, tensor: str, expect: str | None, picture: str | None, index: int | None) -> None:
    """Find the pipeline that turned IMAGE into the tensor. The exit status is 1 if nothing matches.

    \b
    Example:
      pixfeed diagnose photo.jpg tensor.npy --expect imagenet
    """
    check_picture_name("--diff", picture)
    check_inputs_survive("--diff", [picture], [image, tensor, expect])
    expected = None if expect is None else _expected(expect)
    report = Report(image, tensor, index)
    print("\n".join(map(paragraph, report.verdict().splitlines())))
    if not expected and (mistake := report.mistake()):
        print(paragraph(f"A likely mistake: {mistake}."))
    if report.matches:
        print(f"\n{table(report.facts(), '  ')}\n\nBest matches:\n")
        print(table([("max error", "in levels of 255", "resize"), *report.ranking()], "  "))
        print(f"\nCode for the best:\n\nimport pixfeed as pf\n\npipe = {report.matches[0].code}")
    if expect and expected:
        if differences := report.differences(expected):
            print(f"\nDifferences from {printable(expect)}:\n")
            print("\n".join(paragraph(each, first="  - ", rest="    ") for each in differences))
        else:
            print(f"\nThe tensor is what {printable(expect)} wants.")
    if picture and (expected or report.matches):
        write(picture, report.picture(expected or report.matches[0].pipeline))
        print(f"\nSaved the difference as {printable(picture)}")
    if not report.matches:
        sys.exit(1)


def _expected(name: str) -> Pipeline:
    if name in PRESETS:
        return Pipeline.preset(name)
    if os.path.isfile(name):
        return load_pipeline(name)
    if "/" not in name and not os.path.isdir(name):
        raise click.UsageError(
            f"--expect must be a preset ({', '.join(PRESETS)}), a model as OWNER/NAME, a folder or a file; got {name!r}"
        )
    return Pipeline.from_pretrained(name)
