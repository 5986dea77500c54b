"""The classifier on a torch device, from files and from ready-made tensors. Its weights are random."""

import warnings

import torch
import torchvision

import pixfeed as pf
from benchmarks import harness


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--device", default="cuda")
    parser.set_defaults(rounds=2)
    options = parser.parse_args()
    count = 16 if options.device == "cpu" else 1024
    paths = (harness.jpeg_paths(options.photos) * count)[:count]
    model = torchvision.models.resnet18().eval().to(options.device)
    with warnings.catch_warnings(action="ignore"):  # that the classes have no names
        classifier = pf.Classifier(model, pipeline="imagenet", device=options.device)
    batches = classifier.pipeline.batch(paths, to="torch").split(64)

    @torch.inference_mode()
    def model_alone() -> list[torch.Tensor]:
        return [model(batch.to(options.device)).cpu() for batch in batches]

    runs = {"the model, on ready-made tensors": model_alone, "pixfeed, from files": lambda: classifier.batch(paths)}
    rows = [[name, f"{count / seconds:,.0f}"] for name, seconds in harness.best_times(runs, options.rounds).items()]
    harness.print_table(f"ResNet-18 on {options.device} ({harness.machine()})", ["", "images a second"], rows)


if __name__ == "__main__":
    main()
