"""Whether a Dask DataFrame's links stay on the cluster, or are gathered."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from ..encoders import EmbeddingParameters
from ..graph import EdgeList, Schema, as_frame, check_training_input
from ..utils._typing import Threshold


def check_dask_input(
    given: EmbeddingParameters,
    X: pd.DataFrame,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    dislike_below: Threshold,
    *,
    goes_on: bool,
    needs_link: bool,
) -> Any:
    """The partitions of `X` or, with a warning, its checked edge list."""
    schema = Schema.of(X.columns)
    causes = {
        f"encoder={given.encoder!r} does not run on a cluster": given.encoder
        not in ("auto", "spectral"),
        "a fit on a cluster takes no y or sample_weight": y is not None
        or sample_weight is not None,
        "a fit on a cluster reads no times or relations": schema.time + schema.relation,
        "a fit on a cluster reads no ratings": schema.rating,
        "a fitted model is updated in one process": goes_on,
        "no distributed.Client is active": not _has_client(),
    }
    if cause := next(filter(causes.get, causes), None):
        X = as_frame(X, cause)
        return check_training_input(
            X, y, sample_weight, dislike_below, needs_link=needs_link
        )
    from ..cluster import Partitions

    return Partitions(X)


def on_client(edges: Any) -> AbstractContextManager[Any]:
    """Partitions live on the cluster, whichever scheduler Dask is set to use."""
    if isinstance(edges, EdgeList):
        return nullcontext()
    return sys.modules["dask"].config.set(scheduler="dask.distributed")


def _has_client() -> bool:
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].default_client() is not None
    return False
