"""What the subcommands that use a stored model share."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..estimators import LinkEstimator, graph_of, model_of
from ..graph import LinkTable, show_ids
from ..persistence import load, save
from ..utils._files import locked
from ..utils._typing import Mask
from ._features import read_features
from ._ids import Sides, named_sides
from ._input import ENDS, read_for_model, reading_options
from ._output import check_output, check_path
from ._rules import RuleReader, check_relations
from ._tables import read_nodes
from ._terminal import shows_progress, tell

UNKNOWN = "unknown id"


def open_model(path: Path) -> tuple[BaseEstimator, BaseEstimator]:
    """What the file holds, which may be a search, and the estimator in that."""
    model = getattr(whole := load(path), "best_estimator_", whole)
    if not isinstance(model, LinkEstimator):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a link model.")
    graph_of(model)  # It must be fitted.
    return whole, model


def embedding_of(model: BaseEstimator) -> BaseEstimator | None:
    """The model itself, a LinkPredictor's embedding estimator, or None."""
    return model if hasattr(model, "embed") else getattr(model, "embedding_", None)


def sides_of(model: BaseEstimator) -> Sides:
    graph = graph_of(model)
    header = graph.header or graph.columns or ENDS
    return named_sides((model.nodes_, model.target_nodes_), header)


def describe_size(model: BaseEstimator) -> str:
    graph = graph_of(model)
    nodes = "{:,} sources and {:,} targets" if graph.bipartite else "{:,} nodes"
    n_links = len(graph.triples)
    return f"{n_links:,} links among {nodes.format(*graph.shape)}"


@contextmanager
def changing(path: Path) -> Iterator[BaseEstimator]:
    """Give the model. If all goes well, the changed one takes its place in the file."""
    check_path(path, True)
    path.stat()  # A mistyped name should leave no lock behind.
    with locked(path):
        whole, model = open_model(path)
        usual = {name: getattr(model, name) for name in ("handle_unknown", "verbose")}
        before = describe_size(model)
        yield model.set_params(handle_unknown="warn", verbose=int(shows_progress()))
        if hasattr(model, "evaluation_"):
            model.evaluation_ = model.evaluation_ | {"is_outdated": True}
        model.set_params(**usual)
        save(whole, path)
    tell(f"{path} had {before}, and now has {describe_size(model)}.")


@dataclass(frozen=True)
class Stored:
    """A model, and as its methods' arguments, any `new` links and features."""

    model: BaseEstimator
    new: dict[str, Any]
    options: Namespace

    @classmethod
    def open(cls, options: Namespace) -> "Stored":
        check_output(options.output, options.force)
        model = open_model(options.model)[1]
        model.set_params(handle_unknown="ignore", verbose=int(shows_progress()))
        graph, reading = graph_of(model), reading_options(options)
        new = read_features(options, sides_of(model), graph.bipartite, model)
        is_target = graph.bipartite and getattr(options, "role", "") == "target"
        if is_target and list(new) == ["node_features"]:
            raise ValueError("--features with --role target needs --target-features.")
        if (path := options.links) is None:
            if "relation" in reading and "pairs" not in options:
                raise ValueError(
                    "--relation names a column of --links. To ask for a relation, "
                    "recommend and top have --predict."
                )
            if reading.keys() - {"encoding"} and "pairs" not in options:
                tell("warning: without --links, the flags for reading it do nothing.")
            return cls(model, new, options)
        links = read_for_model(path, model, **reading)
        if "label" in links:  # A request takes no known non-links.
            links = links[links.pop("label") == 1]
        if graph.timed and "time" not in links:
            tell(
                f"warning: the rows of {path} are taken as the latest events, in their "
                "order. If it has times, name their column with --time."
            )
        elif "time" in links and not graph.timed:
            tell("warning: --time does nothing, as the model was fitted without times.")
        return cls(model, new | {"links": links}, options)

    @cached_property
    def sides(self) -> Sides:
        """The ids of the model, and those that the new links and features bring."""
        bipartite = self.model.graph_type_ == "bipartite"
        own, links = sides_of(self.model), self.new.get("links")
        added: list[list[pd.Index]] = [[], []]
        for side, name in enumerate(("node_features", "target_features")):
            if links is not None:
                # Without types, a new node can be placed only by a link to an old one.
                is_placed = links[ENDS[1 - side]].isin(own[1 - side])
                ids = links[ENDS[side]][is_placed | ("relation" in links)]
                added[side * bipartite].append(pd.Index(ids))
            if name in self.new:
                added[side].append(self.new[name].index)
        every = (own[s].append(added[s * bipartite]).unique() for s in (0, 1))
        return named_sides(every, (ids.name for ids in own))

    @property
    def role(self) -> int:
        return ENDS.index(getattr(self.options, "role", "source"))

    def nodes(self) -> tuple[pd.Index, pd.Index]:
        """The known and the unknown ones of ``--nodes``."""
        every = self.sides[self.role]
        if self.options.nodes is None:
            return every, every[:0]
        ids = read_nodes(self.options, self.sides, self.role)[0]
        report_unknown(unknown := ids[~ids.isin(every)])
        return ids[ids.isin(every)], unknown

    @property
    def relations(self) -> list[Any] | None:
        return check_relations(self.options.predict, self.model.relations_)

    @cached_property
    def rules(self) -> dict[str, Any]:
        if "exclude" not in self.options:
            return {}
        return RuleReader(self.sides, self.role, self.model.relations_).arguments(
            self.options
        )

    def arguments(self) -> dict[str, Any]:
        """Those that ``recommend`` and ``top_links`` share."""
        is_calibrated = model_of(self.model).calibrators[self.role] is not None
        if not is_calibrated and not hasattr(self.model, "strategy"):
            tell("This model cannot give a probability; it had too few links.")
        found = {"relation": self.relations, "probability": is_calibrated}
        return found | self.rules | self.new


def is_linked(model: BaseEstimator, table: pd.DataFrame) -> Mask:
    graph, relation = graph_of(model), None
    if graph.typed:
        if "relation" not in table:
            raise ValueError(
                "The model's links are typed, so these need a relation too."
            )
        relation = pd.Index(model.relations_).get_indexer(table["relation"])
    left, right = (
        ids.get_indexer(table[end])
        for ids, end in zip(sides_of(model), ENDS, strict=True)
    )
    return graph.has(LinkTable.of(left, right, relation), links_only=True)


def report_unknown(ids: Any) -> None:
    if len(ids):
        tell(f"warning: the model does not know {show_ids(np.asarray(ids))}.")


def with_unknown(table: pd.DataFrame, column: str, ids: pd.Index) -> pd.DataFrame:
    """Add a marked row for each of `ids`."""
    if not len(ids):
        return table
    marked = pd.DataFrame({column: ids, "note": UNKNOWN})
    # Nullable, or the empty cells would turn integer ids into floats.
    integers = table.select_dtypes("integer").convert_dtypes()
    return pd.concat([table.assign(**integers, note=""), marked], ignore_index=True)
