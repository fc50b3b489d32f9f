"""What the sensor would measure wherever it looked, held at every half pixel.

Node (2i, 2j) is the upper left corner of pixel (i, j), and node (2i + 1, 2j + 1) is its centre.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Image

# A pixel's nodes along one axis: its first edge, its centre and its last edge.
THIRDS = (slice(None, -2, 2), slice(1, None, 2), slice(2, None, 2))


class Surface:
    def __init__(self, nodes: Image) -> None:
        self.nodes = nodes
        # For each pixel, the biquadratic through its nine nodes: by power across, then down.
        by_row = [_parabola(*(nodes[rows, columns] for columns in THIRDS)) for rows in THIRDS]
        self._terms = [_parabola(*power) for power in zip(*by_row)]

    @property
    def centres(self) -> Image:
        return self._terms[0][0]

    def at(self, offsets: Image) -> Image:
        """One value for each pixel, that far down and across from its centre."""
        down, across = offsets
        return _evaluated([_evaluated(terms, down) for terms in self._terms], across)


class Splat:
    """Sums of weights, and of weighted values, shared among the four nodes around each sample."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._sums = np.zeros((3, 3, 2, *shape), np.float32)

    def add(self, values: Image, weights: Image, offsets: Image) -> None:
        twice = np.clip(2 * offsets, -1, 1)
        after = np.maximum(twice, 0)
        before = after - twice
        shares = before, 1 - after - before, after
        both = np.stack([weights, weights * values])
        for sums, (down, _) in zip(self._sums, shares):
            in_row = both * down
            for total, (_, across) in zip(sums, shares):
                total += in_row * across

    def totals(self) -> Image:
        """At the nodes: the weights, and the weighted values."""
        height, width = self._sums.shape[-2:]
        nodes = np.zeros((2, 2 * height + 1, 2 * width + 1), np.float32)
        for rows, sums in zip(THIRDS, self._sums):
            for columns, total in zip(THIRDS, sums):
                nodes[:, rows, columns] += total
        return nodes


def at_nodes(image: Image) -> Image:
    """By cubic interpolation, which looks two pixels far."""
    for _ in range(2):
        rows = np.pad(image.T, ((2, 2), (0, 0)), mode="edge")
        image = np.empty((2 * len(rows) - 7, rows.shape[1]), np.float32)
        image[1::2] = rows[2:-2]
        image[::2] = (9 * (rows[1:-2] + rows[2:-1]) - (rows[:-3] + rows[3:])) / 16
    return image


def by_pixel(nodes: Image) -> list[Image]:
    """Each pixel's upper left corner, upper edge, left edge and centre."""
    return [nodes[rows, columns] for rows in THIRDS[:2] for columns in THIRDS[:2]]


def _parabola(before: Image, middle: Image, after: Image) -> tuple[Image, Image, Image]:
    """Its terms, from its values at -1/2, 0 and 1/2."""
    return np.ascontiguousarray(middle), after - before, 2 * ((after - middle) + (before - middle))


def _evaluated(terms: Sequence[Image], at: Image) -> Image:
    constant, linear, square = terms
    value = square * at
    value += linear
    value *= at
    value += constant
    return value
