"""How to train: the options that the dialog, the job and the stand-alone trainer share."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from ..core import choices
from ..core import option_kinds as kinds
from ..core.errors import OptionError
from ..core.option import Options, Section
from ..core.translation import N_
from . import shared


@dataclass(frozen=True)
class TrainingSettings(Options):
    loop: str = kinds.Choice(
        N_("Loop"),
        N_("By default, the one that suits the data and the degradation."),
        default="auto",
        section=Section.ADVANCED,
        choices=choices.LOOPS,
    ).field()
    network: str = kinds.Choice(
        N_("Network"),
        N_("The others are much larger and slower, and have shown no clear gain."),
        default="compact",
        section=Section.ADVANCED,
        choices=choices.NETWORKS,
    ).field()
    degradation: str = kinds.Choice(
        N_("Degradation"),
        N_("How a fine image is made coarse: by a fit to your sensor, or as the paper does it."),
        default="auto",
        section=Section.ADVANCED,
        choices={"auto": N_("Fitted to your sensor"), "paper": N_("As in the paper")},
    ).field()
    start_from: str = kinds.Choice(
        N_("Start from"),
        N_("The nearest bundled model, or random weights."),
        default="bundled",
        section=Section.ADVANCED,
        choices={"bundled": N_("A bundled model"), "scratch": N_("Random weights")},
    ).field()
    minutes: float = kinds.Number(
        N_("Minutes"), N_("The time allowed for the whole run."), default=5.0, least=0
    ).field()
    steps: int | None = kinds.WholeNumber(
        N_("Steps"),
        N_("Stop after this many. With the same seed, a CPU run then repeats exactly."),
        default=None,
        section=Section.ADVANCED,
        least=1,
    ).field()
    seed: int = kinds.WholeNumber(
        N_("Seed"),
        N_("The seed of the random numbers."),
        default=0,
        section=Section.ADVANCED,
        least=0,
        most=2**31 - 1,
    ).field()
    device: str = shared.DEVICE.field()
    mtf: float | None = kinds.Number(
        N_("Sensor's MTF at Nyquist"),
        N_("A fraction such as 0.3, if you know it. Otherwise it is fitted."),
        default=None,
        section=Section.ADVANCED,
        least=0.01,
        most=0.9,
    ).field()
    resume: bool = kinds.Flag(
        N_("Resume an unfinished run"),
        N_("Go on from the checkpoint. Give the same rasters, settings and output as before."),
        default=False,
    ).field()

    def decisive(self) -> list[tuple[str, object]]:
        """What must be the same when a run is resumed."""
        names = ("loop", "network", "degradation", "start_from", "steps", "seed", "mtf")
        return [(name, getattr(self, name)) for name in names]

    @property
    def method_is_chosen(self) -> bool:
        """Then the run trains as it was asked to, whether or not anything speaks for that."""
        names = ("loop", "network", "degradation", "start_from", "mtf")
        return any(getattr(self, name) != getattr(TrainingSettings(), name) for name in names)

    def check(self) -> None:
        if not self.minutes:
            raise OptionError("The minutes must be more than zero.")
        if self.mtf is not None and self.degradation == "paper":
            raise OptionError(
                "The paper's degradation has no use for an MTF. Clear it, or have the degradation "
                "fitted (auto)."
            )


def checkpoint_beside(model: Path) -> Path:
    return model.with_name(f"{model.stem}.checkpoint")


def checkpoints_of(first: Path) -> list[Path]:
    """That checkpoint and the numbered ones of later runs, as far as they exist. The newest is first."""
    name = re.compile(rf"{re.escape(first.stem)}(\.\d+)?{re.escape(first.suffix)}")
    found = [path for path in first.parent.glob("*") if name.fullmatch(path.name)]
    return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)
