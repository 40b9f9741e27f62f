"""What one fit runs with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph import Graph
from ..persistence import record

#: An offset's extra penalty, relative to alpha. With useless features the total is then
#: that of a plain table; more would make them hurt, and less would let offsets overfit.
OFFSET_PENALTY = 2.5
#: Past this log-rate the Poisson loss grows linearly, so that it cannot overflow.
MAX_LOG_RATE = 20.0
# The Poisson loss takes weights for counts within these bounds. Beyond them, a few
# links would rule it, or e^h could not get there.
LEAST_COUNT, MOST_COUNT = 0.01, 1000.0


def are_counts(weight: NDArray[np.float64]) -> bool:
    return bool(weight.max() <= MOST_COUNT and np.median(weight) >= LEAST_COUNT)


@record("Settings")
@dataclass(frozen=True)
class Settings:
    """What one fit runs with. `hidden_layer_sizes` has an entry for each side.

    With a `decay`, the eigenvectors are those of the transitions between targets, and
    each event of a source counts that much of the next.
    """

    n_components: int
    hidden_layer_sizes: tuple[tuple[int, ...], ...]
    activation: str
    dropout: float
    node_offsets: bool
    loss: str
    alpha: float
    learning_rate: float
    batch_size: int
    max_iter: int
    n_negative_samples: int
    encoder: str
    decay: float | None = None

    @classmethod
    def spectral(cls, n_components: int, graph: Graph) -> "Settings":
        """The spectral encoder's defaults. A large graph gains from longer training,
        which is a small part of its fit."""
        is_large = len(graph.links) > 10**6 or max(graph.shape) > 10**5
        return cls(
            n_components=n_components,
            hidden_layer_sizes=((16,), (16,)),
            activation="relu",
            dropout=0.0,
            node_offsets=False,
            loss="softmax",
            alpha=0.0,
            learning_rate=0.04 if is_large else 0.05,
            batch_size=512 if is_large else 256,
            max_iter=9 if is_large else 4,
            n_negative_samples=512 if is_large else 256,
            encoder="spectral",
        )

    def architecture(self) -> dict[str, Any]:
        """The settings that must stay the same for training to go on."""
        names = "encoder", "hidden_layer_sizes", "activation", "node_offsets"
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Hooks:
    """What a model adds to the base class, and the `parameters` that these read."""

    make_similarity: Callable[[str], Any]
    make_encoder: Callable[[int], Any] | None
    parameters: dict[str, Any]
