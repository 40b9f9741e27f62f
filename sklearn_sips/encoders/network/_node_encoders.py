"""The one interface behind which a network turns nodes into vectors."""

import torch
from scipy import sparse
from torch import Tensor, nn

from ...features import Matrix
from ...nn import LookupEncoder, SparseRows
from ._batches import row_entries


class DeviceFeatures:
    """A feature matrix on a device, which hands out rows."""

    def __init__(self, matrix: Matrix, device: torch.device | str = "cpu") -> None:
        self.n_columns = matrix.shape[1]
        self.values: Tensor | SparseRows
        if isinstance(matrix, sparse.csr_array):
            self.values = SparseRows(
                torch.as_tensor(matrix.indptr, device=device).long(),
                torch.as_tensor(matrix.indices, device=device).long(),
                torch.as_tensor(matrix.data, device=device),
            )
        else:
            self.values = torch.as_tensor(matrix, device=device)

    def take(self, rows: Tensor, *, dense: bool) -> Tensor | SparseRows:
        if isinstance(self.values, Tensor):
            return self.values.index_select(0, rows)
        indptr, entries = row_entries(self.values.indptr, rows)
        indices = self.values.indices.index_select(0, entries)
        data = self.values.data.index_select(0, entries)
        if dense:
            owner = torch.repeat_interleave(indptr.diff())
            return data.new_zeros(len(rows), self.n_columns).index_put_(
                (owner, indices), data
            )
        return SparseRows(indptr, indices, data)


Features = tuple[DeviceFeatures | None, ...]


class NodeEncoder(nn.Module):
    """A user's network on dense feature rows, plus optional offsets.

    A subclass says what input it takes, which of its parameters have a row for each
    node, and how fast they learn. Nothing else looks inside an encoder.
    """

    #: Whether it draws from torch's global generator, as torch's own layers do.
    draws_globally = True

    def __init__(
        self, network: nn.Module, offsets: LookupEncoder | None = None
    ) -> None:
        super().__init__()
        self.network = network
        self.offsets = offsets

    def forward(self, rows: Tensor, features: DeviceFeatures | None) -> Tensor:
        """The network's output, without the offsets."""
        assert features is not None
        return self.network(features.take(rows, dense=True))

    def node_tables(self) -> list[Tensor]:
        """The parameters that have one row per node."""
        return [] if self.offsets is None else [self.offsets.table]

    def relative_rates(self, table: float, layer: float) -> dict[Tensor, float]:
        """Each parameter's learning rate, given those of a table and of a layer."""
        return layer_rates(self, layer) | dict.fromkeys(self.node_tables(), table)

    def draw_from(self, generator: torch.Generator | None) -> None:
        """Use `generator` for dropout."""
        for part in self.network.modules():
            if hasattr(part, "generator"):
                part.generator = generator  # type: ignore[assignment]


class RowEncoder(NodeEncoder):
    """A table, or a network on the one-hot codes of the nodes' rows."""

    draws_globally = False

    def forward(self, rows: Tensor, features: DeviceFeatures | None) -> Tensor:
        return self.network(rows)

    def node_tables(self) -> list[Tensor]:
        return [next(self.network.parameters())]


class FeatureEncoder(NodeEncoder):
    """A network on feature rows, which may stay sparse."""

    draws_globally = False

    def forward(self, rows: Tensor, features: DeviceFeatures | None) -> Tensor:
        assert features is not None
        return self.network(features.take(rows, dense=False))

    def relative_rates(self, table: float, layer: float) -> dict[Tensor, float]:
        # Feature rows have about unit length, however many columns they have.
        first_layer: Tensor = next(self.network.parameters())
        return super().relative_rates(table, layer) | {first_layer: layer}


def layer_rates(module: nn.Module, rate: float) -> dict[Tensor, float]:
    """`rate` for each parameter; less for a wide layer, whose many steps add up."""
    return {
        p: rate * min(1.0, 8 / len(p)) if p.ndim == 2 else rate
        for p in module.parameters()
    }
