"""pixfeed beside its peers: time, and the largest difference from the reference on the 0..255 scale."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision.transforms import v2

import pixfeed as pf
from benchmarks import harness
from benchmarks.peers import REFERENCE, STD, imagenet_peers, normalized

Contenders = Mapping[str, Callable[[], np.ndarray]]


def compare(title: str, contenders: Contenders, rounds: int, *, repeat=1, per=1, unit=1.0) -> dict[str, float]:
    """The first contender is the reference. `unit` turns a difference of outputs into grey levels."""
    times = {name: time / per for name, time in harness.best_times(contenders, rounds, repeat=repeat).items()}
    reference_name = next(iter(contenders))
    reference = np.asarray(contenders[reference_name](), np.float32)
    rows = []
    for name, run in contenders.items():
        difference = (np.abs(np.asarray(run(), np.float32) - reference) * unit).max()
        rows.append(
            [name, f"{times[name] * 1e3:.3f}", f"{times[reference_name] / times[name]:.2f}x", f"{difference:.3g}"]
        )
    harness.print_table(title, ["", "ms", "speed", "largest difference"], rows)
    return times


def without_fast_jpeg(run: Callable[[bytes], np.ndarray]) -> Callable[[bytes], np.ndarray]:
    def switched_off(data: bytes) -> np.ndarray:
        os.environ["PIXFEED_FAST_JPEG"] = "0"
        try:
            return run(data)
        finally:
            del os.environ["PIXFEED_FAST_JPEG"]

    return switched_off


def files(photos: Path, rounds: int) -> dict[str, float]:
    encoded = [path.read_bytes() for path in harness.jpeg_paths(photos)]
    pipe = pf.Pipeline.preset("imagenet").replace(orient=False)
    each = {**imagenet_peers(), "pixfeed with libjpeg-turbo's decoder": without_fast_jpeg(pipe), "pixfeed": pipe}

    def over_files(run: Callable[[bytes], np.ndarray]) -> Callable[[], None]:
        def one_pass() -> None:
            for data in encoded:
                run(data)

        return one_pass

    passes = harness.best_times({name: over_files(run) for name, run in each.items()}, rounds)
    times = {name: time / len(encoded) for name, time in passes.items()}
    worst = dict.fromkeys(each, 0.0)
    for data in encoded:
        reference = each[REFERENCE](data)
        for name, run in each.items():
            worst[name] = max(worst[name], (np.abs(run(data) - reference) * STD * 255).max())
    rows = [
        [name, f"{time * 1e3:.3f}", f"{times[REFERENCE] / time:.2f}x", f"{worst[name]:.3g}"]
        for name, time in times.items()
    ]
    title = f"JPEG bytes to the imagenet tensor, {len(encoded)} files"
    harness.print_table(title, ["", "ms", "speed", "largest difference"], rows)

    out = np.empty((len(encoded), 3, 224, 224), np.float32)
    threads = {f"{n} thread(s)": lambda n=n: pipe.batch(encoded, threads=n, out=out) for n in (1, 2)}
    compare("The same as one batch", threads, rounds, per=len(encoded), unit=STD * 255)
    return times


def resizing(frame: np.ndarray, rounds: int) -> None:
    picture, tensor = Image.fromarray(frame), torch.from_numpy(frame).permute(2, 0, 1)[None]
    planar = tensor.contiguous()
    for name in "bilinear", "bicubic":

        def by_torch(image: torch.Tensor, name: str = name) -> np.ndarray:
            return (
                torch.nn.functional.interpolate(image, (224, 224), mode=name, antialias=True)[0]
                .permute(1, 2, 0)
                .numpy()
            )

        contenders = {
            "Pillow": lambda name=name: picture.resize((224, 224), Image.Resampling[name.upper()]),
            "torch uint8, channels last": lambda run=by_torch: run(tensor),
            "torch uint8, channels first": lambda run=by_torch: run(planar),
            "pixfeed": lambda name=name: pf.resize(frame, (224, 224), interpolation=name),
        }
        compare(f"1920x1080 RGB to 224x224, {name}", contenders, rounds, repeat=10)


def letterboxing(frame: np.ndarray, rounds: int) -> None:
    def by_opencv() -> np.ndarray:
        small = cv2.resize(frame, (640, 360))
        boxed = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114, 114, 114))
        planes = boxed.transpose(2, 0, 1).astype(np.float32, order="C")
        planes /= 255
        return planes

    yolo = pf.Pipeline.preset("yolo")
    antialiased = yolo.replace(like="pillow")
    contenders = {
        "OpenCV + NumPy": by_opencv,
        "pixfeed": lambda: yolo(frame),
        'pixfeed, like="pillow"': lambda: antialiased(frame),
    }
    compare("1920x1080 letterboxed to 3x640x640 float32", contenders, rounds, repeat=10, unit=255)


def conventions(frame: np.ndarray, rounds: int, with_tensorflow: bool) -> None:
    def ours(like: str, interpolation: str = "bilinear") -> Callable[[], np.ndarray]:
        steps = [pf.Resize((224, 224), interpolation=interpolation), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)]
        pipe = pf.Pipeline(steps, like=like, layout="HWC" if like == "tensorflow" else "CHW")
        return lambda: pipe(frame)

    def show(name: str, peer: Callable[[], np.ndarray], run: Callable[[], np.ndarray], unit: np.ndarray = STD) -> None:
        title = f"1920x1080 to the normalised 224x224 tensor, as {name}"
        compare(title, {name: peer, "pixfeed": run}, rounds, repeat=20, unit=unit * 255)

    tensor = torch.from_numpy(frame).permute(2, 0, 1)
    normalize = v2.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD, inplace=True)
    transform = v2.Compose([v2.Resize((224, 224)), v2.ToDtype(torch.float32, scale=True), normalize])
    show("torchvision v2", lambda: transform(tensor).numpy(), ours("torch"))
    for name, flag in ("bilinear", cv2.INTER_LINEAR), ("area", cv2.INTER_AREA):
        show(
            f"OpenCV {name}",
            lambda flag=flag: normalized(cv2.resize(frame, (224, 224), interpolation=flag)),
            ours("opencv", name),
        )
    if with_tensorflow:
        import tensorflow as tf

        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        image = tf.constant(frame)
        graph = tf.function(lambda x: (tf.image.resize(x, (224, 224)) * (1 / 255) - pf.IMAGENET_MEAN) / pf.IMAGENET_STD)
        show("TensorFlow", lambda: graph(image).numpy(), ours("tensorflow"), STD.ravel())


def fixed_cost(frame: np.ndarray, rounds: int, one_file: float) -> None:
    tiny = frame[:16, :16].copy()
    pipe = pf.Pipeline([pf.Resize(12), pf.CenterCrop(8), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])
    (time,) = harness.best_times({"": lambda: pipe(tiny)}, rounds, repeat=2000).values()
    row = ["resize, crop and normalise", f"{time * 1e6:.1f}", f"{time / one_file:.1%}"]
    harness.print_table("A 16x16 array through a pipeline", ["", "microseconds", "of one JPEG file"], [row])


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--tensorflow", action="store_true", help="also time TensorFlow, which must be installed")
    parser.add_argument("--chart", type=Path, help="draw the first table into this SVG file")
    options = parser.parse_args()
    print(harness.machine())
    times = files(options.photos, options.rounds)
    frame = pf.resize(pf.read(harness.EXAMPLE_PHOTOS / "coffee.jpg"), (1080, 1920), interpolation="lanczos")
    resizing(frame, options.rounds)
    letterboxing(frame, options.rounds)
    conventions(frame, options.rounds, options.tensorflow)
    fixed_cost(frame, options.rounds, times["pixfeed"])
    if options.chart:
        from benchmarks.chart import draw

        draw(options.chart, times)


if __name__ == "__main__":
    main()
