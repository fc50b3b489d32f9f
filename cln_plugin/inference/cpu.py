"""A model on the CPU. It knows nothing of any job, so it is kept from one to the next."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..core.arrays import Image
from ..core.cores import cpu_cores
from ..core.errors import ModelError
from ..core.window import Window
from ..formats.model_card import METADATA_KEY, SCENE_OUTPUT, ModelCard
from . import devices
from .model_file import read_model
from .tiles import TiledImage

# Each CPU thread holds a tile's activations, and compression needs cores as well.
MAX_THREADS = 16
NARROW_MARGIN = 16
SMALL_MODEL_BYTES = 2**20
MODELS_KEPT = 6


class CpuModel:
    def __init__(self, path: Path) -> None:
        self.file = read_model(path)
        cores = min(cpu_cores(), MAX_THREADS)
        # A tile to each core is the faster way, but a large network has room for one tile only.
        self.tiles_at_once = cores if len(self.file.content) < SMALL_MODEL_BYTES else 1
        self._threads = ThreadPoolExecutor(self.tiles_at_once)
        try:
            self._session = devices.open_on_cpu(self.file, cores // self.tiles_at_once)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise ModelError(
                f"{path.name} is not an ONNX model that can be opened "
                f"({devices.gist(str(error))}). Copy or train the model again."
            ) from error
        self.card = ModelCard.from_json(
            self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        )

    def measure(self, sample: Image) -> Image:
        with _blaming_the_model():
            feed = {self._session.get_inputs()[0].name: np.ascontiguousarray(sample)[None, None]}
            return np.asarray(self._session.run([SCENE_OUTPUT], feed)[0][0])

    def run(self, image: TiledImage, tile_size: int) -> None:
        """Fills `image.fine`."""
        # A light network waits for memory, so tiles that stay in the cache repay their margins.
        is_light = len(image.pixels) == 1 and self.card.margin <= NARROW_MARGIN
        tiles = image.tiles(tile_size // 2 if is_light else tile_size)
        list(self._threads.map(lambda tile: image.place(self.run_tile(image, tile), tile), tiles))

    def run_tile(self, image: TiledImage, tile: Window) -> Image:
        """The fine tile, with its margin."""
        batch = np.ascontiguousarray(image.with_margin(tile))[None]
        with _blaming_the_model():
            return np.asarray(image.through(self._session, batch)[0])


def cpu_model(path: Path) -> CpuModel:
    """Opened once, for as long as the file stays the same."""
    try:
        stat = path.stat()
    except OSError:
        return CpuModel(path)  # which says what is wrong
    return _kept(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@lru_cache(MODELS_KEPT)
def _kept(path: Path, version: tuple[int, ...]) -> CpuModel:
    return CpuModel(path)


@contextmanager
def _blaming_the_model() -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # as above
        raise ModelError(
            f"The model failed on a tile ({devices.gist(str(error))}). "
            "Try a smaller tile size, or train the model again."
        ) from error
