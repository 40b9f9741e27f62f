"""What the subcommands that use a stored model share."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._saving import load
from ..base import LinkEstimator
from ..datasets import read_table
from ..graph import show_ids
from ..serving import model_of
from ._input import ENDS, for_model, like, read_links
from ._output import check_output
from ._terminal import tell

UNKNOWN = "unknown id"


@dataclass(frozen=True)
class Stored:
    """A model, and any links that came after it was fitted."""

    model: Any
    links: pd.DataFrame | None

    @classmethod
    def open(cls, options: Namespace) -> "Stored":
        check_output(options.output, options.force)
        model = load(options.model)
        model = getattr(model, "best_estimator_", model)
        if not isinstance(model, LinkEstimator):
            raise ValueError(
                f"{options.model} holds a {type(model).__name__}, not a link model."
            )
        model.set_params(handle_unknown="ignore", verbose=1)
        path = getattr(options, "links", None)
        return cls(model, for_model(read_links(path, options), model) if path else None)

    def ids(self, role: str) -> pd.Index:
        """All that the model or the links have in `role`."""
        own = self.model.nodes_ if role == "source" else self.model.target_nodes_
        if self.links is None:
            return pd.Index(own)
        # A new node can be placed only by a link to an old one.
        ends = [role] if self.model.graph_type_ == "bipartite" else ENDS
        sides = dict(
            zip(ENDS, (self.model.target_nodes_, self.model.nodes_), strict=True)
        )
        placed = [
            self.links[end][self.links[ENDS[end == "source"]].isin(sides[end])]
            for end in ends
        ]
        return pd.Index(own).append(list(map(pd.Index, placed))).unique()

    def nodes(self, options: Namespace) -> tuple[pd.Index, pd.Index]:
        """The known and the unknown ones of ``--nodes``."""
        every, given = self.ids(options.role), options.nodes
        if given is None:
            return every, every[:0]
        if len(given) == 1 and Path(given[0]).is_file():
            tell(f"Reading the ids from the file {given[0]}.")
            given = read_table(given[0], header=False).iloc[:, 0]
            given = given[given != ""]
        ids = pd.Index(like(given, every)).unique()
        if not ids.isin(every).any():
            raise ValueError(
                f"The model knows none of {show_ids(ids)}. --nodes takes ids with "
                f"spaces between them, such as {show_ids(every[:2])}, or a file."
            )
        report_unknown(unknown := ids[~ids.isin(every)])
        return ids[ids.isin(every)], unknown

    def has_chances(self, role: str) -> bool:
        found = model_of(self.model).chances_for(ENDS.index(role)) is not None
        if not found:
            tell("This model cannot give a probability; it had too few links.")
        return found

    def with_reasons(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the nodes that connect each pair, as the column ``via``."""
        if not len(table):
            return table.assign(via="")
        reasons = self.model.explain(table[ENDS].drop_duplicates(), links=self.links)
        via: dict[Any, list[str]] = {}
        for source, target, node, _ in reasons.itertuples(index=False):
            via.setdefault((source, target), []).append(str(node))
        return table.assign(
            via=[
                "; ".join(via.get(pair, ()))
                for pair in table[ENDS].itertuples(index=False, name=None)
            ]
        )


def report_unknown(ids: Any) -> None:
    if len(ids):
        tell(f"warning: the model does not know {show_ids(np.asarray(ids))}.")


def with_unknown(table: pd.DataFrame, column: str, ids: pd.Index) -> pd.DataFrame:
    """Add a marked row for each of `ids`."""
    if not len(ids):
        return table
    marked = pd.DataFrame({column: ids, "note": UNKNOWN})
    # As objects, or the empty cells would turn integer ids into floats.
    whole = {name: object for name in table if table[name].dtype.kind in "iu"}
    return pd.concat([table.astype(whole).assign(note=""), marked], ignore_index=True)
