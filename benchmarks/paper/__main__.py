"""Train the paper's networks on PROBA-V, print its Tables 5, 6 and 7, and draw the learning curves.

It goes on from wherever it was stopped. Started several times, the processes share out the runs.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import filelock
import torch

from .network_run import NetworkRun
from .probav import Scenes
from .runs import Study
from .tables import TABLES, learning_curves, setups_of

# The costliest run then takes 15 minutes on two cores, in bfloat16.
STEPS = 5000


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path, help="the corpus, as `make arrays` writes it")
    parser.add_argument("folder", type=Path, help="where the runs keep their files")
    parser.add_argument("--tables", nargs="+", choices=list(TABLES), default=list(TABLES))
    parser.add_argument("--steps", type=int, default=STEPS, help="of each run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", choices=["cpu", "gpu"])
    given = parser.parse_args(arguments)
    if given.steps < 1:
        parser.error("--steps must be 1 or more")
    study = Study(Scenes.read(given.arrays), given.folder, given.steps, given.seed, given.device)
    given.folder.mkdir(parents=True, exist_ok=True)
    tables = [TABLES[name] for name in sorted(set(given.tables))]
    runs = [NetworkRun(study, setup) for setup in setups_of(tables)]
    for run in [*runs, *(run for table in tables for run in table.other_runs(study))]:
        with suppress(filelock.Timeout):
            run.result(wait=False)
    torch.set_num_threads(1)  # or the time that threads spend waiting would count
    for table in tables:
        table.show(study)
    learning_curves(study, tables)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
