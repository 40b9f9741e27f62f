"""All that the classifier is told about a pair, from all groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from ...graph import EdgeList, Graph, LinkTable
from ...neighborhood import Columns
from ...serving import NO_NEW_DATA, NewData, VectorModel
from ._activity import Activity
from ._content import Content
from ._embedding import Embedded
from ._group import FeatureGroup, Inputs
from ._non_links import KnownNonLinks
from ._order import Order
from ._structure import Structure

#: In the order of their columns.
GROUPS: tuple[type[FeatureGroup], ...] = (
    Structure,
    Activity,
    Order,
    KnownNonLinks,
    Embedded,
    Content,
)
# Of objects, since a list of pandas' own strings takes long to make and to read.
_column_index = lru_cache(64)(lambda names: pd.Index(names, dtype=object))


def _as_table(columns: Columns, names: Sequence[str], n_pairs: int) -> pd.DataFrame:
    """In single precision, so that the order of a sum cannot tip a tree."""
    values = np.empty((len(names), n_pairs), np.float32)
    with np.errstate(over="ignore"):
        for row, name in zip(values, names, strict=True):
            row[:] = columns[name]
    values.clip(-1e38, 1e38, out=values)
    return pd.DataFrame(
        values.T, columns=_column_index(tuple(names)).view(), copy=False
    )


@dataclass(frozen=True, eq=False)
class PairFeatures:
    """The `groups` of features on one graph's `inputs`. `names` are their columns."""

    inputs: Inputs
    groups: tuple[FeatureGroup, ...]
    names: tuple[str, ...] | None = None

    def __sizeof__(self) -> int:
        # This tells joblib's Dask backend that the object is worth sending only once.
        return 20 * len(self.inputs.graph.links) + 1000 * sum(self.inputs.graph.shape)

    @cached_property
    def bound(self) -> list[FeatureGroup]:
        return [replace(group, inputs=self.inputs) for group in self.groups]

    def on(self, graph: Graph, embedding: VectorModel | None) -> "PairFeatures":
        """The same features of other links among the same nodes."""
        return replace(
            self, inputs=replace(self.inputs, graph=graph, embedding=embedding)
        )

    def check_takes(self, new: NewData) -> None:
        """An exact feature set cannot take new links."""
        if self.inputs.spec.exact and new.links is not None:
            raise ValueError(
                "An earlier release stored this LinkPredictor. Refit it to use links=."
            )

    def __call__(
        self,
        pairs: EdgeList,
        new: NewData = NO_NEW_DATA,
        names: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """The columns with these `names`; by default, its own."""
        self.check_takes(new)
        names = names or self.names
        if not len(pairs):  # The columns of any pair, and no row.
            return self(self._any_pair, names=names)[:0]
        columns = self._columns(pairs, new, names)
        return _as_table(columns, names or list(columns), len(pairs))

    def all_names(self) -> tuple[str, ...]:
        """The columns that its groups have."""
        graph = self.inputs.graph  # A graph of one link has them all, and sooner.
        one = graph.with_rows(graph.rows[np.flatnonzero(graph.rows.is_link)[:1]])
        few = self.on(one, self.inputs.embedding)
        return tuple(few._columns(self._any_pair, NO_NEW_DATA, ()))

    @property
    def _any_pair(self) -> EdgeList:
        return self.inputs.graph.named(LinkTable.of(*np.zeros((2, 1), int)))

    def _columns(
        self, pairs: EdgeList, new: NewData, wanted: Sequence[str] | None
    ) -> Columns:
        found = (group.columns(pairs, new, wanted) for group in self.bound)
        return {name: values for columns in found for name, values in columns.items()}
