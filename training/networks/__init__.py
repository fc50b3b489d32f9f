"""The networks: S, which super-resolves, and D, which degrades.

Each choice of NETWORKS in cln_plugin/core/choices.py is the module of that name here, which has
a function `build(scale)`.
"""

from importlib import import_module

from .base import Network

__all__ = ["STARTING_NETWORK", "Network", "build_network"]

# Each bundled single-band model is this network, or comes with the one that it was distilled from.
STARTING_NETWORK = "compact"


def build_network(name: str, scale: int) -> Network:
    network: Network = import_module(f".{name}", __name__).build(scale)
    return network
