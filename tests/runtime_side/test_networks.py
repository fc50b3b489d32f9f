import numpy as np
import pytest
import torch
from cln_superres.cln_plugin.core.choices import NETWORKS, SCALES
from cln_superres.cln_plugin.core.feedback import Feedback
from cln_superres.cln_plugin.inference.upscaler import Upscaler
from cln_superres.cln_plugin.numerics.resampling import cubic
from cln_superres.training.networks import build_network
from cln_superres.training.networks.export import export, load_weights
from ground import ground


def random_network(name, scale):
    torch.manual_seed(0)
    network = build_network(name, scale)
    if name == "compact":
        torch.nn.init.normal_(network.tail.weight, std=0.1)
    return network


def apply(network, image):
    return network(torch.from_numpy(image)[None, None])[0, 0].detach().numpy()


def test_the_papers_network_has_the_papers_size():
    assert sum(p.numel() for p in build_network("paper_ca", 3).parameters()) // 1000 == 2416


@pytest.mark.parametrize("scale", SCALES)
def test_untrained_the_compact_network_is_cubic(scale):
    image = ground(20)
    inner = np.s_[2 * scale : -2 * scale, 2 * scale : -2 * scale]
    np.testing.assert_allclose(
        apply(build_network("compact", scale), image)[inner], cubic(image, scale)[inner], atol=2e-4
    )


def test_kelvin_survive_low_precision():
    network, image = random_network("compact", 3), ground(20, spread=0.05)
    with torch.autocast("cpu", torch.bfloat16):
        low = apply(network, image)
    assert np.abs(low - apply(network, image)).max() < 0.003


@pytest.mark.parametrize("name", NETWORKS)
def test_the_margin_covers_all_that_a_pixel_depends_on(name):
    network = random_network(name, 2).double()
    image = torch.rand(1, 1, 1, 2 * network.margin + 9, dtype=torch.float64, requires_grad=True)
    # With the scene's numbers given, only the convolutions reach out.
    scene = [torch.ones(network.scene_statistics, dtype=torch.float64)] * bool(
        network.scene_statistics
    )
    fine = network.in_any_units()(image, *scene)
    centre = network.margin + 4
    (fine[0] if scene else fine)[..., 2 * centre : 2 * centre + 2].sum().backward()
    reach = (image.grad.flatten().nonzero() - centre).abs().max()
    assert network.margin - 2 <= reach <= network.margin


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("name", NETWORKS)
def test_onnx_agrees_with_pytorch(tmp_path, name, scale):
    network, image = random_network(name, scale), ground(18, 25)
    (tmp_path / "model.onnx").write_bytes(export(network, "mine"))
    upscaler = Upscaler(tmp_path / "model.onnx", "cpu", 256, 1, Feedback())
    level, spread = image.mean(), image.std()
    expected = apply(network, (image - level) / spread) * spread + level
    np.testing.assert_allclose(
        upscaler._cpu._session.run(None, {"coarse": image[None, None]})[0][0, 0],
        expected,
        atol=1e-3,
    )
    assert (upscaler.card.scale, upscaler.card.network) == (scale, name)


def test_a_compact_model_file_gives_its_weights_back(tmp_path):
    network, fresh = random_network("compact", 2), build_network("compact", 2)
    (tmp_path / "model.onnx").write_bytes(export(network, "mine"))
    load_weights(fresh, tmp_path / "model.onnx")
    torch.testing.assert_close(fresh.state_dict(), network.state_dict(), atol=0, rtol=0)
