"""Where a raster's pixels lie on the ground."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from osgeo import gdal, osr

from ..core.arrays import Array
from ..core.errors import InputError, OptionError
from ..core.extent import Extent
from ..core.resolution import Axis
from ..core.window import Window
from .gdal_errors import gdal_errors

# Where QGIS draws a raster that has no georeferencing.
UNREFERENCED = (0.0, 1.0, 0.0, 0.0, 0.0, -1.0)
# QGIS rounds the extents that it writes; an edge this near a pixel's, in pixels, is on it.
SNAP_TOLERANCE = 1e-3


class ControlPoint(NamedTuple):
    """The fields are in the order of the arguments of GDAL's own type, which cannot be pickled."""

    x: float
    y: float
    z: float
    column: float
    row: float
    info: str
    id: str


COARSEST_DEGREES = 5


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    crs: str = ""  # WKT
    transform: tuple[float, ...] | None = None
    gcps: tuple[ControlPoint, ...] = ()
    rpc: dict[str, str] = field(default_factory=dict, hash=False)
    is_placed: bool = True  # on the ground; if not, `transform` only says where QGIS draws it

    @classmethod
    def of(cls, dataset: gdal.Dataset, crs: str = "") -> Grid:
        """The dataset's grid, in `crs` if the user overrode its own."""
        transform = dataset.GetGeoTransform(can_return_null=True)
        gcps = tuple(
            ControlPoint(p.GCPX, p.GCPY, p.GCPZ, p.GCPPixel, p.GCPLine, p.Info, p.Id)
            for p in (() if transform else dataset.GetGCPs())
        )
        rpc = dataset.GetMetadata("RPC") or {}
        if not (transform or gcps or rpc):
            transform = UNREFERENCED
        crs = crs or (dataset.GetGCPProjection() if gcps else dataset.GetProjection())
        size = dataset.RasterXSize, dataset.RasterYSize
        return cls(*size, crs, transform, gcps, rpc, transform != UNREFERENCED)

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def degrees(self, points: Sequence[tuple[float, float]]) -> Array | None:
        """Longitudes and latitudes of pixel positions, if the grid has a place on the globe."""
        globe = self._globe()
        return self._transformed(points, [f"DST_SRS={globe.ExportToWkt()}"]) if globe else None

    def locate(self, points: Sequence[tuple[float, float]]) -> Array:
        """Metres east and north of pixel positions; with no CRS, the grid's own coordinates."""
        globe, degrees = self._globe(), self.degrees(points)
        if globe is None or degrees is None:
            return self._transformed(points, [])
        x, y = degrees.T
        with np.errstate(invalid="ignore"):  # corners of a world map lie off the globe
            # Eastings count from the first point, so that they hold across the antimeridian.
            east = ((x - x[0] + 180) % 360 - 180) * np.cos(np.radians(y))
        return np.asarray(np.stack([east, y], axis=1) * math.radians(globe.GetSemiMajor()))

    def _globe(self) -> osr.SpatialReference | None:
        crs = osr.SpatialReference(self.crs or (osr.SRS_WKT_WGS84_LAT_LONG if self.rpc else ""))
        return crs.CloneGeogCS() if crs.IsGeographic() or crs.IsProjected() else None

    def _transformed(self, points: Sequence[tuple[float, float]], options: list[str]) -> Array:
        cure = "Check its CRS."
        with gdal_errors(InputError, "Cannot place the raster", cure, level=gdal.CE_Fatal):
            transformer = gdal.Transformer(self.in_memory(), None, options)
            found, _ = transformer.TransformPoints(0, list(points))
        return np.array(found)[:, :2]

    @cached_property
    def pixel_metres(self) -> float | None:
        """The side of a square as large as the middle pixel."""
        if not self.is_placed:
            return None
        if self.transform and self.crs:
            crs = osr.SpatialReference(self.crs)
            # Mercator's metres are too long, and twice so at 60 degrees.
            if crs.IsProjected() and not (crs.GetAttrValue("PROJECTION") or "").startswith(
                ("Merc", "Popular")
            ):
                _, a, b, _, c, d = self.transform
                return math.sqrt(abs(a * d - b * c)) * float(crs.GetLinearUnits())
        x, y = self.width / 2, self.height / 2
        middle, *beside = self.locate([(x, y), (x + 1, y), (x, y + 1)])
        (a, b), (c, d) = np.array(beside) - middle
        area = abs(a * d - b * c)
        # With no CRS, such coordinates are as likely to be degrees, as in many netCDF files.
        if not (self.crs or self.rpc) and abs(middle[0]) <= 360 and abs(middle[1]) <= 90:
            return math.sqrt(area) if COARSEST_DEGREES**2 < area < math.inf else None
        return math.sqrt(area) if 0 < area < math.inf else None

    @cached_property
    def pixel_sides(self) -> tuple[float, float] | None:
        """The middle pixel's height and width in metres, scaled to have its area."""
        if not self.pixel_metres:
            return None
        if self.transform and not osr.SpatialReference(self.crs).IsGeographic():
            steps = np.array([self.transform[2::3], self.transform[1::3]])
        else:
            x, y = self.width / 2, self.height / 2
            middle, *beside = self.locate([(x, y), (x, y + 1), (x + 1, y)])
            steps = np.array(beside) - middle
        stretch = math.sqrt(math.hypot(*steps[0]) / math.hypot(*steps[1]))
        return self.pixel_metres * stretch, self.pixel_metres / stretch

    def part(self, window: Window, scale: float = 1) -> Grid:
        """The ground of `window`, with `scale` times the pixels each way."""
        width, height = round(window.width * scale), round(window.height * scale)
        return self._rescaled(window.x, window.y, scale, scale, width, height)

    def sampled(self, down: Axis, across: Axis, width: int, height: int) -> Grid:
        """A grid with a pixel for each sample of these axes."""
        scales = 1 / across.period, 1 / down.period
        return self._rescaled(across.phase, down.phase, *scales, width, height)

    def _rescaled(
        self, left: float, top: float, across: float, down: float, width: int, height: int
    ) -> Grid:
        transform = None
        if self.transform:
            x, y = gdal.ApplyGeoTransform(self.transform, left, top)
            _, a, b, _, c, d = self.transform
            transform = (x, a / across, b / down, y, c / across, d / down)
        gcps = tuple(
            point._replace(column=(point.column - left) * across, row=(point.row - top) * down)
            for point in self.gcps
        )
        rpc = dict(self.rpc)
        for axis, start, scale in (("SAMP", left, across), ("LINE", top, down)) if rpc else ():
            offset, span = (float(rpc[f"{axis}_{key}"].split()[0]) for key in ("OFF", "SCALE"))
            # RPCs count from the centre of the first pixel, not from its corner.
            rpc[f"{axis}_OFF"] = repr((offset - start + 0.5) * scale - 0.5)
            rpc[f"{axis}_SCALE"] = repr(span * scale)
        return replace(self, width=width, height=height, transform=transform, gcps=gcps, rpc=rpc)

    def finer(self, scale: int) -> Grid:
        return self.part(self.whole, scale)

    def describe_to(self, dataset: gdal.Dataset) -> None:
        if self.gcps:
            dataset.SetGCPs([gdal.GCP(*point) for point in self.gcps], self.crs)
        elif self.transform:
            dataset.SetGeoTransform(self.transform)
            dataset.SetProjection(self.crs)
        if self.rpc:
            dataset.SetMetadata(self.rpc, "RPC")

    def in_memory(self, bands: int = 0, data_type: int = gdal.GDT_Float32) -> gdal.Dataset:
        dataset = gdal.GetDriverByName("MEM").Create("", self.width, self.height, bands, data_type)
        self.describe_to(dataset)
        return dataset

    def window_over(self, extent: Extent) -> Window:
        """The whole pixels that cover an extent given in the grid's own CRS."""
        corners = [(x, y) for x in extent[::2] for y in extent[1::2]]
        cure = "Choose an extent that overlaps the raster, and check the extent's CRS."
        with gdal_errors(OptionError, "The extent cannot be placed on the raster", cure):
            pixels, _ = gdal.Transformer(self.in_memory(), None, []).TransformPoints(1, corners)
        columns, rows, _ = zip(*pixels)
        if all(map(math.isfinite, columns + rows)):
            x, y = (math.floor(min(axis) + SNAP_TOLERANCE) for axis in (columns, rows))
            right, bottom = (math.ceil(max(axis) - SNAP_TOLERANCE) for axis in (columns, rows))
            window = Window(x, y, right - x, bottom - y).clipped(self.whole)
            if not window.is_empty:
                return window
        raise OptionError(f"The extent covers no pixel of the raster. {cure}")
