"""Tables 5, 6 and 7, each beside the paper's own figures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...cln_plugin.quality.intervals import mean_with_interval
from ...training.loss.loops import PAPERS_ADVICE
from ..scores import print_table
from . import contenders
from .curves import draw_curves
from .network_run import MATCHED, NetworkRun, Setup
from .probav import Scores, enlarged, mean_of, scene_scores, scores_of
from .runs import Result, Run, Study
from .zssr import zssr_runs

DATA = {
    "paired": "Real pairs",
    "unpaired": "Unpaired",
    "low_res_only": "Coarse only",
    MATCHED: "Matched pairs",
}
S_ALONE = Setup("paper_ca", "paired", "none")
S_IN_LOOP = Setup("paper_ca", "paired", "forward")
CBAM = Setup("paper_cbam", "paired", "forward")
EDSR = Setup("edsr", "paired", "none")
# They tell what is due to a network's size from what is due to its data.
S_MATCHED, COMPACT_MATCHED = (Setup(name, MATCHED, "none") for name in ("paper_ca", "compact"))
TABLE_6 = [EDSR, S_ALONE, S_IN_LOOP, S_MATCHED, COMPACT_MATCHED]
TABLE_5 = [
    Setup("paper_ca", situation, loop)
    for situation, advised in PAPERS_ADVICE.items()
    for loop in ("none", advised)
]
DEFAULT = "Our default"
NAMES = {"paper_ca": "S", "paper_cbam": "S with CBAM", "edsr": "EDSR", "compact": "Our network"}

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
BEST = "PSNR, cPSNR, best validated"
CHANGES = ["PSNR", "cPSNR", "PSNR, best validated", "cPSNR, best validated"]


class Table(NamedTuple):
    setups: Sequence[Setup]
    show: Callable[[Study], None]
    other_runs: Callable[[Study], Sequence[Run]] = lambda study: ()


def table5(study: Study) -> None:
    cubic = mean_of(scores_of(enlarged, study.scenes.test))
    rows = [["Cubic", "", *_cells(cubic), "", *_brightness(cubic), ""]]
    rows += [[DATA[setup.data], setup.loop, *_beside_the_paper(study, setup)] for setup in TABLE_5]
    print_table(
        "Table 5: data and loops", ["Data", "Loop", *SCORES, BEST, *BRIGHTNESS, PAPERS], rows
    )
    rows = [
        [DATA[alone.data], *_changes(study, alone, in_loop)]
        for alone, in_loop in zip(TABLE_5[::2], TABLE_5[1::2])
    ]
    print_table("What the loop adds", ["Data", *CHANGES], rows)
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
        scenes = [scene_scores(enlarged(p.coarse) + offset, p) for p, offset in zip(test, added)]
        rows.append([name, *_cells(mean_of(scenes))])
    print_table("Brightness alone", ["Added to cubic", *SCORES], rows)


def table6(study: Study) -> None:
    methods: dict[Setup | str, contenders.Contender] = {
        "Cubic": contenders.untrained(enlarged, study),
        "Back-projection": contenders.untrained(contenders.back_projection, study),
        "ZSSR": contenders.zero_shot(study),
        **{setup: contenders.trained(setup, study) for setup in TABLE_6},
        DEFAULT: contenders.default_model(study),
        "Ours, with the other dates": contenders.several_dates(study),
    }
    rows = [
        [
            name if isinstance(name, str) else _name(name),
            "" if isinstance(name, str) else DATA[name.data].lower(),
            f"{method.weights:,}",
            f"{float(f'{method.seconds:.2g}'):,g}",
            *_last_and_best(method.result),
            PUBLISHED.get(name, ""),
        ]
        for name, method in methods.items()
    ]
    header = [
        "Method",
        "Trained here on",
        "Weights",
        "Core-seconds for a band",
        *SCORES,
        BEST,
        PAPERS,
    ]
    print_table("Table 6: other methods", header, rows)
    rows = [
        [name, _change(methods[smaller].result.last, methods[S_MATCHED].result.last, "cpsnr")]
        for name, smaller in (("our network", COMPACT_MATCHED), ("our default", DEFAULT))
    ]
    print_table("What S adds, on matched pairs", ["To", "cPSNR"], rows)


def table7(study: Study) -> None:
    rows = [
        [name, *_beside_the_paper(study, setup)]
        for name, setup in (("Channel attention", S_IN_LOOP), ("CBAM", CBAM))
    ]
    print_table("Table 7: attention", ["Attention", *SCORES, BEST, *BRIGHTNESS, PAPERS], rows)
    rows = [[DATA[CBAM.data], *_changes(study, S_IN_LOOP, CBAM)]]
    print_table("What CBAM adds", ["Data", *CHANGES], rows)


TABLES = {
    "5": Table(TABLE_5, table5),
    "6": Table(TABLE_6, table6, zssr_runs),
    "7": Table([S_IN_LOOP, CBAM], table7),
}


def setups_of(tables: Sequence[Table]) -> list[Setup]:
    return list(dict.fromkeys(setup for table in tables for setup in table.setups))


def learning_curves(study: Study, tables: Sequence[Table]) -> None:
    panels: dict[str, dict[str, Mapping[int, Scores]]] = {}
    for setup in setups_of(tables):
        panels.setdefault(DATA[setup.data], {})[_name(setup)] = NetworkRun(study, setup).curve()
    file = study.folder / "learning_curves.png"
    draw_curves(panels, mean_of(scores_of(enlarged, study.scenes.validation)), file)
    print(f"\nThe learning curves are in {file}.")


def _name(setup: Setup) -> str:
    return NAMES[setup.network] + ("" if setup.loop == "none" else f", {setup.loop} loop")


def _beside_the_paper(study: Study, setup: Setup) -> list[str]:
    result = NetworkRun(study, setup).result()
    return [*_last_and_best(result), *_brightness(mean_of(result.last)), PUBLISHED[setup]]


def _last_and_best(result: Result) -> list[str]:
    best = "{0.psnr:.2f}, {0.cpsnr:.2f}".format(mean_of(result.best)) if result.best else ""
    return [*_cells(mean_of(result.last)), best]


def _changes(study: Study, *setups: Setup) -> list[str]:
    before, after = (NetworkRun(study, setup).result() for setup in setups)
    return [_change(*both, score) for both in zip(before, after) for score in ("psnr", "cpsnr")]


def _change(before: Sequence[Scores], after: Sequence[Scores], score: str) -> str:
    """With its 95% interval over the test scenes."""
    changes = [getattr(new, score) - getattr(old, score) for old, new in zip(before, after)]
    gain = mean_with_interval(np.array(changes))
    return f"{gain.value:+.2f} ± {gain.high - gain.value:.2f}"


def _cells(scores: Scores) -> list[str]:
    return [f"{scores.psnr:.2f}", f"{scores.ssim:.4f}", f"{scores.cpsnr:.2f}"]


def _brightness(scores: Scores) -> list[str]:
    return [f"{round(scores.brightening):+d}", f"{scores.psnr_at_input_mean:.2f}"]
