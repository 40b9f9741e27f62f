"""What the subcommands that use a stored model share."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..base import LinkEstimator
from ..datasets import read_table
from ..graph import graph_of, show_ids
from ..persistence import load
from ..serving import model_of
from ._input import ENDS, cast_ids, read_for_model, reading_options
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
        reading = reading_options(options)
        if (path := getattr(options, "links", None)) is None:
            if reading and "pairs" not in options:
                tell("warning: without --links, the flags for reading it do nothing.")
            return cls(model, None)
        is_timed = graph_of(model).events is not None
        if is_timed and "time" not in reading:
            tell(
                f"warning: the model has times, but any in {path} are not used unless "
                "--time names their column."
            )
        elif "time" in reading and not is_timed:
            tell("warning: --time does nothing, as the model was fitted without times.")
        return cls(model, read_for_model(path, model, **reading))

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
        ids = pd.Index(cast_ids(given, every)).unique()
        if not ids.isin(every).any():
            raise ValueError(
                f"The model knows none of {show_ids(ids)}. --nodes takes ids with "
                f"spaces between them, such as {show_ids(every[:2])}, or a file."
            )
        report_unknown(unknown := ids[~ids.isin(every)])
        return ids[ids.isin(every)], unknown

    def is_calibrated(self, role: str) -> bool:
        found = model_of(self.model).calibrator_for(ENDS.index(role)) is not None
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
    # Nullable, or the empty cells would turn integer ids into floats.
    integers = table.select_dtypes("integer").convert_dtypes()
    return pd.concat([table.assign(**integers, note=""), marked], ignore_index=True)
