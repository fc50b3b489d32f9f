"""Training on a real GPU, through CUDA or MPS. docs/performance.md says how to run these."""

import math

import numpy as np
import pytest
import torch
from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.inference.upscaler import Upscaler
from cln_superres.training.networks.export import export
from cln_superres.training.trainer import fit
from cln_superres.training.trainer.devices import CPU, choose_device
from ground import ground
from scenes import session_for

SITUATIONS = ("paired", "unpaired", "low_res_only")


@pytest.fixture(scope="module")
def gpu():
    return choose_device("gpu", Feedback())


def train(session, checkpoint=None):
    session.train(fit.Budget(math.inf, session.settings.steps), checkpoint)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("situation", SITUATIONS)
def test_it_learns_and_the_cpu_finds_the_same_gain(gpu, situation, mixed):
    session = session_for(situation, gpu, 100, loop="double", mtf=0.35)
    session.mixed_precision = mixed
    train(session)
    on_cpu = session_for(situation, CPU, 100, loop="double", mtf=0.35)
    on_cpu.network.load_state_dict(session.network.state_dict())
    assert session.validator.gain() > 0.3
    assert on_cpu.validator.gain() == pytest.approx(session.validator.gain(), abs=0.02)


@pytest.mark.parametrize("network", ["paper_ca", "paper_cbam", "edsr"])
def test_the_papers_method_trains_each_large_network(gpu, network):
    session = session_for("unpaired", gpu, 40, network=network, degradation="paper")
    before = session.validator.gain()
    train(session)
    assert session.validator.gain() > before + 3


def test_the_exported_model_gives_what_was_trained(gpu, tmp_path):
    session = session_for("paired", gpu, 20)
    train(session)
    (path := tmp_path / "model.onnx").write_bytes(export(session.network, "model"))
    coarse, margin = ground(64), session.network.margin
    wanted = np.ones((64 - 2 * margin,) * 2, bool)
    found = Upscaler(path, "cpu", 256, 1, Feedback()).upscale(coarse, wanted)
    expected = session.network.cpu()(torch.from_numpy(coarse)[None, None])[0, 0].detach()
    inner = slice(3 * margin, -3 * margin)
    np.testing.assert_allclose(found, expected[inner, inner], rtol=0, atol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"network": "edsr", "degradation": "paper"}])
@pytest.mark.parametrize("starts_on_gpu", [True, False])
def test_a_run_resumes_on_the_other_device(gpu, starts_on_gpu, settings, tmp_path, monkeypatch):
    devices = (gpu, CPU) if starts_on_gpu else (CPU, gpu)
    first, second = (session_for("paired", device, 4, **settings) for device in devices)
    take_step = fit.take_step

    def stop_at_the_third(state, loss):
        if state is first.state and state.history.step == 2:
            raise KeyboardInterrupt
        return take_step(state, loss)

    monkeypatch.setattr(fit, "take_step", stop_at_the_third)
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(first, first.checkpoint_at(tmp_path / "run.checkpoint"))
    second.checkpoint_at(tmp_path / "run.checkpoint").restore(second.state)
    for found, expected in zip(second.network.parameters(), first.network.parameters()):
        assert torch.equal(found.cpu(), expected.cpu())
    train(second)
    assert [step for step, _ in second.state.history.gains] == [1, 2, 3, 4]
