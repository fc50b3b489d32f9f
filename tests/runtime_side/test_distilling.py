import numpy as np
import pytest
import torch
from cln_superres.benchmarks.on_arrays import bundled
from cln_superres.cln_plugin.core.block import Block
from cln_superres.cln_plugin.core.choices import SCALES
from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.numerics.resampling import cubic, degrade
from cln_superres.cln_plugin.options.training_settings import TrainingSettings
from cln_superres.models import distilling, finishing
from cln_superres.models.lessons import Lesson, examples_of
from cln_superres.models.recipe import REFLECTIVE
from cln_superres.training.data.pieces import TrainingData
from cln_superres.training.data.sampling import TrainingPiece
from cln_superres.training.guided.examples import _single_band
from cln_superres.training.networks.distilled import Distilled
from cln_superres.training.networks.export import bundled_network, starting_network
from cln_superres.training.trainer.devices import CPU
from cln_superres.training.trainer.report import _examples
from cln_superres.training.trainer.session import Session
from ground import ground, rms
from scenes import data_for

INNER = np.s_[40:-40, 40:-40]


@torch.no_grad()
def apply(network, image):
    return network(torch.from_numpy(image)[None, None])[0, 0].numpy()


@pytest.mark.parametrize("scale", SCALES)
def test_untrained_it_is_cubic(scale):
    image = ground(50)
    found = apply(Distilled(scale), image)
    np.testing.assert_allclose(found[INNER], cubic(image, scale)[INNER], atol=2e-4)


def test_the_margin_covers_all_that_a_pixel_depends_on():
    network = bundled_network("nir", 3).double()
    centre, torch_random = network.margin + 4, torch.Generator().manual_seed(0)
    images = torch.rand(8, 1, 2 * centre + 1, 2 * centre + 1, generator=torch_random).double()
    own = slice(3 * centre, 3 * centre + 3)
    network(images.requires_grad_())[..., own, own].sum().backward()
    assert (images.grad.nonzero()[:, 2:] - centre).abs().max() == network.margin


def test_it_is_nearer_its_teacher_than_to_cubic():
    name, scale = "nir", distilling.SCALE
    coarse = degrade(ground(240), scale)
    student, teacher = bundled(name, scale)(coarse), apply(starting_network(name, scale), coarse)
    assert 0 < rms((student - teacher)[INNER]) < 0.5 * rms((student - cubic(coarse, scale))[INNER])


def test_guided_training_meets_the_teacher_as_guided_results_do():
    coarse = degrade(ground(150), 3)
    teachers = apply(starting_network("nir", 3), coarse)
    np.testing.assert_allclose(_single_band(coarse, "nir", 3)[INNER], teachers[INNER], atol=1e-3)


def test_training_starts_from_the_teacher_and_has_the_student_to_beat():
    data = data_for("paired")
    session = Session(data, "paired", "nir", TrainingSettings(), CPU, Feedback())
    students = session.validator.gains(bundled_network("nir", 3))
    assert session.validator.gains() == pytest.approx(
        session.validator.gains(starting_network("nir", 3)), abs=1e-3
    )
    assert session.bundled_gain == students.mean() != session.validator.gain()
    # Where training did not help, the student is exported, and the report shows that.
    shown = [example.gain for example in _examples(session, share=0)]
    validator = session.validator
    estimates = validator.estimates(bundled_network("nir", 3))
    assert max(shown) == max(pair.gains(each)[0] for pair, each in zip(validator.pairs, estimates))


@pytest.mark.parametrize("seed", range(4))
def test_units_change_nothing_though_rounded_values_tie(seed):
    random = np.random.default_rng(seed)
    counts = np.rint(ground(60, seed=seed, spread=random.uniform(1, 8)) - 300)
    gain, offset = 10 ** random.uniform(-6, 6), random.uniform(-300, 300)
    upscale = bundled("nir", 3)
    other = upscale((gain * (counts + offset)).astype(np.float32))
    np.testing.assert_allclose(other / gain - offset, upscale(counts), atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_in_other_units_moves_no_pixel_by_a_thousandth_of_the_spread(seed):
    reflectance, upscale = ground(60, seed=seed, level=0.3, spread=0.02), bundled("nir", 3)
    counts = upscale((reflectance + 0.2) / 2.75e-5)
    np.testing.assert_allclose(counts * 2.75e-5 - 0.2, upscale(reflectance), atol=2e-5, rtol=0)


def test_a_few_steps_move_a_student_towards_its_teacher():
    torch.manual_seed(0)
    land = TrainingData(2, fine=[TrainingPiece((Block.of((ground(200) - 300) / 5),), 1)])
    data = dict.fromkeys(("reflective", "thermal", "ecostress"), land)
    teacher, student = starting_network("general", 2), Distilled(2)
    examples = examples_of([Lesson("reflective", 20, sensor=REFLECTIVE)], data, teacher, 2)
    coarse = degrade(ground(140, seed=1), 2)

    def distance():
        return rms((apply(student, coarse) - apply(teacher, coarse))[INNER])

    before, stage = distance(), distilling.Stage(steps=60, rate=0.01, small_features_from=0.8)
    distilling.train(student, examples, finishing.SmallFeatures(data, 2), stage)
    assert distance() < 0.7 * before
