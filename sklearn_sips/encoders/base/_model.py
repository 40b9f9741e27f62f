"""What every fitted embedding knows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy import sparse

from ...features import PreparedGraph
from ...graph import EdgeList, Graph
from ...serving import Request, VectorModel
from ...utils._torch import torch_defaults
from ...utils._typing import Floats, Rows
from ._layers import Weights
from ._settings import Hooks, Settings

if TYPE_CHECKING:
    from skorch import NeuralNet
    from torch import Tensor
    from torch.nn import Module


@dataclass(frozen=True, eq=False, kw_only=True)
class Embedding(VectorModel):
    """An encoder's vectors and `weights`. Each encoder has a subclass.

    `hook_parameters` are what the estimator's hooks read, and `history` has a row of
    numbers for each epoch.
    """

    settings: Settings
    hook_parameters: dict[str, object]
    weights: Weights = field(default_factory=dict)
    history: list[dict[str, float]]

    #: Whether it has :meth:`updated`. If not, new rows always take a fit.
    can_update: ClassVar[bool] = False

    def build_module(self) -> "Module":
        """An untrained torch module, whose parameters have the names of `weights`."""
        raise AttributeError(f"encoder={self.settings.encoder!r} has no net_.")

    def with_hooks(self, hooks: Hooks) -> Self:
        """A model that has just been opened, with what could not be stored."""
        return self

    def folds_in(self, graph: Graph, added: EdgeList) -> bool:
        """Whether :meth:`updated` will do for these rows, in place of training."""
        return False

    def with_used_features(self, data: PreparedGraph) -> PreparedGraph:
        """Without the features that this model has left out."""
        return data

    @property
    def reads_order(self) -> bool:
        return self.settings.decay is not None

    @property
    def column_weights(self) -> Floats:
        """What each column's product counts for in h; 0 for one that holds a shift."""
        if (form := self.inner_product) is None:
            return np.ones(self.vectors[0].shape[1])
        return np.pad(form.weights, (0, int(form.shifted)))

    @cached_property
    @torch_defaults()
    def module(self) -> "Module":
        from ...training import load_weights

        load_weights(module := self.build_module(), self.weights)
        return module.eval()

    @cached_property
    @torch_defaults()
    def net(self) -> "NeuralNet":
        from ...training import net_with_history

        return net_with_history(self.module, self.settings, self.history)

    @cached_property
    def _device_keys(self) -> dict[tuple[int, str], "Tensor"]:
        return {}

    def _top_products(
        self, queries: np.ndarray, request: Request, excluded: sparse.csr_array, k: int
    ) -> tuple[Rows, Rows]:
        device = request.device
        # MPS lacks the double precision that distances need.
        if device == "cpu" or (
            device.startswith("mps") and queries.dtype == np.float64
        ):
            return super()._top_products(queries, request, excluded, k)
        from ...training import to_device, top_on_device

        keys, place = self._keys(request), (1 - request.role, device)
        if keys is not self._all_keys.get(place[0]):
            return top_on_device(queries, keys, excluded, k, device)
        if place not in self._device_keys:
            self._device_keys[place] = to_device(keys, device)
        return top_on_device(queries, self._device_keys[place], excluded, k, device)
