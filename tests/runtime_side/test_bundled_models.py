import numpy as np
import pytest
from cln_superres.benchmarks.bundled_quality import NAMES, ringing
from cln_superres.benchmarks.on_arrays import bundled
from cln_superres.benchmarks.small_features import kept_peaks, scalloping, sharpness
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.choices import SCALES
from cln_superres.cln_plugin.numerics.resampling import cubic, degrade
from ground import ground, rms

EVERY_MODEL = pytest.mark.parametrize(
    ("name", "scale"), [(name, scale) for name in NAMES for scale in SCALES]
)


@EVERY_MODEL
def test_it_beats_cubic_and_keeps_the_mean(name, scale):
    truth = ground(240)
    coarse = degrade(truth, scale)
    result = bundled(name, scale)(coarse)
    assert rms(result - truth) < 0.93 * rms(cubic(coarse, scale) - truth)
    assert abs(result.mean(dtype=float) - coarse.mean(dtype=float)) < 0.005 * coarse.std()


@EVERY_MODEL
def test_coasts_and_hot_spots_hardly_ring(name, scale):
    assert max(ringing(bundled(name, scale), scale)) <= 0.08


@EVERY_MODEL
def test_a_lone_fire_pixel_keeps_its_heat_and_rings_less_than_with_cubic(name, scale):
    fire = np.zeros((21, 21), np.float32)
    fire[10, 10] = 1
    result = bundled(name, scale)(fire)
    assert result.min() > cubic(fire, scale).min() and result.max() > 0.8
    assert result.sum() / scale**2 == pytest.approx(1, abs=0.15)


@EVERY_MODEL
@pytest.mark.parametrize("heat", [100, 1000])
def test_a_fire_on_textured_ground_rings_less_than_with_cubic(name, scale, heat):
    land = degrade(ground(180, spread=3), 3)
    fires = np.zeros_like(land)
    fires[10::20, 10::20] = 1
    added = (bundled(name, scale)(land + heat * fires) - bundled(name, scale)(land)) / heat
    each = added.reshape(3, 20 * scale, 3, 20 * scale)
    assert each.min(axis=(1, 3)).mean() > cubic(fires, scale).min()
    assert each.max(axis=(1, 3)).min() > 0.9
    assert added.sum() / scale**2 == pytest.approx(fires.sum(), rel=0.15)


@EVERY_MODEL
def test_spots_on_noisy_ground_keep_their_peaks_and_the_ground_is_not_blurred(name, scale):
    noise = np.random.default_rng(0).normal(0, 1, (100, 100))
    noisy = (degrade(ground(300, spread=3), 3) + noise).astype(np.float32)
    assert np.percentile(kept_peaks(bundled(name, scale), noisy, scale), 10) >= 0.95
    assert 1 <= sharpness(bundled(name, scale), noisy, scale) < 1.3


@EVERY_MODEL
def test_a_sharp_sensors_banks_are_about_half_as_scalloped_as_with_cubic(name, scale):
    baseline = scalloping(lambda image: cubic(image, scale), scale, sigma=0.3)
    assert scalloping(bundled(name, scale), scale, sigma=0.3) < 0.55 * baseline


def test_they_are_small_and_hold_no_local_path():
    files = [path.read_bytes() for path in (ROOT / "models").rglob("*.onnx")]
    assert len(files) >= 9 and sum(map(len, files)) < 10**7
    assert not any(b"/tmp" in content or b"site-packages" in content for content in files)
