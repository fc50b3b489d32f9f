"""Tables 5, 6 and 7, each beside the paper's own figures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...training.loss.loops import PAPERS_ADVICE
from ..scores import print_table
from . import rivals
from .curves import draw_curves
from .network_run import NetworkRun, Setup
from .probav import Scores, enlarged, mean_scores, scores_of
from .runs import Result, Run, Study
from .zssr import ZssrRun

SITUATIONS = {"paired": "Real pairs", "unpaired": "Unpaired", "low_res_only": "Coarse only"}
S_ALONE = Setup("paper_ca", "paired", "none")
S_IN_LOOP = Setup("paper_ca", "paired", "forward")
CBAM = Setup("paper_cbam", "paired", "forward")
EDSR = Setup("edsr", "paired", "none")
TABLE_5 = [
    Setup("paper_ca", situation, loop)
    for situation, advised in PAPERS_ADVICE.items()
    for loop in ("none", advised)
]
NAMES = {"paper_ca": "S", "paper_cbam": "S with CBAM", "edsr": "EDSR"}

# PSNR and SSIM, as Zhang et al. 2023 give them.
PUBLISHED: dict[Setup | str, str] = {
    S_ALONE: "40.07, 0.9671",
    S_IN_LOOP: "40.37, 0.9675",
    Setup("paper_ca", "unpaired", "none"): "39.10, 0.9635",
    Setup("paper_ca", "unpaired", "backward"): "39.98, 0.9645",
    Setup("paper_ca", "low_res_only", "none"): "39.13, 0.9635",
    Setup("paper_ca", "low_res_only", "forward"): "40.14, 0.9645",
    CBAM: "41.11, 0.9689",
    EDSR: "40.56, 0.9675",
    "Back-projection": "39.14, 0.9643",
    "ZSSR": "38.18, 0.9597",
}
SCORES = ["PSNR", "SSIM", "cPSNR"]
BRIGHTNESS = ["Brightening", "PSNR without it"]
PAPERS = "The paper's PSNR, SSIM"


class Table(NamedTuple):
    setups: Sequence[Setup]
    show: Callable[[Study], None]
    needs_zssr: bool = False

    def runs(self, study: Study) -> list[Run]:
        runs: list[Run] = [NetworkRun(study, setup) for setup in self.setups]
        return [*runs, ZssrRun(study)] if self.needs_zssr else runs


def table5(study: Study) -> None:
    cubic = scores_of(enlarged, study.scenes.test)
    rows = [["Cubic", "", *_cells(cubic), *_brightness(cubic), ""]]
    rows += [
        [SITUATIONS[setup.situation], setup.loop, *_beside_the_paper(study, setup)]
        for setup in TABLE_5
    ]
    print_table("Table 5: data and loops", ["Data", "Loop", *SCORES, *BRIGHTNESS, PAPERS], rows)
    brightness_alone(study)


def brightness_alone(study: Study) -> None:
    """What plain PSNR gives for a change of brightness, with no change of detail."""
    train, test = study.scenes.train, study.scenes.test
    differences, own = (
        [float(np.nanmean(pair.fine - enlarged(pair.coarse))) for pair in pairs]
        for pairs in (train, test)
    )
    usual = float(np.median(differences))
    offsets = {
        "Nothing": [0.0] * len(test),
        f"{usual:.0f} counts, the training pairs' median difference": [usual] * len(test),
        "Each test pair's own difference": own,
    }
    rows = []
    for name, added in offsets.items():
        estimates = [enlarged(pair.coarse) + offset for pair, offset in zip(test, added)]
        rows.append([name, *_cells(mean_scores(estimates, test))])
    print_table("Brightness alone", ["Added to cubic", *SCORES], rows)


def table6(study: Study) -> None:
    test = study.scenes.test
    results: dict[Setup | str, tuple[str, Result]] = {
        "Cubic": ("nothing", rivals.of_one_image(enlarged, test)),
        "Back-projection": ("nothing", rivals.of_one_image(rivals.back_projection, test)),
        "ZSSR": ("the image itself", ZssrRun(study).result()),
        **{
            setup: ("real pairs", NetworkRun(study, setup).result())
            for setup in (EDSR, S_ALONE, S_IN_LOOP)
        },
        "Our default": ("bundled", rivals.default_model(test)),
        "Ours, with the other dates": ("bundled", rivals.several_dates(study.scenes)),
    }
    rows = [
        [
            method if isinstance(method, str) else _name(method),
            trained_on,
            f"{result.weights:,}",
            f"{float(f'{result.seconds:.2g}'):,g}",
            *_cells(result.scores),
            PUBLISHED.get(method, ""),
        ]
        for method, (trained_on, result) in results.items()
    ]
    header = ["Method", "Trained on", "Weights", "Core-seconds for a band", *SCORES, PAPERS]
    print_table("Table 6: other methods", header, rows)


def table7(study: Study) -> None:
    rows = [
        [name, *_beside_the_paper(study, setup)]
        for name, setup in (("Channel attention", S_IN_LOOP), ("CBAM", CBAM))
    ]
    print_table("Table 7: attention", ["Attention", *SCORES, *BRIGHTNESS, PAPERS], rows)


# The cheapest first, so that a study that is cut short has whole tables.
TABLES = {
    "7": Table([S_IN_LOOP, CBAM], table7),
    "6": Table([S_ALONE, S_IN_LOOP, EDSR], table6, needs_zssr=True),
    "5": Table(TABLE_5, table5),
}


def learning_curves(study: Study, tables: Sequence[Table]) -> None:
    panels: dict[str, dict[str, Mapping[int, Scores]]] = {}
    for setup in dict.fromkeys(setup for table in tables for setup in table.setups):
        curves = panels.setdefault(SITUATIONS[setup.situation], {})
        curves[_name(setup)] = NetworkRun(study, setup).curve()
    file = study.folder / "learning_curves.png"
    draw_curves(panels, scores_of(enlarged, study.scenes.validation), file)
    print(f"\nThe learning curves are in {file}.")


def _name(setup: Setup) -> str:
    return NAMES[setup.network] + ("" if setup.loop == "none" else f", {setup.loop} loop")


def _beside_the_paper(study: Study, setup: Setup) -> list[str]:
    scores = NetworkRun(study, setup).result().scores
    return [*_cells(scores), *_brightness(scores), PUBLISHED[setup]]


def _cells(scores: Scores) -> list[str]:
    return [f"{scores.psnr:.2f}", f"{scores.ssim:.4f}", f"{scores.cpsnr:.2f}"]


def _brightness(scores: Scores) -> list[str]:
    return [f"{round(scores.brightening):+d}", f"{scores.psnr_at_input_mean:.2f}"]
