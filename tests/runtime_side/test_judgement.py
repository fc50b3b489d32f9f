"""Training leaves the bundled model only on evidence, and its verdict says what that was."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from cln_superres.benchmarks.arrays import piece
from cln_superres.benchmarks.small_features import kept_peaks
from cln_superres.cln_plugin.core.errors import InputError
from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.formats.prepared import Manifest, add_piece, write_manifest
from cln_superres.cln_plugin.numerics.resampling import cubic, degrade
from cln_superres.cln_plugin.options.training_settings import TrainingSettings
from cln_superres.training.trainer.fit import Budget
from cln_superres.training.trainer.judgement import OPTIMISM, Advantage, Judgement, blend
from cln_superres.training.trainer.run import run
from cln_superres.training.trainer.session import Session
from cln_superres.training.trainer.verdict import verdict
from ground import Log, ground, rms
from scenes import CPU, data_for


def blurry(fine):
    return degrade(fine, 3, (0.65, 0.65))


def blended(gain_at, spread=0.01, optimism=0.0):
    """A network of one weight, trained from 0 to 1, whose gain is a function of that weight."""
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(network.weight)
    scatter = spread * np.array([1, -1] * 4)

    def gains():
        return gain_at(network.weight.item()) + scatter * network.weight.item()

    judgement = blend(network, {"weight": torch.zeros(1, 1)}, gains, np.zeros(8), optimism)
    assert network.weight.item() == judgement.share
    return judgement.share


def test_the_weights_move_only_as_far_as_the_evidence_goes():
    assert blended(lambda share: share) == 1
    assert blended(lambda share: min(share, 0.5)) == 0.5
    assert blended(lambda share: -share) == 0
    assert blended(lambda share: 0.03 * share) == 0
    assert blended(lambda share: 0.3 * share, spread=1) == 0
    assert blended(lambda share: 0.3 * share, optimism=OPTIMISM) == 0
    assert blended(lambda share: 0.3 * share, optimism=OPTIMISM / 50) == 1


def test_chance_alone_is_seldom_an_advantage():
    random = np.random.default_rng(0)
    clear = [Advantage.of(*random.normal(1, 0.5, (2, 8))).is_clear for _ in range(500)]
    assert np.mean(clear) < 0.07


def test_many_dates_of_one_fine_raster_are_one_pair():
    rasters = [["a", "x"], ["b", "x"], ["c", "y"]]
    manifest = Manifest(3, "paired", ["ax", "bx", "cy"], rasters=rasters)
    assert [manifest.independent_pairs(used) for used in ({"ax", "bx"}, {"ax", "cy"})] == [1, 2]


@pytest.mark.parametrize(("situation", "tone"), [("paired", "good"), ("low_res_only", "unsure")])
def test_a_blurry_sensor_is_learned_and_keeps_its_hot_spots_and_mean(situation, tone):
    data = data_for(situation, 720, blurry)
    session = Session(data, situation, "any", TrainingSettings(steps=60), CPU, Feedback())
    session.train(Budget(math.inf, 60))
    said = verdict(session.judge(), "general", session.validator, session.doubt)
    assert said.helped and said.tone == tone
    assert said.text.index("`general`") < said.text.index("cubic")

    unseen, upscale = ground(180, seed=5, level=0), session.validator.estimate
    seen = blurry(unseen)
    assert rms(upscale(seen) - unseen) < 0.95 * rms(upscale(seen, session.bundled) - unseen)
    assert min(kept_peaks(upscale, seen, 3)) > 0.95
    assert abs(upscale(seen).mean() - seen.mean()) < 0.005 * seen.std()


def run_on(folder, image, fine=None, **settings):
    manifest, log = Manifest(3, "low_res_only" if fine is None else "paired"), Log()
    add_piece(folder, manifest, piece("image", 3, image, fine))
    write_manifest(folder, manifest)
    return run(folder, "m", TrainingSettings(**settings), folder / "m.checkpoint", CPU, 0, log), log


@pytest.mark.parametrize("settings", [{}, {"start_from": "scratch", "steps": 10}])
def test_white_noise_does_not_beat_cubic(tmp_path, settings):
    noise = np.random.default_rng(0).normal(size=(150, 150)).astype("float32")
    trained, log = run_on(tmp_path, noise, **settings)
    assert (trained.gain, trained.helped) == (0, False) and b"beats" not in trained.report
    assert "did not help" in log.warnings[-1] and "look like noise" in log.warnings[-1]


def test_a_run_of_the_first_release_is_finished_though_it_has_no_evidence(tmp_path, monkeypatch):
    rows = (np.arange(150) * 0.87).astype(int)
    with monkeypatch.context() as first_release:
        first_release.setattr(Session, "doubt", "")
        run_on(tmp_path, ground(150)[rows][:, rows], steps=3)
    trained, log = run_on(tmp_path, ground(150)[rows][:, rows], steps=3, resume=True)
    assert "Resuming from step 1" in log.text and "Step 3" in log.text and not trained.helped


def test_no_advice_to_use_cubic_comes_from_simulated_pairs():
    simulated = SimpleNamespace(on_noise=False, on_real_pairs=False)
    said = verdict(Judgement(-0.3, Advantage(0.25, 0.01, 0.02), 1), "guided", simulated, "")
    assert said.text.startswith("Training is not shown to help") and not said.helped


def test_an_enlargement_of_the_coarse_image_is_refused(tmp_path):
    with pytest.raises(InputError, match="no detail of its own"):
        run_on(tmp_path, ground(80), cubic(ground(80), 3), steps=1)


def test_a_chosen_method_is_trained_but_its_own_pairs_prove_nothing(tmp_path):
    trained, log = run_on(tmp_path, blurry(ground(480)), mtf=0.03, steps=30)
    assert "Step 30" in log.text and b'"share": 1' in trained.model and not trained.helped
    assert log.warnings[-1].startswith("Training is not shown to help: keep using `general`")
