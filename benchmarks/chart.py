"""The README's chart."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw(path: Path, seconds: Mapping[str, float]) -> None:
    figure = Figure(figsize=(8, 2.7), layout="constrained", facecolor="white")
    axes = figure.subplots()
    names = sorted(seconds, key=seconds.__getitem__, reverse=True)
    colours = ["#1668b0" if name.startswith("pixfeed") else "#a9afb6" for name in names]
    axes.bar_label(axes.barh(names, [1 / seconds[name] for name in names], color=colours), fmt="{:,.0f}", padding=3)
    axes.set_title("JPEG bytes to the ImageNet tensor: images a second on one thread", fontsize=11, loc="right")
    axes.set_xticks([])
    axes.margins(x=0.08)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pixfeed"}):
        figure.savefig(path, metadata={"Date": None})
