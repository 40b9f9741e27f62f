"""Relations whose links can be read off those of a reverse or duplicate relation."""

import numpy as np
import pandas as pd

from ..utils._typing import Rows
from ._ids import IdColumn
from ._pairs import adjacency_matrix, pair_keys

# One relation gives another away if this share of its links have a match there.
_MATCHED_SHARE, _MIN_MATCHES = 0.7, 10
_MAX_ROWS, _MAX_PER_PAIR = 200_000, 32


def twin_groups(
    source: Rows, relation: IdColumn, target: Rows, *, duplicates: bool
) -> Rows:
    """For each relation, a number that it shares with its twins; -1 if it has none.

    A symmetric relation is its own twin.
    """
    from scipy.sparse.csgraph import connected_components

    pair, n = pair_keys(source, target, symmetric=True), len(relation.uniques)
    links = pd.DataFrame({"pair": pair, "kind": relation.codes, "up": source < target})
    # A large graph is judged by a sample of its pairs.
    is_drawn = pair % 1_000_003 % (1 + len(pair) // _MAX_ROWS) == 0
    links = links[is_drawn & (source != target)].drop_duplicates()
    links = links[links.groupby("pair").cumcount() < _MAX_PER_PAIR]
    matches = links.merge(links, on="pair", suffixes=("", "_other"))
    matches["is_reverse"] = matches["up"] != matches["up_other"]
    is_duplicate = (matches["kind"] != matches["kind_other"]) & duplicates
    matches = matches[matches["is_reverse"] | is_duplicate]
    found = matches.groupby(["kind", "kind_other", "is_reverse"]).size().reset_index()
    kind, other, _, count = found.to_numpy(int).T
    sizes = np.bincount(links["kind"], minlength=n)
    at = count >= np.maximum(_MATCHED_SHARE * sizes[kind], _MIN_MATCHES)
    twins = adjacency_matrix(kind[at], other[at], (n, n), symmetric=True)
    groups = connected_components(twins, directed=False)[1]
    return np.where(np.diff(twins.indptr) > 0, groups, -1)
