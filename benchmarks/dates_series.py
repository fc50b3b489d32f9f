"""Store simulated series of temperatures as arrays, for the benchmarks that run without SciPy.

python launch.py benchmarks.dates_series ARRAYS
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from .arrays import Arrays
from .dates_simulation import Conditions, grounds, simulate, square_of

SERIES, OTHER_DATES = 12, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrays", type=Path)
    folder = parser.parse_args().arrays
    for split in ("train", "test"):
        scenes = grounds(Arrays(folder, split), thermal=True)
        target = folder / "simulated-temperatures" / split
        target.mkdir(parents=True, exist_ok=True)
        for seed in range(SERIES):
            random = np.random.default_rng(seed)
            ground = square_of(scenes[seed * len(scenes) // SERIES], random)
            dates = simulate(ground, 1 + OTHER_DATES, Conditions(), random)
            images = np.stack([date.image for date in dates])
            np.savez(target / f"{seed}.npz", images=images, truth=dates[0].ground)


if __name__ == "__main__":
    main()
