"""pixfeed classify"""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click
from tqdm import tqdm

from pixfeed._util.files import replacing
from pixfeed.classify.classifier import DEFAULT_MODEL, Classifier
from pixfeed.classify.evaluation import Evaluation
from pixfeed.classify.loading import ENGINES
from pixfeed.classify.preprocessing import PipelineRequest
from pixfeed.classify.results import Classification, error_text
from pixfeed.classify.scores import SCORE_RULES
from pixfeed.cli import classify_output as text
from pixfeed.cli.inputs import Inputs, input_options
from pixfeed.cli.pipelines import PipelineFlags, pipeline_options
from pixfeed.cli.terminal import describe, progress, warn
from pixfeed.io.listing import IMAGE_EXTENSIONS

_FILE = click.Path(exists=True, dir_okay=False)
_COUNT = click.IntRange(min=1)
_RAY_ADDRESS = re.compile(r"local|auto|.*:\d+|ray://.*")


@click.command("classify")
@input_options
@click.option("-m", "--model", default=DEFAULT_MODEL, show_default=True, help="An ONNX file, a folder or a hub name.")
@click.option("--labels", type=_FILE, help="Class names as text, JSON or CSV, in place of the model's.")
@pipeline_options
@click.option("-k", "--top", type=_COUNT, default=5, show_default=True, help="Classes to list for each picture.")
@click.option("--scores", type=click.Choice(SCORE_RULES), default="auto", help="auto: softmax, unless they sum to 1.")
@click.option("--format", "form", type=click.Choice(text.FORMATS), help="By default a table, or what -o's name says.")
@click.option("-o", "--output", type=click.Path(), help="Write to this file; with --ray, Parquet to this folder.")
@click.option("--annotate", metavar="DIR", type=click.Path(file_okay=False), help="Save each picture with its label.")
@click.option("--evaluate", is_flag=True, help="Report the accuracy on a tree of class folders.")
@click.option("--per-class", is_flag=True, help="With --evaluate, also give each class's accuracy.")
@click.option("--misses", is_flag=True, help="With --evaluate, also list the pictures that were classified wrongly.")
@click.option("-v", "--verbose", is_flag=True, help="Show the model's shapes and the sum of its outputs.")
@click.option("--engine", type=click.Choice(ENGINES), help="By default onnx, wherever it can run the model.")
@click.option("--device", help="For the torch engine, such as cuda.")
@click.option("--provider", "providers", multiple=True, help="An ONNX Runtime execution provider, such as cuda.")
@click.option("--threads", type=_COUNT, help="By default all cores; with --ray, CPUs per worker, by default 1.")
@click.option("--batch-size", type=_COUNT, help="Pictures per run of the model.")
@click.option("--revision", help="A branch, tag or commit on the hub.")
@click.option("--onnx-file", help="Which ONNX file to run, where the model has several.")
@click.option("--output-name", help="Which output holds the scores, where the model has several.")
@click.option("--ray", metavar="[ADDRESS]", is_flag=False, flag_value="local", help="Run on Ray, locally by default.")
@click.option(
    "--ray-wait",
    metavar="SECONDS",
    type=click.FloatRange(0, 1e6),
    default=300,
    show_default=True,
    help="How long a cluster with no suitable node may take to add one.",
)
def command(
    paths: tuple[str, ...],
    list_file: str | None,
    by_content: bool,
    model: str,
    flags: PipelineFlags,
    top: int,
    form: str | None,
    output: str | None,
    annotate: str | None,
    evaluate: bool,
    per_class: bool,
    misses: bool,
    verbose: bool,
    ray: str | None,
    ray_wait: float,
    **options: Any,
) -> None:
    """Print the most likely classes of each picture."""
    if ray is not None and not _RAY_ADDRESS.fullmatch(ray) and os.path.exists(ray):
        paths, ray = (ray, *paths), "local"  # --ray took the input after it for an address
    if ray is not None and "://" in ray:
        raise click.UsageError(
            "--ray cannot use a ray:// address, since the job does not run through Ray Client; "
            "run the command on a node of the cluster, with --ray auto or --ray HOST:PORT"
        )
    _check_output(output, on_ray=ray is not None, formatted=form is not None and not evaluate)
    if evaluate and (list_file is not None or not all(map(os.path.isdir, paths))):
        raise click.UsageError("--evaluate takes folders that hold one subfolder for each class")
    inputs = Inputs(paths, list_file, by_content)
    total = inputs.progress_total()
    next(iter(inputs))  # finding no images is an error, and better now than after a download
    given = flags.pipeline() if flags.file or flags.spells_out_steps else flags.preset
    options["pipeline"] = PipelineRequest(given, flags.size, flags.options)
    options["providers"] = list(options["providers"]) or None
    form = form or (_format_of(output) if output and ray is None else "table")

    if (per_class or misses) and not evaluate:
        raise click.UsageError("--per-class and --misses go with --evaluate")
    if per_class and misses and form == "csv":
        raise click.UsageError("a CSV file holds one table: give --per-class or --misses, or use --format jsonl")

    # With Ray this machine only checks the model, and need not have the workers' hardware.
    classifier = _load(model, options if ray is None else {**options, "device": None, "providers": None})
    if verbose:
        for line in classifier._description():
            warn(line)
    evaluation = Evaluation(paths, classifier._labels, keep_misses=misses, by_content=by_content) if evaluate else None
    annotator = _annotator(annotate, paths, inputs, classifier)
    top = max(top, 5) if evaluate else top

    failures = 0
    with contextlib.ExitStack() as stack:
        write = stack.enter_context(_text_output(output if ray is None else None))
        if ray is None:
            results = classifier.stream(inputs, top=top, on_error="skip")
            on_terminal = output in (None, "-") and sys.stdout.isatty()  # elsewhere, scripts expect a row on one line
            add_row = _discard if evaluate else _row_writer(write, form, wrap=on_terminal)
        else:
            from pixfeed.classify.tables import parquet_writer
            from pixfeed.ray import job

            add_row = stack.enter_context(parquet_writer(str(output)))
            stack.enter_context(job.connected(ray))
            options |= {"pipeline": classifier.pipeline, "labels": classifier._labels}
            results = job.classify_files(
                inputs, model, top=top, options=options, wait=0 if ray == "local" else ray_wait
            )
            del classifier
        stack.enter_context(contextlib.closing(results))
        bar = stack.enter_context(progress(total))
        for result in results:
            add_row(result)
            if evaluation:
                evaluation.add(result)
            if verbose and result.outputs is not None:
                warn(f"{result.source}: the sum of the outputs is {result.outputs.sum(dtype=float):.6f}")
            if result.error is not None and (evaluate or output or not sys.stdout.isatty()):
                warn(f"{result.source}: {error_text(result.error)}")
            failures += result.error is not None or not annotator(result)
            bar.update()
        if evaluation:
            write(text.evaluation_text(evaluation, form, per_class=per_class))
    if failures:
        raise SystemExit(1)


def _check_output(output: str | None, *, on_ray: bool, formatted: bool) -> None:
    if on_ray and (output is None or "://" in output):
        raise click.UsageError("--ray writes Parquet and needs -o DIR, a folder on this machine")
    if on_ray and formatted:
        raise click.UsageError("--ray writes Parquet, so it takes no --format")
    if not on_ray and output is not None and output.lower().endswith((*IMAGE_EXTENSIONS, ".parquet")):
        raise click.UsageError("-o takes a text, CSV or JSONL file; see --annotate for pictures and --ray for Parquet")


def _load(model: str, options: dict[str, Any]) -> Classifier:
    try:
        return Classifier(model, **options)
    except FileNotFoundError as error:  # a wrong name is wrong usage, not a failed input
        raise ValueError(describe(error)) from error


def _format_of(output: str) -> str:
    return {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl"}.get(os.path.splitext(output)[1].lower(), "table")


@contextlib.contextmanager
def _text_output(path: str | None) -> Iterator[Callable[[str], object]]:
    if path not in (None, "-"):
        with replacing(str(path)) as file:
            yield lambda lines: file.write(lines.encode())
        return

    def show(lines: str) -> None:
        with tqdm.external_write_mode() if sys.stdout.isatty() else contextlib.nullcontext():
            print(lines, end="", flush=True)

    yield show


def _row_writer(write: Callable[[str], object], form: str, *, wrap: bool) -> Callable[[Classification], object]:
    write(text.heading(form))
    return lambda result: write(text.result_text(result, form, wrap=wrap))


def _discard(result: Classification) -> object:
    return None


def _annotator(
    folder: str | None, roots: tuple[str, ...], inputs: Inputs, classifier: Classifier
) -> Callable[[Classification], bool]:
    """A function that saves one result's picture, and says whether it could."""
    if folder is None:
        return lambda result: True
    from pixfeed.classify.annotation import Annotator

    annotator, pipeline = Annotator(folder, roots, inputs), classifier.pipeline

    def save(result: Classification) -> bool:
        try:
            annotator.save(result.source, result.predictions[0], pipeline)
        except ValueError as error:
            warn(f"not annotated: {describe(error)}")
            return False
        return True

    return save
