"""Each loss tells the fault that it is for from a sound result."""

import torch
from cln_superres.training.loss.banks import bank_loss
from cln_superres.training.loss.hot_spots import hot_spot_loss
from cln_superres.training.networks.export import bundled_network
from torch.nn import functional


def loss_with(loss, s, size):
    torch.manual_seed(0)
    with torch.no_grad():
        return loss(s, torch.randn(16, 1, size, size), 3).item()


def bundled():
    return bundled_network("general", 3)


def test_denoising_costs_more_than_keeping_spots():
    network = bundled()

    def denoising(image):
        return network((image + functional.avg_pool2d(image, 3, 1, 1)) / 2)

    assert loss_with(hot_spot_loss, denoising, 24) > 3 * loss_with(hot_spot_loss, network, 24)


def test_steps_along_a_bank_cost_more_than_a_straight_one():
    def stepped(image):
        return functional.interpolate(image, scale_factor=3)

    assert loss_with(bank_loss, stepped, 48) > 1.5 * loss_with(bank_loss, bundled(), 48)
