from dataclasses import replace

import filelock
import numpy as np
import pytest
import torch
from cln_superres.benchmarks.arrays import Pair, resize
from cln_superres.benchmarks.paper import probav, runs, tables
from cln_superres.benchmarks.paper.__main__ import main
from cln_superres.benchmarks.paper.network_run import MATCHED, NetworkRun
from cln_superres.benchmarks.paper.runs import Study
from cln_superres.benchmarks.paper.zssr import trained_on, zssr
from cln_superres.training.networks import build_network, edsr, paper
from cln_superres.training.trainer import fit
from scipy import ndimage

BRIGHTER = 300


def pair(seed, size=40):
    noise = np.random.default_rng(seed).standard_normal((3 * size, 3 * size))
    fine = (7000 + 5000 * ndimage.gaussian_filter(noise, 1.5)).astype(np.float32)
    return Pair(f"scene{seed}", resize(fine, 1 / 3), fine + BRIGHTER)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """With the networks cut down to one block."""
    for module, depth in ((paper, "GROUPS"), (paper, "BLOCKS"), (edsr, "BLOCKS")):
        monkeypatch.setattr(module, depth, 1)
    other_date = resize(np.roll(pair(3).fine, 1, axis=0), 1 / 3)
    scenes = probav.Scenes([pair(0), pair(1)], [pair(2, 16)], [pair(3)], [other_date[None]])
    return Study(scenes, tmp_path, steps=3, seed=0, processor="cpu")


def test_edsr_has_the_baselines_size():
    # Its paper's 1.55 million, less the weights for two more colours.
    assert sum(p.numel() for p in build_network("edsr", 3).parameters()) // 1000 == 1552


def test_pairs_keep_their_difference_in_brightness():
    pairs = [pair(0)]
    scaling = probav.scaling_of(pairs)
    coarse, fine = probav.training_data(pairs, scaling).pairs[0].images
    assert (fine.values.mean() - coarse.values.mean()) * scaling.std == pytest.approx(
        BRIGHTER, 0.01
    )


def test_the_scores_tell_brightness_from_detail():
    pairs = [pair(0)]
    (cubic,) = probav.scores_of(probav.enlarged, pairs)
    (brighter,) = probav.scores_of(lambda coarse: probav.enlarged(coarse) + BRIGHTER, pairs)
    assert brighter.psnr > cubic.psnr + 1
    assert brighter.brightening == pytest.approx(BRIGHTER, abs=1)
    assert brighter.cpsnr == pytest.approx(cubic.cpsnr, abs=1e-3)
    assert brighter.psnr_at_input_mean == pytest.approx(cubic.psnr, abs=0.01)


def test_matching_takes_the_brightness_away_and_leaves_out_other_ground():
    (kept,) = probav.matched([pair(0), pair(1)._replace(fine=pair(2).fine)])
    assert np.nanmean(kept.fine - pair(0).fine) == pytest.approx(-BRIGHTER, abs=5)


def test_only_unmatched_pairs_teach_a_network_to_brighten(study):
    unmatched, matched = (
        NetworkRun(replace(study, steps=60), tables.EDSR._replace(data=data)).result().last[0]
        for data in ("paired", MATCHED)
    )
    assert unmatched.brightening > 0.8 * BRIGHTER > 4 * abs(matched.brightening)


def test_the_last_and_the_best_weights_are_both_scored(study, monkeypatch):
    scenes = study.scenes._replace(test=study.scenes.validation)
    monkeypatch.setattr(fit, "rate_factor", lambda progress: 1 if progress < 0.6 else 30)
    run = NetworkRun(replace(study, scenes=scenes), tables.EDSR)
    (last,), (best,) = run.result()
    assert (last, best) == (run.curve()[3], run.curve()[2]) and best.cpsnr > last.cpsnr


def test_a_gpus_finished_runs_are_shown_without_one(study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "choose_device", lambda wanted, feedback: torch.device("cpu"))
        trained = NetworkRun(replace(study, processor="gpu"), tables.EDSR).result()
    monkeypatch.delattr(runs, "choose_device")
    assert NetworkRun(replace(study, processor="gpu"), tables.EDSR).result() == trained


def test_a_stopped_run_ends_as_an_unbroken_one(study, tmp_path, monkeypatch):
    unbroken = NetworkRun(study, tables.S_IN_LOOP)
    expected = unbroken.result()
    (folder := tmp_path / "stopped").mkdir()
    take_step, steps = fit.take_step, []

    def stop_once(state, loss):
        steps.append(state.history.step)
        if steps == [0, 1]:
            raise KeyboardInterrupt
        return take_step(state, loss)

    monkeypatch.setattr(fit, "take_step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        NetworkRun(replace(study, folder=folder), tables.S_IN_LOOP).result()
    resumed = NetworkRun(replace(study, folder=folder), tables.S_IN_LOOP)
    assert (resumed.result(), resumed.curve()) == (expected, unbroken.curve())
    resumed.result()
    assert steps == [0, 1, 1, 2]


def test_other_settings_or_pixels_make_another_run(study):
    other_scenes = study.scenes._replace(train=[pair(0), pair(4)])
    studies = [
        study,
        replace(study, steps=4),
        replace(study, seed=1),
        replace(study, processor="gpu"),
    ]
    studies.append(replace(study, scenes=other_scenes))
    assert len({NetworkRun(each, tables.EDSR).path for each in studies}) == len(studies)


def test_a_run_in_other_hands_is_left_alone(study):
    run = NetworkRun(study, tables.EDSR)
    with filelock.FileLock(run.path.with_suffix(".lock")), pytest.raises(filelock.Timeout):
        run.result(wait=False)


def test_zssrs_eight_orientations_line_up_and_beat_cubic(study):
    scene = pair(0)
    errors = [
        np.std(estimate - scene.fine)
        for estimate in (
            zssr(trained_on(study, scene.coarse), scene.coarse),
            probav.enlarged(scene.coarse),
        )
    ]
    assert errors[0] < 0.9 * errors[1]


def test_one_command_makes_the_tables_and_the_curves(study, monkeypatch, capsys):
    monkeypatch.setattr(probav.Scenes, "read", lambda arrays: study.scenes)
    main(["arrays", str(study.folder), "--steps", "1"])
    printed = capsys.readouterr().out
    assert all(figures in printed for figures in tables.PUBLISHED.values())
    assert "nan" not in printed
    assert printed.count("from step 0") == 10  # the tables share their runs
    assert (study.folder / "learning_curves.png").stat().st_size
