"""Classifying a folder and one photo, beside the bare engine and the transformers pipeline."""

import os
import subprocess
import sys
import tempfile

import pixfeed as pf
from benchmarks.harness import arguments, best_times, jpeg_paths, machine, print_table

PEER_SCRIPT = "import sys, transformers; print(transformers.pipeline('image-classification', sys.argv[1])(sys.argv[2]))"


def throughput(model: str, paths: list[str], rounds: int, *, peer: bool) -> None:
    classifier = pf.Classifier(model)
    size = classifier._batch_size
    tensors = [classifier.pipeline.batch(paths[start : start + size]) for start in range(0, len(paths), size)]
    contenders = {
        "the engine, on ready-made tensors": lambda: [classifier._engine.run(batch) for batch in tensors],
        "pixfeed, from files": lambda: classifier.batch(paths),
        "pixfeed, one call for each file": lambda: [classifier(path) for path in paths],
    }
    if peer:
        import transformers

        pipeline = transformers.pipeline("image-classification", model, device="cpu")
        contenders["transformers, batches of 8"] = lambda: pipeline(paths, batch_size=8)
        contenders["transformers, one call for each file"] = lambda: [pipeline(path) for path in paths]
    times = best_times(contenders, rounds)
    engine = next(iter(times.values()))
    rows = [(name, f"{1000 * time / len(paths):.1f}", f"{engine / time:.0%}") for name, time in times.items()]
    print_table(f"{classifier}, {len(paths)} files", ["", "ms per image", "share of the engine's throughput"], rows)


def cold_start(model: str, path: str, rounds: int) -> None:
    def run(*command: str, **variables: str) -> None:
        subprocess.run([sys.executable, *command], check=True, capture_output=True, env=os.environ | variables)

    def with_empty_cache() -> None:
        with tempfile.TemporaryDirectory() as cache:
            run(*ours, PIXFEED_CACHE=cache)

    ours = "-m", "pixfeed", "classify", "--model", model, path
    contenders = {
        "transformers": lambda: run("-c", PEER_SCRIPT, model, path),
        "pixfeed": lambda: run(*ours),
        "pixfeed, converting the model first": with_empty_cache,
    }
    times = best_times(contenders, rounds)
    rows = [(name, f"{time:.2f}", f"{times['transformers'] / time:.1f}x") for name, time in times.items()]
    print_table("From a new process to the first answer, the model downloaded already", ["", "seconds", "speed"], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", default="microsoft/resnet-50")
    parser.add_argument("--images", type=int, default=96, help="how many files each pass takes")
    parser.add_argument("--only", choices=["engine", "throughput", "cold-start"], help="engine leaves out the peer")
    parser.set_defaults(rounds=3)
    options = parser.parse_args()
    photos = jpeg_paths(options.photos)
    paths = [str(photos[index % len(photos)]) for index in range(options.images)]
    print(machine())
    if options.only in (None, "cold-start"):
        cold_start(options.model, paths[0], options.rounds)
    if options.only != "cold-start":
        throughput(options.model, paths, options.rounds, peer=options.only != "engine")


if __name__ == "__main__":
    main()
