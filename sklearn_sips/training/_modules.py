"""Between torch modules and the arrays that a fitted model keeps."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import deepcopy

import numpy as np
import torch

from ..nn import Similarity
from ..utils._torch import torch_defaults
from ._devices import seeded_global_generator


@torch_defaults()
def build_similarity(
    make: Callable[[str], Similarity], loss: str, seed: int = 0
) -> Similarity:
    is_ours = make.__module__.startswith("sklearn_sips.")
    with nullcontext() if is_ours else seeded_global_generator(seed):
        similarity = deepcopy(make(loss))
    if not isinstance(similarity, Similarity):
        raise TypeError(
            f"make_similarity must return a Similarity; got {similarity!r}."
        )
    return similarity


def weights_of(module: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy() for name, value in module.state_dict().items()}


@torch_defaults()
def load_weights(
    module: torch.nn.Module, weights: Mapping[str, np.ndarray], prefix: str = ""
) -> None:
    own = {k[len(prefix) :]: v for k, v in weights.items() if k.startswith(prefix)}
    module.load_state_dict({name: torch.tensor(value) for name, value in own.items()})
