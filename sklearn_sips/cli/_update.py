"""``update``: add new links, and new nodes' features and kinds, to a stored model."""

from argparse import Namespace
from functools import partial
from typing import Any

import pandas as pd

from ..estimators import graph_of, merge_pending, threshold_of
from ..utils._files import digest
from ._features import read_features
from ._input import (
    ENDS,
    columns_used,
    liked,
    read_examples,
    read_for_model,
    split_labels,
)
from ._stored import changing, is_linked, sides_of
from ._tables import read_kinds
from ._terminal import tell


def _joined(old: Any, new: Any) -> Any:
    """The rows of both. For an id that both have, the `new` one counts."""
    return new if old is None else pd.concat([old[~old.index.isin(new.index)], new])


def run(options: Namespace) -> None:
    with changing(options.model) as model:
        graph = graph_of(model)
        taken_in, new = getattr(model, "digests_", []), digest(options.file)
        if new in taken_in and not options.force:
            raise ValueError(
                f"The model has taken in {options.file} before, and its weights would "
                "add up. To add it again, pass --force."
            )
        X, y = split_labels(
            read_examples(options, partial(read_for_model, model=model))
        )
        if graph.timed and "time" not in X:
            raise ValueError("The model has times, so --time must name their column.")
        if "time" in X and not graph.timed:
            raise ValueError("--time needs a model that was fitted with --time.")
        n_known = is_linked(model, X).sum()
        notes = [f"Adding {len(X):,} rows, of which {n_known:,} repeat known links."]
        if "rating" in X:
            notes.append(f"{(~liked(X, threshold_of(model))).sum():,} are dislikes.")
        tell(" ".join(notes + columns_used(X)))
        left, right = (
            ids.append(pd.Index(X[end])).unique()
            for ids, end in zip(sides_of(model), ENDS, strict=True)
        )
        features = read_features(options, (left, right), graph.bipartite, model)
        for name, table in features.items():
            model.set_params(**{name: _joined(getattr(model, name), table)})
        if options.kinds:
            old = None if model.node_kinds is None else pd.Series(model.node_kinds)
            kinds = read_kinds(options, (left, right))
            model.set_params(node_kinds=_joined(old, kinds))
        model.partial_fit(X, y).digests_ = [*taken_in, new]
        merge_pending(model)  # Or each later command would do that anew.
