"""``evaluate --model`` and ``--lists``: how suggestions fared on later links."""

from argparse import Namespace

import numpy as np
import pandas as pd

from ..estimators import threshold_of
from ..graph import check_pairs
from ..metrics import suggestion_report
from ..utils._typing import Threshold
from ._ids import cast_ids
from ._input import (
    ENDS,
    dislike_below,
    liked,
    read_examples,
    read_for_model,
    reading_options,
)
from ._rules import RuleReader, check_relations
from ._stored import is_linked, open_model, sides_of
from ._tables import read_about
from ._terminal import tell


def _links(
    edges: pd.DataFrame,
    options: Namespace,
    relations: np.ndarray | None,
    threshold: Threshold,
) -> pd.DataFrame:
    edges = edges[liked(edges, threshold)]
    if wanted := check_relations(options.predict, relations):
        edges = edges[edges["relation"].isin(wanted)]
    return edges[edges.columns.intersection([*ENDS, "relation"])]


def _by_source(links: pd.DataFrame, graph_type: str) -> tuple[pd.DataFrame, str]:
    """An undirected link is one of each of its ends."""
    if graph_type != "undirected":
        return links, graph_type
    turned = links.assign(source=links["target"], target=links["source"])
    return pd.concat([links, turned]), "directed"


def of_model(options: Namespace) -> pd.Series:
    """Of the lists that it would serve now, for the sources that it knows."""
    model = open_model(options.model)[1].set_params(handle_unknown="ignore")
    later = read_for_model(options.file, model, **reading_options(options))
    later = _links(later, options, model.relations_, threshold_of(model))
    is_old = is_linked(model, later)
    later, graph_type = _by_source(later[~is_old], model.graph_type_)
    if (later := later[later["source"].isin(model.nodes_)]).empty:
        raise ValueError(
            f"{options.file} has no new link of a node that the model has."
        )
    tell(f"{is_old.sum():,} rows repeat known links, and are left out.")
    rules = RuleReader(sides_of(model), 0, model.relations_).arguments(options)
    parts = later.groupby("relation") if "relation" in later else [(None, later)]
    lists = [
        model.recommend(rows["source"].unique(), options.k, relation=relation, **rules)
        for relation, rows in parts
    ]
    return suggestion_report(pd.concat(lists), later, options.k, graph_type=graph_type)


def of_lists(options: Namespace) -> pd.Series:
    """Of a table that ``recommend`` wrote, for the sources that have a list in it."""
    later = read_examples(options)
    later = _links(
        later,
        options,
        later["relation"].unique() if "relation" in later else None,
        dislike_below(options),
    )
    graph_type = check_pairs(later).graph_type(options.graph_type)
    tell(f"{options.file} is read as {graph_type}; --graph-type sets another kind.")
    ids = pd.Index(pd.concat([later[end] for end in ENDS]).unique())
    lists = read_about(options.lists, options, alone=ids)
    if missing := {*ENDS, "rank"} - set(lists):
        raise ValueError(f"{options.lists} lacks the columns {sorted(missing)}.")
    lists = lists[lists["rank"] != ""]  # The rows that note an unknown id.
    by_list = pd.to_numeric(lists["rank"]).groupby(
        [lists[name] for name in lists.columns.intersection(["source", "relation"])]
    )
    if (by_list.nunique() != by_list.size()).any() or (by_list.min() > 1).any():
        raise ValueError(
            f"{options.lists} must have a list for each source, ranked from 1, as "
            "recommend writes without --role target."
        )
    for name in lists.columns.intersection(later.columns):
        known = (
            ids if name in ENDS and graph_type != "bipartite" else later[name].unique()
        )
        lists = lists.assign(**{name: cast_ids(lists[name], known)})
    later, graph_type = _by_source(later, graph_type)
    if (later := later[later["source"].isin(lists["source"])]).empty:
        raise ValueError(f"No source of {options.lists} has a link in {options.file}.")
    return suggestion_report(lists, later, options.k, graph_type=graph_type)
