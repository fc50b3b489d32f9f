"""Where the pixels of a guided result lie among the input's."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..core.transfer import transferable
from ..core.window import Window

# An edge this near an input pixel's, in those pixels, is on it.
WHOLE_TOLERANCE = 1e-6


@transferable
@dataclass(frozen=True)
class Placement:
    """Positions are (down, across) in input pixels, counted from the input's outer corner.

    Grids with parallel axes are related by `corner` and `jacobian` alone. Others have a `lattice`
    too: the position of every `lattice_step`th corner of the output's pixels.
    """

    corner: Array  # the position of the output's
    jacobian: Array  # 2 x 2: how the position changes with the output's row, and with its column
    lattice: Array | None = None  # 2 x rows x columns
    lattice_step: float = 0

    @classmethod
    def parallel(cls, ratio: float, corner: tuple[float, float] = (0, 0)) -> Placement:
        return cls(np.array(corner, float), np.eye(2) / ratio)

    @property
    def ratio(self) -> float:
        """Output pixels along one of the input's, for square pixels of the same areas."""
        return 1 / math.sqrt(abs(np.linalg.det(self.jacobian)))

    @property
    def ratios(self) -> tuple[float, float]:
        """The least and the greatest over all directions."""
        largest, smallest = np.linalg.svd(self.jacobian, compute_uv=False)
        return float(1 / largest), float(1 / smallest)

    @property
    def is_nested(self) -> bool:
        """The grids share their corner, and each input pixel is a square of whole output pixels."""
        whole = np.allclose(self.jacobian * round(self.ratio), np.eye(2), rtol=0, atol=1e-12)
        return whole and self.lattice is None and not self.corner.any()

    def coarser(self, factor: float) -> Placement:
        """Among input pixels that are `factor` times as wide."""
        lattice = None if self.lattice is None else self.lattice / factor
        return replace(
            self, corner=self.corner / factor, jacobian=self.jacobian / factor, lattice=lattice
        )

    def centres(self, window: Window) -> tuple[Array, Array]:
        """The positions of a window's pixels. The two arrays broadcast to its shape."""
        rows = np.arange(window.y, window.y + window.height) + 0.5
        columns = np.arange(window.x, window.x + window.width) + 0.5
        return self._positions(rows, columns)

    def under(self, window: Window) -> Window:
        """The input pixels that a window of the output touches."""
        steps = np.linspace(0, 1, 9)
        down, across = self._positions(
            window.y + steps * window.height, window.x + steps * window.width
        )
        y, x = (math.floor(axis.min() + WHOLE_TOLERANCE) for axis in (down, across))
        bottom, right = (math.ceil(axis.max() - WHOLE_TOLERANCE) for axis in (down, across))
        return Window(x, y, right - x, bottom - y)

    def nearest(self, image: Array, coarse: Window, window: Window) -> Array:
        """For each pixel of a window, the `coarse` image's that holds its centre; zero beyond that."""
        down, across = (np.floor(axis + 1e-9).astype(int) + 1 for axis in self.centres(window))
        rows = np.clip(down - coarse.y, 0, coarse.height + 1)
        columns = np.clip(across - coarse.x, 0, coarse.width + 1)
        padded = np.pad(image, 1)
        if self.lattice is None:
            return np.asarray(padded.take(columns[0], axis=1).take(rows[:, 0], axis=0))
        return np.asarray(padded[rows, columns])

    def _positions(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        if self.lattice is None:
            down, across = self.corner
            return (
                down + self.jacobian[0, 0] * rows[:, None],
                across + self.jacobian[1, 1] * columns[None],
            )
        positions = self.lattice
        for axis, places in ((1, rows), (2, columns)):
            nodes = places / self.lattice_step
            before = np.clip(np.floor(nodes).astype(int), 0, positions.shape[axis] - 2)
            share = (nodes - before).reshape((-1, 1) if axis == 1 else -1)
            first = positions.take(before, axis)
            positions = first + share * (positions.take(before + 1, axis) - first)
        return positions[0], positions[1]
