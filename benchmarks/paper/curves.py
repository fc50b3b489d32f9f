"""The learning curves, which show how far from converged the runs are."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from .probav import Scores


def draw_curves(
    panels: Mapping[str, Mapping[str, Mapping[int, Scores]]], cubic: Scores, file: Path
) -> None:
    """`panels` has, by title and then by a run's name, its scores at each step."""
    figure = Figure(figsize=(1 + 3.3 * len(panels), 5.6), layout="constrained")
    grid = figure.subplots(2, len(panels), sharex=True, sharey="row", squeeze=False)
    for row, (score, name) in zip(grid, (("cpsnr", "cPSNR"), ("psnr", "PSNR"))):
        for axes, curves in zip(row, panels.values()):
            axes.axhline(0, color="grey", linewidth=1)
            for label, curve in curves.items():
                gains = [getattr(point, score) - getattr(cubic, score) for point in curve.values()]
                axes.plot(list(curve), gains, marker="o", markersize=3, label=label)
            axes.grid(alpha=0.3)
        row[0].set_ylabel(f"{name} over cubic (dB)")
    for top, bottom, title in zip(*grid, panels):
        top.set_title(title)
        top.legend(fontsize="small")
        bottom.set(xlabel="Step", xlim=(0, None))
    figure.savefig(file, dpi=110)
