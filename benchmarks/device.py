"""Check a device with no QGIS or GDAL: each method's agreement with the CPU, and its speed.

python launch.py benchmarks.device [--device gpu] [METHOD ...]
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np

from ..cln_plugin.core.arrays import Image
from ..cln_plugin.core.choices import DEVICES, TILE_SIZE
from ..cln_plugin.core.errors import ClnError
from ..cln_plugin.core.feedback import Feedback, PrintedFeedback, WithoutRepeats
from ..cln_plugin.methods.service import MethodService
from ..cln_plugin.runtime.protocol import CALLS_AT_ONCE
from .device_cases import CASES, ground

# In kelvin; and in counts for Sentinel-2, where one is a reflectance of 0.0001.
TOLERANCE, TOLERANCES = 0.001, {"sentinel2": 0.5}
TRAINING = "training"


def rate(work: Callable[[], object], seconds: float) -> float:
    """Calls a second, after one to warm up."""
    work()
    started, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - started < seconds:
        work()
        calls += 1
    return calls / (time.perf_counter() - started)


def check_method(name: str, device: str, size: int, seconds: float) -> bool:
    """Whether it agrees with the CPU, from the fit to the stored outputs."""
    print(f"{name}:", flush=True)
    on_cpu = MethodService(Feedback(), "cpu", min(size, TILE_SIZE))
    chosen = MethodService(WithoutRepeats(PrintedFeedback()), device, min(size, TILE_SIZE))
    method, chunk = CASES[name](size, on_cpu.card)

    def measured(service: MethodService) -> tuple[float, Image]:
        state = service.fit(method, [chunk]) if method.sampling or method.parts else None

        def outputs(_: int = 0) -> Image:
            return np.stack([each.values for each in service.apply(method, chunk, state).values()])

        speed = 0.0
        if seconds:
            with ThreadPoolExecutor(CALLS_AT_ONCE) as threads:
                rounds = rate(lambda: list(threads.map(outputs, range(CALLS_AT_ONCE))), seconds)
            speed = rounds * CALLS_AT_ONCE * chunk.window.width * chunk.window.height / 1e6
        return speed, outputs()

    (cpu_speed, expected), (speed, found) = measured(on_cpu), measured(chosen)
    difference, allowed = np.abs(found - expected).max(), TOLERANCES.get(name, TOLERANCE)
    print(f"It differs from the CPU by at most {difference:.2g}, where {allowed} is allowed.")
    if seconds:
        print(f"It gives {speed:.2f} output megapixels a second, and the CPU {cpu_speed:.2f}.")
    return bool(difference <= allowed)


def check_training(wanted: str, seconds: float) -> None:
    import torch

    from ..cln_plugin.numerics.resampling import degrade
    from ..cln_plugin.options.training_settings import TrainingSettings
    from ..training.networks import build_network
    from ..training.trainer.devices import choose_device, in_precision
    from ..training.trainer.fit import take_step
    from ..training.trainer.session import Session
    from .arrays import piece
    from .trials import data_of_pieces

    if not (torch.cuda.is_available() or torch.backends.mps.is_available()):
        print("Training has no WebGPU, and PyTorch finds neither CUDA nor MPS.")
        wanted = "cpu"
    device, fine = choose_device(wanted, PrintedFeedback()), ground(900)
    data = data_of_pieces([piece("made up", 3, degrade(fine, 3), fine)], 3, "paired")
    session = Session(data, "paired", "any", TrainingSettings(), device, PrintedFeedback())
    s = in_precision(session.network, device, session.mixed_precision)
    steps = rate(lambda: take_step(session.state, lambda: session.objective(s)).item(), seconds)
    draws = rate(lambda: session.objective.draw()("HR").values[0, 0, 0, 0].item(), seconds / 3)

    network = build_network("compact", 3).to(device)
    optimiser, size = torch.optim.Adam(network.parameters()), network.hyperparameters.patch

    def plain_step() -> None:
        optimiser.zero_grad()
        loss = (
            (
                network(torch.rand(1, 1, size, size).to(device))
                - torch.rand(1, 1, 3 * size, 3 * size).to(device)
            )
            .square()
            .mean()
        )
        loss.backward()
        optimiser.step()
        loss.item()

    plain = rate(plain_step, seconds)
    samples = steps * session.objective.batch
    print(
        f"Training takes {samples:.0f} samples a second, {samples / plain:.1f} times a "
        "plain batch of one."
    )
    print(f"The sampler takes {steps / draws:.1%} of a step.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    every = [*CASES, TRAINING]
    parser.add_argument("methods", nargs="*", default=every, help=f"of: {', '.join(every)}")
    parser.add_argument("--device", default="gpu", choices=DEVICES)
    parser.add_argument("--size", type=int, default=512, help="input pixels a side of a chunk")
    parser.add_argument("--seconds", type=float, default=3, help="for each timing; 0 for none")
    given = parser.parse_args()
    if unknown := set(given.methods) - set(every):
        parser.error(f"there is no method {unknown.pop()}")
    failed = []
    for name in given.methods:
        try:
            if name != TRAINING:
                if not check_method(name, given.device, given.size, given.seconds):
                    failed.append(name)
            elif find_spec("torch"):
                print(f"{name}:", flush=True)
                check_training(given.device, given.seconds)
            else:
                print("There is no PyTorch here, so training is not checked.")
        except ClnError as error:
            print(error)
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
