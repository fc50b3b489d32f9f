"""The networks: S, which super-resolves, and D, which degrades."""

from .base import Network
from .compact import Compact
from .paper import PaperNetwork

__all__ = ["BUNDLED_NETWORK", "Network", "build_network"]

BUNDLED_NETWORK = "compact"


def build_network(name: str, scale: int) -> Network:
    return Compact(scale) if name == "compact" else PaperNetwork(name, scale)
