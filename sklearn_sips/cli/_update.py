"""``update``: add new links, and new nodes' features and kinds, to a stored model."""

from argparse import Namespace
from functools import partial
from typing import Any

import pandas as pd

from ._features import read_features
from ._input import ENDS, columns_used, read_examples, read_for_model, split_labels
from ._stored import changing, is_timed, sides_of
from ._tables import read_kinds
from ._terminal import tell


def _joined(old: Any, new: Any) -> Any:
    """The rows of both. For an id that both have, the `new` one counts."""
    return new if old is None else pd.concat([old[~old.index.isin(new.index)], new])


def run(options: Namespace) -> None:
    with changing(options.model) as model:
        if is_timed(model) and "time" not in options:
            raise ValueError("The model has times, so --time must name their column.")
        if "time" in options and not is_timed(model):
            raise ValueError("--time needs a model that was fitted with --time.")
        X, y = split_labels(
            read_examples(options, partial(read_for_model, model=model))
        )
        tell(" ".join([f"Adding {len(X):,} rows.", *columns_used(X)]))
        left, right = (
            ids.append(pd.Index(X[end])).unique()
            for ids, end in zip(sides_of(model), ENDS, strict=True)
        )
        bipartite = model.graph_type_ == "bipartite"
        for name, table in read_features(
            options, (left, right), bipartite, model
        ).items():
            model.set_params(**{name: _joined(getattr(model, name), table)})
        if options.kinds:
            old = None if model.node_kinds is None else pd.Series(model.node_kinds)
            kinds = read_kinds(options, (left, right))
            model.set_params(node_kinds=_joined(old, kinds))
        model.partial_fit(X, y)
