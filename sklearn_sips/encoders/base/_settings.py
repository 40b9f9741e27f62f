"""What one fit runs with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch.nn import Module

    from ...nn import Similarity


@dataclass(frozen=True)
class Settings:
    """What one fit runs with. `hidden_layer_sizes` has an entry for each side.

    With a `decay`, the eigenvectors are those of the transitions between targets, and
    each event of a source counts that much of the next.
    """

    encoder: str
    n_components: int
    learning_rate: float = 0.0
    batch_size: int = 0
    max_iter: int = 0
    n_negative_samples: int = 0
    hidden_layer_sizes: tuple[tuple[int, ...], ...] = ((), ())
    activation: str = "relu"
    dropout: float = 0.0
    node_offsets: bool = False
    loss: str = "softmax"
    alpha: float = 0.0
    decay: float | None = None

    def architecture(self) -> dict[str, object]:
        """The settings that must stay the same for training to go on."""
        names = "encoder", "hidden_layer_sizes", "activation", "node_offsets"
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Hooks:
    """What a model adds to the base class, and the `parameters` that these read."""

    make_similarity: Callable[[str], "Similarity"]
    make_encoder: Callable[[int], "Module"] | None
    parameters: dict[str, object]
