"""What the first call of a process costs beyond the next, since names are imported on first use."""

import subprocess
import sys

from benchmarks import harness

TRAIN = "pf.Pipeline([pf.RandomResizedCrop(224), pf.RandomFlip(), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])"
CALLS = {
    "`read`": "pf.read(path)",
    "making the `imagenet` pipeline, and one call": "pf.Pipeline.preset('imagenet')(path)",
    "the same with `batch`": "pf.Pipeline.preset('imagenet').batch([path, path])",
    "making a loader, and its first batch": f"next(iter(pf.Loader([(path, 0)], {TRAIN}, batch_size=1)))",
}
# NumPy is imported beforehand, as it is in any program that uses the result.
PROGRAM = """
import sys, time, numpy
path, times = sys.argv[1], [time.perf_counter()]
import pixfeed as pf
times.append(time.perf_counter())
for _ in range(2):
    {call}
    times.append(time.perf_counter())
print(*numpy.diff(times))
"""


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.set_defaults(rounds=15)
    options = parser.parse_args()
    path, rows = harness.jpeg_paths(options.photos)[0], []
    for name, call in CALLS.items():
        command = [sys.executable, "-c", PROGRAM.format(call=call), path]
        runs = [map(float, subprocess.check_output(command).split()) for _ in range(options.rounds)]
        importing, first, second = (1e3 * min(each) for each in zip(*runs, strict=True))
        rows.append([name, *(f"{each:.1f}" for each in (importing, first, second, first - second))])
    harness.print_table(f"ms ({harness.machine()})", ["", "import", "first", "next", "more"], rows)


if __name__ == "__main__":
    main()
