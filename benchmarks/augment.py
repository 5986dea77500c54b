"""Training recipes and their single operations, beside torchvision, timm, Albumentations, Pillow and OpenCV."""

import io
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision import datasets
from torchvision.io import decode_image
from torchvision.transforms.v2 import functional

import pixfeed as pf
from benchmarks import harness
from benchmarks.augment_peers import RECIPES, Recipe, operations
from benchmarks.loader import make_dataset

WORKERS = 2
_SHEAR = (-15.18, -15.18)  # in degrees
STEPS = {
    **{name: pf.ColorJitter(**{name: (1.7, 1.7)}) for name in ("brightness", "contrast", "saturation")},
    "sharpness": pf.RandomAdjustSharpness(1.7, p=1),
    "hue": pf.ColorJitter(hue=(0.1, 0.1)),
    "grey": pf.RandomGrayscale(1),
    "solarise": pf.RandomSolarize(128, p=1),
    "autocontrast": pf.RandomAutocontrast(1),
    "equalise": pf.RandomEqualize(1),
    "Pillow's blur": pf.GaussianBlur(None, sigma=1.5),
    "torchvision's blur, 9 taps": pf.GaussianBlur(9, sigma=1.5),
    **{
        f"rotation, {name}": pf.RandomRotation((27, 27), interpolation=name)
        for name in ("nearest", "bilinear", "bicubic")
    },
    **{f"shear, {name}": pf.RandomAffine(0, shear=_SHEAR, interpolation=name) for name in ("bilinear", "bicubic")},
}


def pipelines(recipe: Recipe) -> pf.Pipeline | pf.Views:
    views = [pf.Pipeline.from_torchvision(each) for each in recipe.pillow]
    return pf.Views(views) if len(views) > 1 else views[0]


def contenders(recipe: Recipe, files: list[bytes]) -> dict[str, Callable[[], object]]:
    """Every pass draws the same numbers, so that the best pass is not merely the luckiest."""
    own = pipelines(recipe)
    tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]

    def each_file(decode: Callable, sources: list, views: list[Callable]) -> None:
        recipe.reseed()
        for source in sources:
            image = decode(source)
            for view in views:
                view(image)

    def opencv(file: bytes) -> np.ndarray:
        return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)

    def pixfeed() -> None:
        for seed, file in enumerate(files):
            own(file, seed=seed)

    arrays = [lambda image, view=view: view(image=image) for view in recipe.albumentations]
    return {
        "pixfeed": pixfeed,
        "Pillow": lambda: each_file(lambda file: Image.open(io.BytesIO(file)).convert("RGB"), files, recipe.pillow),
        "torchvision v2 tensors": lambda: each_file(lambda file: decode_image(file, "RGB"), tensors, recipe.tensors),
        "Albumentations": lambda: each_file(opencv, files, arrays),
    }


def compare_recipes(paths: list[Path], rounds: int) -> None:
    rows = []
    for name, make in RECIPES.items():
        recipe = make()
        files = [path.read_bytes() for path in paths[:: 1 if len(recipe.pillow) == 1 else 6]]
        times = harness.best_times(contenders(recipe, files), rounds)
        own, *peers = (1000 * each / len(files) for each in times.values())
        rows.append([name, f"{own:.2f}", *(f"{peer:.2f} ({peer / own:.1f}x)" for peer in peers)])
    title = f"JPEG bytes to tensors on one thread, ms an image ({harness.machine()})"
    harness.print_table(title, ["recipe", *times], rows)


def compare_loaders(photos: Path, count: int, rounds: int) -> None:
    rows = []
    for name, make in RECIPES.items():
        recipe = make()
        images, batch = (count, 16) if len(recipe.pillow) == 1 else (count // 6, 4)
        with tempfile.TemporaryDirectory() as root:
            make_dataset(Path(root), photos, images)
            theirs = datasets.ImageFolder(root, lambda image, views=recipe.pillow: [view(image) for view in views])
            workers = {"num_workers": WORKERS, "persistent_workers": True, "multiprocessing_context": "fork"}
            loaders = {
                "DataLoader": torch.utils.data.DataLoader(theirs, batch, shuffle=True, **workers),
                "pixfeed": pf.Loader(
                    pf.ImageFolder(root), pipelines(recipe), batch_size=batch, shuffle=True, threads=WORKERS, to="torch"
                ),
            }
            epochs = {key: lambda loader=loader: sum(1 for _ in loader) for key, loader in loaders.items()}
            peer, own = (images / each for each in harness.best_times(epochs, rounds).values())
        rows.append([name, f"{own:,.0f}", f"{peer:,.0f}", f"{own / peer:.1f}x"])
    harness.print_table(
        f"Loaders with {WORKERS} workers, images a second", ["recipe", "pixfeed", "DataLoader", ""], rows
    )


def compare_operations(path: Path, rounds: int) -> None:
    """A call also checks its arguments and converts the image to planes and back, which a pipeline does once."""
    image = pf.resize(pf.read(path), (224, 224))
    picture, rows = Image.fromarray(image), []
    empty = pf.Pipeline([])
    for label, (name, arguments, pillow, opencv) in operations().items():
        pipe = pf.Pipeline([STEPS[label]])
        calls = {
            "without": lambda: empty(image, seed=0),
            "with": lambda pipe=pipe: pipe(image, seed=0),
            "call": lambda name=name, arguments=arguments: getattr(pf, name)(image, **arguments),
            "Pillow": lambda pillow=pillow: pillow(picture),
            "OpenCV": lambda opencv=opencv: opencv(image),
        }
        without, added, *others = harness.best_times(calls, 3 * rounds, repeat=5).values()
        rows.append([label, *(f"{1e6 * each:.0f}" for each in (added - without, *others))])
    title = "One operation on 224x224 RGB, microseconds. OpenCV's values differ from Pillow's"
    harness.print_table(title, ["operation", "added to a pipeline", "pixfeed's function", "Pillow", "OpenCV"], rows)


def compare_values(paths: list[Path]) -> None:
    images, rows = [pf.resize(pf.read(path), (224, 224)) for path in paths], []
    for label, (name, arguments, _, _) in operations().items():
        if name == "affine" or arguments.get("interpolation") == "bicubic" or label == "Pillow's blur":
            continue  # torchvision has no such call for tensors
        if name == "gaussian_blur":
            function, given = name, [arguments["kernel_size"], arguments["sigma"]]
        else:
            function, given = ("rgb_to_grayscale", [3]) if name == "grayscale" else (name, list(arguments.values()))
        tensors = [getattr(functional, function)(torch.from_numpy(each).permute(2, 0, 1), *given) for each in images]
        theirs = torch.stack(tensors).permute(0, 2, 3, 1).numpy().astype(int)
        gap = np.abs(np.stack([getattr(pf, name)(each, **arguments) for each in images]) - theirs)
        rows.append([label, gap.max(), f"{gap.mean():.3f}", f"{100 * (gap > 0).mean():.2g}%"])
    title = "Distance from torchvision v2 on uint8 tensors, in levels of 255"
    harness.print_table(title, ["operation", "largest", "mean", "values that differ"], rows)


def main() -> None:
    parts = ("recipes", "loaders", "operations", "values")
    parser = harness.arguments(__doc__)
    parser.add_argument("--images", type=int, default=100, help="photos in a pass")
    parser.add_argument("--only", choices=parts, action="append")
    parser.set_defaults(rounds=2)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    paths = harness.jpeg_paths(options.photos)[: options.images]
    wanted = options.only or parts
    if "recipes" in wanted:
        compare_recipes(paths, options.rounds)
    if "loaders" in wanted:
        compare_loaders(options.photos, 2 * options.images, options.rounds)
    if "operations" in wanted:
        compare_operations(paths[0], options.rounds)
    if "values" in wanted:
        compare_values(paths[:30])


if __name__ == "__main__":
    main()
