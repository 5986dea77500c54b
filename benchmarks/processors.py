"""Processors against transformers' own, on one thread, from a file's bytes to the result."""

import functools
import io
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image, ImageDraw, ImageOps
from torchvision.io import ImageReadMode, decode_image

import pixfeed as pf
from benchmarks.harness import arguments, best_times, jpeg_paths, machine, print_table

# The settings of the published models.
MODELS = {
    "Qwen2-VL": ("Qwen2VL", {"min_pixels": 3136, "max_pixels": 12845056}),
    "Qwen2-VL, to 1 MP": ("Qwen2VL", {}),
    "SmolVLM": ("Idefics3", {"size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512}}),
    "SigLIP2": ("Siglip2", {}),
    "LLaVA-NeXT": ("LlavaNext", {"size": {"shortest_edge": 336}, "crop_size": {"height": 336, "width": 336}}),
    "RT-DETR": ("RTDetr", {}),
}
PHOTO_COUNTS = {"SmolVLM": 3, "LLaVA-NeXT": 16}  # so that each model takes about as long


def screenshot(photo: Path) -> bytes:
    """A window of text with a picture in it."""
    screen = Image.new("RGB", (1920, 1080), "white")
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 280, 1080), "#e8eaed")
    for number, line in enumerate(Path(__file__).read_text("utf-8").splitlines()[:48]):
        draw.text((300, 20 + 22 * number), line, "#202124", font_size=16)
    screen.paste(Image.open(photo), (1350, 100))
    screen.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def opened(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data))
    ImageOps.exif_transpose(image, in_place=True)
    return image if image.mode == "RGB" else image.convert("RGB")


def decoded(data: bytes) -> torch.Tensor:
    return decode_image(torch.frombuffer(data, dtype=torch.uint8), ImageReadMode.RGB, apply_exif_orientation=True)


def row(model: str, files: list[bytes], rounds: int, *, in_memory: bool = False) -> list[str]:
    name, settings = MODELS[model]
    theirs = getattr(transformers, f"{name}ImageProcessor")(**settings)
    # A new one for each pass, because a processor remembers the sizes that it has met.
    ours = functools.partial(
        pf.Processor.from_pretrained, {"image_processor_type": f"{name}ImageProcessor", **settings}
    )
    sources = [opened(data).copy() for data in files] if in_memory else files
    expected = theirs(opened(files[0]), return_tensors="pt")
    assert all(np.array_equal(value, expected[key]) for key, value in ours()(sources[0]).items()), model

    def each(make, load=lambda source: source, **options):
        def run():
            call = make()
            for source in sources:
                call(load(source), return_tensors="pt", **options)

        return run

    contenders = {
        "pixfeed": each(ours, threads=1),
        "pillow": each(lambda: theirs) if in_memory else each(lambda: theirs, opened),
    }
    if not in_memory:
        contenders["torchvision"] = each(lambda: theirs, decoded)
    times = {key: seconds * 1000 / len(files) for key, seconds in best_times(contenders, rounds).items()}
    peer = min(times["pillow"], times.get("torchvision", float("inf")))
    cells = [f"{times[key]:.2f}" if key in times else "" for key in ("pixfeed", "pillow", "torchvision")]
    return [model, *cells, f"{peer / times['pixfeed']:.1f}x"]


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(rounds=3)
    parser.add_argument(
        "--camera", type=Path, help="a folder of large JPEG files; by default, camera/ beside the photos"
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--inputs", nargs="+", default=["photos", "camera", "screenshot", "decoded"])
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    print(machine())

    paths = jpeg_paths(options.photos)
    camera = options.camera or options.photos.parent / "camera"
    header = [
        "ms an image",
        "pixfeed",
        "transformers, Pillow",
        "transformers, torchvision's decoder",
        "against the faster",
    ]
    once = [model for model in options.models if model != "Qwen2-VL, to 1 MP"]

    def photos(model: str) -> list[bytes]:
        count = PHOTO_COUNTS.get(model, 50)
        return [path.read_bytes() for path in paths[:: max(len(paths) // count, 1)][:count]]

    if "photos" in options.inputs:
        print_table("JPEG photos", header, [row(model, photos(model), options.rounds) for model in once])
    if "camera" in options.inputs and camera.is_dir():
        files = [path.read_bytes() for path in jpeg_paths(camera)[:2]]
        models = [model for model in options.models if model.startswith("Qwen")]
        print_table("Camera files", header, [row(model, files, options.rounds) for model in models])
    if "screenshot" in options.inputs:
        files = [screenshot(paths[0])]
        print_table("A 1920x1080 PNG screenshot", header, [row(model, files, options.rounds) for model in once])
    if "decoded" in options.inputs:
        rows = [row(model, photos(model), options.rounds, in_memory=True) for model in once]
        print_table("The photos as Pillow images, already decoded", header, rows)


if __name__ == "__main__":
    main()
