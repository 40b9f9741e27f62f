"""Test links that can be read off a reverse or duplicate relation."""

import warnings

import numpy as np
import pandas as pd

from ..exceptions import LeakageWarning
from ..graph import IdColumn, Mask, Rows, pair_keys

# One relation gives another away if this share of its links have a match there.
_MATCHED_SHARE, _MIN_MATCHES = 0.7, 10
_MAX_ROWS, _MAX_PER_PAIR = 200_000, 32


def warn_of_leaking_relations(
    source: Rows, relation: IdColumn, target: Rows, train: Mask, test: Mask
) -> None:
    """Name the two relations that give away the most `test` links, if any do."""
    pair = pair_keys(source, target, symmetric=True)
    links = pd.DataFrame(
        {"pair": pair, "kind": relation.codes, "up": source < target, "is_test": test}
    )
    # A large graph is judged by a sample of its pairs.
    is_drawn = pair % 1_000_003 % (1 + len(pair) // _MAX_ROWS) == 0
    links = links[is_drawn & (train | test) & (source != target)]
    links = links.drop_duplicates(["pair", "kind", "up"])
    links = links[links.groupby("pair").cumcount() < _MAX_PER_PAIR]
    matches = links.merge(links, on="pair", suffixes=("", "_other"))
    matches["is_reverse"] = matches["up"] != matches["up_other"]
    matches["leaks"] = ~matches["is_test"] & matches["is_test_other"]
    matches = matches[
        matches["is_reverse"] | (matches["kind"] != matches["kind_other"])
    ]
    found = matches.groupby(["kind", "kind_other", "is_reverse"])["leaks"].agg(
        ["size", "sum"]
    )
    sizes = np.bincount(links["kind"])[found.index.get_level_values(0).astype(int)]
    leaks = found["sum"][
        found["size"] >= np.maximum(_MATCHED_SHARE * sizes, _MIN_MATCHES)
    ]
    if leaks.any():
        (known, tested, is_reverse), names = leaks.idxmax(), relation.uniques.tolist()
        warnings.warn(
            f"Test links of {names[tested]!r} can be read off training links of "
            f"{names[known]!r}, its {'reverse' if is_reverse else 'duplicate'}. To "
            "keep all links between two nodes together, use a splitter of edges with "
            "graph_type=None.",
            LeakageWarning,
            stacklevel=3,
        )
