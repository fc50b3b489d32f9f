"""All that a run needs to go on later, as a safetensors file: numbers and JSON, and no code."""

from __future__ import annotations

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ...cln_plugin.core.errors import TrainingError
from ...cln_plugin.core.held_files import is_held
from ...cln_plugin.core.staging import write_whole
from ...cln_plugin.options.training_settings import checkpoints_of

FORMAT = 1
MAX_BYTES = 512 * 2**20


@dataclass
class History:
    step: int = 0
    progress: float = 0.0  # from 0 to 1
    seconds: float = 0.0  # of the whole run, before and after any resuming
    losses: list[tuple[int, float]] = field(default_factory=list)  # by step
    gains: list[tuple[int, float]] = field(default_factory=list)  # validated, in dB over cubic
    best_step: int | None = None

    @property
    def best_gain(self) -> float:
        return -float("inf") if self.best_step is None else dict(self.gains)[self.best_step]


@dataclass
class RunState:
    """`modules` holds S first, and `optimisers` one for each."""

    modules: Sequence[nn.Module]
    optimisers: Sequence[torch.optim.Optimizer]
    history: History = field(default_factory=History)
    best: dict[str, Tensor] = field(default_factory=dict)  # S's weights at the best step


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the settings
    pixels: str = ""  # a checksum, which the first release did not store

    def on_a_free_path(self) -> Checkpoint:
        """NAME.checkpoint, or else NAME.2.checkpoint and so on: another run's is never replaced."""
        stem, suffix = self.path.stem, self.path.suffix
        numbered = (self.path.with_name(f"{stem}.{n}{suffix}") for n in itertools.count(2))
        free = next(path for path in itertools.chain([self.path], numbered) if not path.exists())
        return replace(self, path=free)

    def resume(self, state: RunState) -> Checkpoint:
        """Restore the newest of this output's checkpoints that fits, and return that one."""
        refusals = []
        for path in checkpoints_of(self.path) or [self.path]:
            candidate = replace(self, path=path)
            try:
                candidate.restore(state)
                return candidate
            except TrainingError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def save(self, state: RunState) -> None:
        if is_held(self.path):  # by a backup program, say; the next checkpoint will do as well
            return
        groups: dict[str, Mapping[str, Tensor]] = {"best": state.best}
        for index, (module, optimiser) in enumerate(zip(state.modules, state.optimisers)):
            groups[f"weights{index}"] = module.state_dict()
            for number, moments in optimiser.state_dict()["state"].items():
                groups[f"moments{index}/{number}"] = moments
        tensors = {
            f"{group}:{name}": tensor.detach().cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        about = {
            "format": FORMAT,
            "fingerprint": self.fingerprint,
            "pixels": self.pixels,
            "history": asdict(state.history),
        }
        write_whole(self.path, safetensors.torch.save(tensors, {"cln": json.dumps(about)}))

    def restore(self, state: RunState) -> None:
        again = "To start again, switch off 'Resume'."
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise ValueError("it is larger than any that we write")
            with safetensors.safe_open(self.path, "pt") as file:
                about = json.loads(file.metadata()["cln"])
                if about["format"] > FORMAT:
                    raise TrainingError(
                        "The checkpoint is from a newer version. Update the plugin."
                    )
                if about["fingerprint"] != self.fingerprint:
                    raise TrainingError(
                        f"The checkpoint {self.path} was made with other layers or settings. "
                        f"Give the same ones, minutes included. {again}"
                    )
                if about.get("pixels", self.pixels) != self.pixels:
                    raise TrainingError(
                        f"The rasters' pixels have changed since the checkpoint {self.path} was "
                        f"made. Give the rasters as they were. {again}"
                    )
                groups: dict[str, dict[str, Tensor]] = {}
                for key in file.keys():  # noqa: SIM118 - not a dict
                    group, _, name = key.partition(":")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
            _apply(groups, state)
            state.history = History(**about["history"])
        except (
            OSError,
            ValueError,
            KeyError,
            TypeError,
            RuntimeError,
            safetensors.SafetensorError,
        ) as error:
            raise TrainingError(
                f"Cannot read the checkpoint {self.path} ({error}). {again}"
            ) from error


def _apply(groups: dict[str, dict[str, Tensor]], state: RunState) -> None:
    state.best = groups.get("best", {})
    for index, (module, optimiser) in enumerate(zip(state.modules, state.optimisers)):
        module.load_state_dict(groups[f"weights{index}"])
        moments = {
            int(group.partition("/")[2]): members
            for group, members in groups.items()
            if group.startswith(f"moments{index}/")
        }
        optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
