"""What the links around two nodes say: degrees, paths, walks and votes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from ...graph import EdgeList
from ...neighborhood import Columns, End, RowTable, candidate_lists, structure
from ...serving import NewData, Request
from ._changed import by_pair, split_changed
from ._group import FeatureGroup
from ._lists import offered_positions


@dataclass(frozen=True, eq=False)
class Structure(FeatureGroup):
    def columns(
        self, pairs: EdgeList, new: NewData, wanted: Collection[str] | None
    ) -> Columns:
        whole, weighted = self.inputs.whole, self.inputs.weighted
        sides = [
            by_pair(split_changed(whole, role, end.uniques, new), end.codes)
            for role, end in enumerate((pairs.source, pairs.target))
        ]
        columns: Columns = {}
        for (left, i), (right, j) in product(*sides):
            if (at := (i >= 0) & (j >= 0)).all():
                return structure(End(left, i), End(right, j), weighted)
            if at.any():
                part = structure(End(left, i[at]), End(right, j[at]), weighted)
                for name, values in part.items():
                    columns.setdefault(name, np.empty(len(pairs)))[at] = values
        return columns

    def candidates(
        self, request: Request, excluded: sparse.csr_array, size: int
    ) -> Iterator[RowTable]:
        whole, role = self.inputs.whole, request.role
        # Of these, `size` are left when the node's own links are gone.
        position, k = offered_positions(whole, request), size + np.diff(excluded.indptr)
        for queries, nodes, at in split_changed(
            whole, role, request.nodes, request.new
        ):
            for found in candidate_lists(nodes, at, role, position, k[queries]):
                start, stop = np.zeros((2, len(k)), np.uint64)
                start[queries], stop[queries] = found.start, found.stop
                yield RowTable(start, stop, found.columns, found.values)
