"""Inference with no I/O, in a plain ONNX Runtime loop. Prints input megapixels a second, as JSON."""

from __future__ import annotations

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..cln_plugin.core.choices import TILE_SIZE
from ..cln_plugin.core.cores import cpu_cores
from ..cln_plugin.formats.bundled import bundled_model
from ..cln_plugin.inference import devices
from ..cln_plugin.inference.cpu import cpu_model
from ..cln_plugin.inference.model_file import ModelFile
from ..training.networks import build_network
from ..training.networks.export import export


def speed(model: ModelFile, margin: int, side: int, tiles: int, at_once: int) -> float:
    session = devices.open_on_cpu(model, cpu_cores() // at_once)
    feed = {"coarse": np.random.default_rng(0).random((1, 1, *[side + 2 * margin] * 2), np.float32)}
    with ThreadPoolExecutor(at_once) as threads:
        list(threads.map(lambda _: session.run(None, feed)[0].size, range(at_once)))
        started = time.perf_counter()
        list(threads.map(lambda _: session.run(None, feed)[0].size, range(tiles)))
    return tiles * side**2 / 1e6 / (time.perf_counter() - started)


if __name__ == "__main__":
    default = cpu_model(bundled_model("general", 3))
    ours = speed(default.file, default.card.margin, TILE_SIZE // 2, 1200, cpu_cores())
    # With no margin, which flatters it.
    paper = speed(
        ModelFile("paper", export(build_network("paper_ca", 3), "paper"), True), 0, TILE_SIZE, 4, 1
    )
    print(json.dumps({"ours": ours, "paper": paper}))
