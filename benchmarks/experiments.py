"""Short runs from scratch, for tables of docs/quality.md and docs/paper.md. It needs no GDAL.

python launch.py benchmarks.experiments ARRAYS [TABLE ...] [--network paper_ca --steps 100000]
"""

import argparse
from pathlib import Path

import torch

from ..cln_plugin.core.choices import DEVICES, NETWORKS
from ..cln_plugin.core.feedback import PrintedFeedback
from ..training.trainer.devices import choose_device
from .arrays import Arrays
from .paper_tables import table8, table9, table10
from .sensor_tables import loops, real_sensors, sensors
from .trials import Lab

TABLES = {
    table.__name__: table for table in (table8, table9, table10, sensors, real_sensors, loops)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    parser.add_argument("tables", nargs="+", choices=list(TABLES))
    parser.add_argument("--network", default="compact", choices=NETWORKS)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--device", default="auto", choices=DEVICES)
    parser.add_argument(
        "--validation", action="store_true", help="score on a part of the training split"
    )
    given = parser.parse_args()
    torch.set_flush_denormal(True)
    splits = ("tuning", "validation") if given.validation else ("train", "test")
    train_on, test_on = (Arrays(given.arrays, split) for split in splits)
    lab = Lab(
        train_on,
        test_on,
        given.network,
        given.steps,
        choose_device(given.device, PrintedFeedback()),
    )
    for name in given.tables:
        TABLES[name](lab)


if __name__ == "__main__":
    main()
