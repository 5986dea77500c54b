"""pixfeed classify"""

import contextlib
import dataclasses
import itertools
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
from pixfeed.classify.results import error_text
from pixfeed.classify.scores import SCORE_RULES
from pixfeed.cli.classify_output import FORMATS, annotation_paths, evaluation_text, heading, result_text, save_annotated
from pixfeed.cli.inputs import Inputs, input_options, label_option
from pixfeed.cli.outputs import check_inputs_survive, check_name
from pixfeed.cli.pipelines import PipelineFlags, pipeline_options
from pixfeed.cli.terminal import describe, progress, warn, with_flags

_FILE = click.Path(exists=True, dir_okay=False)
_COUNT = click.IntRange(min=1)
_RAY_ADDRESS = re.compile(r"local|auto|.*:\d+|ray://.*")
_ENDINGS = {"table": [], "csv": [".csv"], "jsonl": [".jsonl", ".ndjson"]}
_PREPROCESSING_FLAGS = "--preset, --pipeline, or --size with --mean and --std"


@click.command("classify")
@input_options
@click.option("-m", "--model", default=DEFAULT_MODEL, show_default=True, help="An ONNX file, a folder or a hub name.")
@click.option("--labels", type=_FILE, help="Class names as text, JSON or CSV, in place of the model's.")
@pipeline_options
@click.option("-k", "--top", type=_COUNT, default=5, show_default=True, help="Classes to list for each picture.")
@click.option("--scores", type=click.Choice(SCORE_RULES), default="auto", help="auto: softmax, unless they sum to 1.")
@click.option("--format", "form", type=click.Choice(FORMATS), help="By default a table, or what -o's name says.")
@click.option("-o", "--output", type=click.Path(), help="Write to this file; with --ray, Parquet to this folder.")
@click.option("--annotate", metavar="DIR", type=click.Path(file_okay=False), help="Save each picture with its label.")
@click.option("--overwrite", is_flag=True, help="Let --annotate replace the pictures that DIR has.")
@click.option("--evaluate", is_flag=True, help="Report the accuracy on class folders, or on labelled shards.")
@label_option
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
    image: str | None,
    label: str | None,
    model: str,
    flags: PipelineFlags,
    top: int,
    form: str | None,
    output: str | None,
    annotate: str | None,
    overwrite: bool,
    evaluate: bool,
    per_class: bool,
    misses: bool,
    verbose: bool,
    ray: str | None,
    ray_wait: float,
    **options: Any,
) -> None:
    """Print the most likely classes of each picture.

    \b
    Examples:
      pixfeed classify photo.jpg
      pixfeed classify photos -m net.onnx --preset imagenet -o results.csv
    """
    if ray is not None and not _RAY_ADDRESS.fullmatch(ray) and os.path.exists(ray):
        paths, ray = (ray, *paths), "local"  # --ray took the input after it for an address
    if ray is not None and "://" in ray:
        raise click.UsageError(
            "--ray cannot use a ray:// address, since the job does not run through Ray Client; "
            "run the command on a node of the cluster, with --ray auto or --ray HOST:PORT"
        )
    form = _checked_format(output, form, on_ray=ray is not None, evaluate=evaluate)
    if (per_class or misses) and not evaluate:
        raise click.UsageError("--per-class and --misses go with --evaluate")
    if per_class and misses and form == "csv":
        raise click.UsageError("a CSV file holds one table: give --per-class or --misses, or use --format jsonl")
    inputs = Inputs(paths, list_file, by_content, image, label=label, by_class=evaluate)
    if ray is not None and inputs.datasets:
        raise click.UsageError("--ray takes image files; for shards and Parquet, give Ray Data pixfeed.ray.Classify")
    total = inputs.progress_total()
    next(inputs.names())  # finding no images is an error, and better now than after a download
    folders = _true_classes(inputs) if evaluate else None
    copies = annotation_paths(annotate, paths, inputs, overwrite=overwrite) if annotate else None
    given = flags.pipeline() if flags.file or flags.spells_out_steps else flags.preset
    options["pipeline"] = PipelineRequest(given, flags.size, flags.options, _PREPROCESSING_FLAGS)
    options["providers"] = list(options["providers"]) or None

    # With Ray this machine only checks the model, and need not have the workers' hardware.
    classifier = _load(model, options if ray is None else {**options, "device": None, "providers": None})
    model_files = classifier._repository.files_used() if classifier._repository else ()
    written = os.path.join(output, "predictions.parquet") if output and ray is not None else output
    check_inputs_survive(
        "--output", [written], itertools.chain([options["labels"], flags.file], inputs.files(), model_files)
    )
    if verbose:
        for line in classifier._description():
            warn(line)
    evaluation = None if folders is None else Evaluation(folders, classifier._labels, keep_misses=misses)
    pipeline, (items, ahead) = classifier.pipeline, itertools.tee(inputs)
    sources = (item.source for item in ahead)
    top = max(top, 5) if evaluate else top

    failures = 0
    on_terminal = output in (None, "-") and sys.stdout.isatty()  # elsewhere, scripts expect a row on one line
    with contextlib.ExitStack() as stack:
        write = stack.enter_context(_text_output(output if ray is None else None))
        if ray is None:
            results = classifier.stream(sources, top=top, on_error="skip")
            write("" if evaluate else heading(form))
        else:
            from pixfeed.ray import job, tables

            add_row = stack.enter_context(tables.parquet_writer(str(written)))
            stack.enter_context(job.connected(ray))
            options |= {"pipeline": pipeline, "labels": classifier._labels}
            results = job.classify_files(
                sources, model, top=top, options=options, wait=0 if ray == "local" else ray_wait
            )
            del classifier
        stack.enter_context(contextlib.closing(results))
        bar = stack.enter_context(progress(total))
        for number, (answer, item) in enumerate(zip(results, items, strict=True)):
            error = answer.error and ValueError(with_flags(str(error_text(answer.error))))
            result = dataclasses.replace(answer, source=item.name, error=error)
            if ray is not None:
                add_row(result)
            if evaluation:
                evaluation.add(result, str(item.label))
            elif ray is None:
                write(result_text(result, form, wrap=on_terminal))
            if verbose and result.outputs is not None:
                warn(f"{result.source}: the sum of the outputs is {result.outputs.sum(dtype=float):.6f}")
            if result.error is not None and (evaluate or output or not sys.stdout.isatty()):
                warn(f"{result.source}: {result.error}")
            failures += result.error is not None
            if copies and result.error is None:
                try:
                    save_annotated(copies[number], item.source, result.predictions[0], pipeline, flags.options)
                except ValueError as failure:
                    warn(f"not annotated: {describe(failure)}")
                    failures += 1
            bar.update()
        if evaluation:
            write(evaluation_text(evaluation, form, per_class=per_class))
    inputs.warn_of_passed_over()
    if failures:
        raise SystemExit(1)


def _checked_format(output: str | None, form: str | None, *, on_ray: bool, evaluate: bool) -> str:
    """That of --format, or else what the output's name says."""
    if on_ray:
        if output is None or "://" in output:
            raise click.UsageError("--ray writes Parquet and needs -o DIR, a folder on this machine")
        if form and not evaluate:
            raise click.UsageError("--ray writes Parquet, so it takes no --format")
        check_name("with --ray, --output", output, [".parquet"], "a folder of Parquet")
    elif output is not None:
        endings = _ENDINGS | {"jsonl": [*_ENDINGS["jsonl"], *[".json"] * evaluate]}  # that report is a single object
        named = next((name for name, each in endings.items() if output.lower().endswith(tuple(each))), "table")
        check_name("--output", output, [".txt", *endings[form or named]], form or "text, .csv or .jsonl")
        return form or named
    return form or "table"


def _true_classes(inputs: Inputs) -> set[str]:
    if len(splits := inputs.splits()) > 1:
        raise click.UsageError(f"--evaluate would merge the splits {' and '.join(splits)}; name one of them")
    classes = set()
    for item in inputs:
        if item.label is None:
            raise click.UsageError(f"{item.name} is in no class folder, and has no label for --evaluate")
        classes.add(item.label)
    return classes


def _load(model: str, options: dict[str, Any]) -> Classifier:
    try:
        return Classifier(model, **options)
    except FileNotFoundError as error:  # a wrong name is wrong usage, not a failed input
        raise ValueError(describe(error)) from error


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
