"""What the subcommands that train share: the graph, a split, and a search."""

from argparse import Namespace
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV

from ..features import GraphParameters, graph_type_of
from ..graph import HEADER, check_pairs
from ..metrics import link_scorer
from ..model_selection import EdgeShuffleSplit, EdgeTimeSplit, LeaveLinksOut
from ._cluster import read_partitions
from ._features import read_features
from ._ids import Sides, named_sides
from ._input import (
    ENDS,
    dislike_below,
    how_it_was_read,
    read_examples,
    split_labels,
    summarize,
)
from ._rules import RuleReader, check_relations
from ._tables import read_kinds
from ._terminal import tell

_MIN_PAIRS = 20


@dataclass(frozen=True)
class Job:
    edges: pd.DataFrame
    y: np.ndarray | None
    graph_type: str
    n_pairs: int
    options: Namespace

    @classmethod
    def read(cls, options: Namespace) -> "Job":
        job = cls.of(options.file, read_examples(options), options)
        if options.graph_type == "auto" and job.graph_type == "undirected":
            tell("For users and items, or for one-way links, set --graph-type.")
        for column, what in (("time", "times"), ("relation", "types of link")):
            if column not in job.edges:
                tell(
                    f"Any {what} are used only if their column is named {column!r}, "
                    f"or --{column} names it."
                )
        return job

    @classmethod
    def on_workers(cls, options: Namespace) -> "Job":
        """One whose `edges` are a Dask DataFrame, and which therefore has no split."""
        edges, graph_type = read_partitions(options)
        return cls(edges, None, graph_type, 0, options)

    @classmethod
    def of(cls, name: object, edges: pd.DataFrame, options: Namespace) -> "Job":
        X, y = split_labels(edges)
        given = GraphParameters(
            graph_type=options.graph_type,
            target_features=vars(options).get("target_features"),
        )
        graph_type = graph_type_of(given, check_pairs(X[:1]))
        n_pairs = summarize(name, edges, graph_type, dislike_below(options))
        return cls(X, y, graph_type, n_pairs, options)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Those of every model."""
        kinds = vars(self.options).get("kinds") and read_kinds(self.options, self.sides)
        return {
            "graph_type": self.graph_type,
            "node_kinds": kinds,
            "dislike_below": dislike_below(self.options),
            "handle_unknown": "ignore",
        }

    @cached_property
    def sides(self) -> Sides:
        left, right = (pd.Index(np.asarray(self.edges[end].unique())) for end in ENDS)
        if self.graph_type != "bipartite":
            left = right = left.append(right).unique()
        header = self.edges.head(0).attrs.get(HEADER, {})
        return named_sides((left, right), (header.get(end, end) for end in ENDS))

    @cached_property
    def features(self) -> dict[str, Any]:
        """The parameters that hold the nodes' features, if there are any."""
        if not (self.options.features or self.options.target_features):
            return {}
        return read_features(self.options, self.sides, self.graph_type == "bipartite")

    @property
    def learning_parameters(self) -> dict[str, Any]:
        """Those of a model that is no baseline."""
        return self.parameters | self.features | {"random_state": self.options.seed}

    @property
    def reading(self) -> dict[str, Any]:
        return how_it_was_read(self.edges.head(0), self.options)

    @property
    def relations(self) -> np.ndarray | None:
        return self.edges["relation"].unique() if "relation" in self.edges else None

    def scorer(self, metrics: Any) -> Any:
        """One that ranks by the rules of ``--candidates`` and ``--exclude``."""
        rules = RuleReader(self.sides, 0, self.relations)
        return link_scorer(metrics, **rules.arguments(self.options))

    @property
    def splitter(self) -> Any:
        """By default, one that holds out a tenth: the latest, if there are times."""
        if self.n_pairs < _MIN_PAIRS:
            raise ValueError(
                f"Tuning and testing need {_MIN_PAIRS} links; "
                f"the file has {self.n_pairs}."
            )
        cutoff, latest = (vars(self.options).get(n) for n in ("cutoff", "latest"))
        if "time" not in self.edges:
            if cutoff is not None or latest:
                raise ValueError("--cutoff and --latest need --time COLUMN.")
            # A typed link must not be given away by its reverse.
            is_typed = "relation" in self.edges and self.graph_type != "bipartite"
            graph_type = None if is_typed else self.graph_type
            seed = self.options.seed
            return EdgeShuffleSplit(1, graph_type=graph_type, random_state=seed)
        if latest:
            return LeaveLinksOut(latest=True, graph_type=self.graph_type)
        if cutoff is not None:
            time = _as_time(cutoff, self.edges["time"])
            return EdgeTimeSplit(cutoff=time, graph_type=self.graph_type)
        return EdgeTimeSplit(1, test_size=0.1, graph_type=self.graph_type)

    @cached_property
    def split(self) -> tuple[Any, Any]:
        """The training rows, and the test rows of the relations of ``--predict``."""
        relations = check_relations(self.options.predict, self.relations)
        train, test = next(self.splitter.split(self.edges, self.y))
        if relations:
            test = test[self.edges["relation"].iloc[test].isin(relations)]
            if not len(test):
                raise ValueError("No held-out link has a relation of --predict.")
        return train, test

    @property
    def protocol(self) -> str:
        """The split, in words."""
        train, test = self.split
        which = "later ones" if "time" in self.edges else "other ones"
        if self.options.latest:
            which = "that are their sources' latest"
        elif self.options.cutoff is not None:
            which = f"from {self.options.cutoff} on"
        if self.options.predict:
            which += f", of {', '.join(self.options.predict)}"
        return f"Training on {len(train):,} rows; testing on {len(test):,} {which}."

    def search(self, model: BaseEstimator, grid: Any, **how: Any) -> GridSearchCV:
        """One that uses every core, unless ``--jobs`` says otherwise."""
        n_jobs = -1 if self.options.jobs is None else self.options.jobs
        return GridSearchCV(model, grid, n_jobs=n_jobs, error_score="raise", **how)


def _as_time(text: str, times: pd.Series) -> Any:
    """``--cutoff``, as the same kind of value as the `times`."""
    are_dates = times.dtype.kind == "M"
    try:  # ISO dates only, since 01/02 is ambiguous.
        return datetime.fromisoformat(text) if are_dates else float(text)
    except ValueError:
        form = "a date such as 2024-03-31" if are_dates else "a number"
        raise ValueError(
            f"--cutoff must be {form}, as the times are like {times.iloc[0]}."
        ) from None
