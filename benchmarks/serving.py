"""An Arrow column against a list of bytes, and `wrap` against a Processor, on one thread, in CPU time."""

import functools
import io
import time
import warnings

import pyarrow as pa
import transformers
from PIL import Image

import pixfeed as pf
from benchmarks.harness import arguments, jpeg_paths, machine, print_table
from pixfeed.transformers import FallbackWarning, wrap


def rows(contenders, rounds, count):
    """Each one's best time for an image, and its ratio to the first."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds + 1):
        for name, run in contenders.items():
            start = time.thread_time()
            run()
            best[name] = min(best[name], time.thread_time() - start)
    first = next(iter(best.values()))
    return [[name, f"{seconds * 1000 / count:.4f}", f"{seconds / first:.2f}"] for name, seconds in best.items()]


def columns(title, pipe, files, rounds):
    forms = {
        "a list of bytes": files,
        "binary": pa.array(files),
        "binary_view": pa.array(files, pa.binary_view()),
        "image structs": pa.chunked_array([[{"bytes": data, "path": "a.jpg"} for data in files]]),
    }
    contenders = {name: functools.partial(pipe.batch, sources, threads=1) for name, sources in forms.items()}
    print_table(title, ["", "ms an image", "of the list's time"], rows(contenders, rounds, len(files)))


def wrapped(path, rounds):
    theirs = transformers.Qwen2VLImageProcessor()
    processor = pf.Processor.from_pretrained({"image_processor_type": "Qwen2VLImageProcessor"})
    ours, sizes = wrap(theirs, threads=1), iter(range(1_003_520, 2_000_000))
    calls = {
        "Processor": functools.partial(processor, str(path), threads=1),
        "wrap": functools.partial(ours, str(path)),
        "wrap, from bytes": functools.partial(ours, path.read_bytes()),
        "wrap, a new size each time": lambda **options: ours(
            str(path), size={"shortest_edge": 3136, "longest_edge": next(sizes)}, **options
        ),
        "transformers": functools.partial(theirs, str(path)),
    }
    contenders = {name: functools.partial(call, return_tensors="pt") for name, call in calls.items()}
    title = f"Qwen2-VL on {path.name}, under transformers {transformers.__version__}"
    print_table(title, ["", "ms an image", "of Processor's time"], rows(contenders, rounds, 1))


def main():
    options = arguments(__doc__).parse_args()
    warnings.simplefilter("error", FallbackWarning)
    print(machine())
    paths = jpeg_paths(options.photos)[:64]
    columns("Photos", pf.Pipeline.preset("imagenet"), [path.read_bytes() for path in paths], options.rounds)
    Image.open(paths[0]).resize((32, 32)).save(small := io.BytesIO(), "JPEG")
    columns("32x32 JPEG files", pf.Pipeline([pf.Normalize()]), [small.getvalue()] * 2048, options.rounds)
    camera = options.photos.parent / "camera"
    for path in (jpeg_paths(camera) if camera.is_dir() else paths)[:2]:
        wrapped(path, options.rounds)


if __name__ == "__main__":
    main()
