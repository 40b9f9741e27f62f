"""What arrives after fitting."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..features import FeatureMaps, FeatureTables, Matrix
from ..graph import Graph, Sequences, take_rows
from ..utils._typing import Mask, Rows
from ._dislikes import Dislikes
from ._new_links import NewLinks


@dataclass(frozen=True)
class NewData:
    """The `features` of nodes that a model lacks, for each side, new `links`, and
    `dislikes`."""

    features: FeatureTables = (None, None)
    links: NewLinks | None = None
    dislikes: Dislikes | None = None

    def has_features(self, role: int, ids: np.ndarray) -> Mask:
        """Which of `ids` have features here."""
        table = self.features[role]
        return np.zeros(len(ids), bool) if table is None else table.index.find(ids) >= 0

    def changed(self, role: int, ids: np.ndarray) -> Rows:
        """Each id's place among the nodes that the links have changed, or -1."""
        return (
            np.full(len(ids), -1)
            if self.links is None
            else self.links.changed[role].find(ids)
        )

    def knows(self, role: int, ids: np.ndarray) -> Mask:
        """Which of `ids` have features or a dislike here, or a link to a known node."""
        found = self.has_features(role, ids) | (self.changed(role, ids) >= 0)
        return found | self.dislikes.has(role, ids) if self.dislikes else found

    def neighbors(
        self, graph: Graph, role: int, ids: np.ndarray, *, with_unknown: bool = False
    ) -> sparse.csr_array:
        """A row for each of `ids`, with the strengths of its old and new links.

        The columns are the graph's nodes and, if asked for, the links' unknown ones.
        """
        rows = take_rows(graph.neighbors[role], graph.nodes[role].find(ids))
        if self.links is None:
            return rows
        added = self.links.links_of(role, ids)
        rows.resize(added.shape)
        has_added = np.repeat(np.diff(added.indptr) > 0, np.diff(rows.indptr))
        rows.data = np.where(has_added, rows.data * self.links.decay, rows.data)
        rows = rows + added if rows.nnz else added
        if not with_unknown:
            rows.resize(len(ids), graph.shape[1 - role])
        return rows

    def latest(self, graph: Graph, ids: np.ndarray, n: int) -> Sequences:
        """The last `n` events of the sources `ids`, less those with unknown targets.

        New links are later than the graph's, whatever their times.
        """
        found = graph.sequences.take(graph.sources.find(ids))
        if self.links is not None:
            rows = self.links.added.sources.find(ids)
            found = self.links.sequences.take(rows).after(found)
        return found.where((found.n_later < n) & (found.partner < graph.shape[1]))

    def column_ids(self, graph: Graph, role: int, columns: Rows) -> np.ndarray:
        """The ids of such columns, which are nodes in `role`."""
        ids, inside = graph.nodes[role].ids, columns < graph.shape[role]
        if self.links is None or inside.all():
            return ids[columns]
        found = np.concatenate(
            [
                ids[columns[inside]],
                self.links.unknown_ids(role)[columns[~inside] - len(ids)],
            ]
        )
        return found[np.argsort(np.argsort(~inside, kind="stable"))]

    def later_rows(
        self, role: int, old: Graph, graph: Graph, maps: FeatureMaps
    ) -> Matrix | None:
        """The scaled features of the nodes that `graph` has beyond the `old` one."""
        ids = graph.nodes[role].ids[old.shape[role] :]
        return self.rows(role, ids, maps) if len(ids) else None

    def rows(self, role: int, ids: np.ndarray, maps: FeatureMaps) -> Matrix:
        """The scaled features of `ids`, which must be :meth:`has_features`."""
        table, feature_map = self.features[role], maps[role]
        assert table is not None
        assert feature_map is not None
        return feature_map(table, ids)


NO_NEW_DATA = NewData()
