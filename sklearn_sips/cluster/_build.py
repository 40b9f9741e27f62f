"""From a Dask DataFrame to a graph on the workers: check, number, shuffle, merge."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from distributed import Future, default_client

from ..graph import (
    HEADER,
    NO_LINKS,
    Graph,
    IdColumn,
    NodeIndex,
    build_graph,
    check_edge_list,
    fingerprint,
    frame_columns,
    implied_type,
    median_weight,
)
from ..utils._memory import chunks
from ..utils._typing import Mask, Rows
from ._graph import BlockGraph
from ._links import BlockLinks, pairs_of, sample_weights
from ._tasks import map_blocks, partitions, results, shuffled, submit

# A block has about this many links, and its bounds come from so many sampled ones.
_LINKS_PER_BLOCK, _SAMPLED_PER_BLOCK = 2**23, 1000
# The sets of ids that one task merges.
_FAN_IN = 8

#: A partition's ids, as codes and distinct ids for each end, and its weights.
_Checked = tuple[tuple[Rows, np.ndarray], tuple[Rows, np.ndarray], Any]


@dataclass(frozen=True)
class Partitions:
    """An edge list that is a Dask DataFrame, with no times or relations."""

    frame: Any

    @cached_property
    def parts(self) -> list[Future]:
        return partitions(self.frame)

    @cached_property
    def header(self) -> tuple[str, ...]:
        """The names that its ends had in their file."""
        ends = frame_columns(pd.DataFrame(columns=self.frame.columns))[:2]
        names = submit(_names_in_file, self.parts[0]).result()
        return tuple(names.get(str(end.name), str(end.name)) for end in ends)

    def graph_type(self, given: str) -> str:
        """The `given` type of graph, with "auto" resolved."""
        if given != "auto":
            return given
        return implied_type(self.header, None) or "undirected"


@build_graph.register
def _build_on_workers(
    edges: Partitions, graph_type: str, other_ids: Any, previous: None
) -> Graph:
    *ends, weight, _, _, _ = frame_columns(pd.DataFrame(columns=edges.frame.columns))
    columns, bipartite = tuple(str(end.name) for end in ends), graph_type == "bipartite"
    header = edges.header
    parts = vars(edges).pop("parts")  # The raw rows must not outlive their use.
    parts = map_blocks(_checked, parts, range(len(parts)))
    starts = np.cumsum([0, *results(map_blocks(_count_rows, parts))])
    if not (n_rows := int(starts[-1])):
        raise ValueError("X has no rows.")

    sides = [(0,), (1,)] if bipartite else [(0, 1)]
    named = [_merged_ids(map_blocks(_ids_in, parts, shared=[s])) for s in sides]
    ids = [
        _merged_ids([own, *others])
        for own, others in zip(named, other_ids, strict=False)
    ]
    symmetric = graph_type == "undirected"
    indexes = [submit(NodeIndex, own) for own in ids]
    numbered = map_blocks(_numbered, parts, shared=[indexes[0], indexes[-1]])
    del parts, indexes
    nodes = [NodeIndex(own) for own in results(ids)]
    listed = results(
        [submit(_are_among, *both) for both in zip(ids, named, strict=True)]
    )
    for side in nodes:
        side.check_one_type()

    dtypes: dict[str, type] = {"source": np.int32, "target": np.int32}
    weight_unit = 1.0
    if weight is not None:
        dtypes["weight"] = np.float64
        weight_unit = median_weight(sample_weights(numbered, starts))
    if not bipartite:
        numbered = map_blocks(_without_loops, numbered)
    inputs = sum(results(map_blocks(_fingerprint, numbered))) % 2**64
    bounds = _balanced_bounds(numbered, n_rows, list(map(len, nodes)))
    if symmetric:
        numbered = map_blocks(_lower_end_first, numbered)
    blocks = map_blocks(_merged, shuffled(numbered, "source", bounds[0], dtypes))
    if not len(links := BlockLinks(blocks, symmetric)):
        raise ValueError(NO_LINKS)
    return BlockGraph(
        graph_type,
        nodes[0],
        nodes[-1],
        links,
        (listed[0], listed[-1]),
        inputs=(inputs, inputs),
        columns=columns,
        weight_unit=weight_unit,
        header=header,
        bounds=(bounds[0], bounds[-1]),
    )


def _names_in_file(frame: pd.DataFrame) -> dict[str, str]:
    return frame.attrs.get(HEADER, {})


def _checked(frame: pd.DataFrame, number: int) -> _Checked:
    if not len(frame):
        none = np.empty(0, np.int64)
        return (none, none), (none, none), np.empty(0) if frame.shape[1] > 2 else None
    try:
        edges = check_edge_list(frame)
    except (TypeError, ValueError) as error:
        raise type(error)(f"In partition {number} of X: {error}") from None
    source, target = (
        (end.codes.astype(np.int32), end.uniques)
        for end in (edges.source, edges.target)
    )
    return source, target, edges.weight


def _count_rows(part: _Checked) -> int:
    return len(part[0][0])


def _ids_in(part: _Checked, ends: tuple[int, ...]) -> np.ndarray:
    return np.concatenate([part[end][1] for end in ends])


def _merged_ids(groups: list[Any]) -> Future:
    """All ids of these arrays, in the order of their rows."""
    merged = [submit(_in_order, *groups[at]) for at in chunks(len(groups), _FAN_IN)]
    return merged[0] if len(merged) == 1 else _merged_ids(merged)


def _in_order(*groups: np.ndarray) -> np.ndarray:
    return NodeIndex.of(*groups).ids


def _are_among(ids: np.ndarray, named: np.ndarray) -> Mask:
    if len(ids) == len(named):
        return np.ones(len(ids), dtype=bool)
    return NodeIndex(named).find(ids) >= 0


def _numbered(part: _Checked, sources: NodeIndex, targets: NodeIndex) -> pd.DataFrame:
    ends = sources.rows(IdColumn(*part[0])), targets.rows(IdColumn(*part[1]))
    columns = {"source": ends[0].astype(np.int32), "target": ends[1].astype(np.int32)}
    return pd.DataFrame(columns if part[2] is None else columns | {"weight": part[2]})


def _without_loops(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["source"] != rows["target"]].reset_index(drop=True)


def _fingerprint(rows: pd.DataFrame) -> int:
    return fingerprint(rows["source"].to_numpy(), rows["target"].to_numpy())


def _lower_end_first(rows: pd.DataFrame) -> pd.DataFrame:
    ends = rows["source"], rows["target"]
    return rows.assign(source=np.minimum(*ends), target=np.maximum(*ends))


def _balanced_bounds(
    frames: list[Future], n_rows: int, n_nodes: list[int]
) -> list[Rows]:
    """For each side, the first rows of blocks with about as many links each."""
    n_threads = sum(default_client().nthreads().values()) or 1
    n_blocks = n_threads * ceil(n_rows / (n_threads * _LINKS_PER_BLOCK))
    step = ceil(n_rows / (n_blocks * _SAMPLED_PER_BLOCK))
    ends = np.vstack(results(map_blocks(_some_ends, frames, shared=[step])))
    found = []
    for sample, n in zip(ends.reshape(-1, len(n_nodes)).T, n_nodes, strict=True):
        inner = np.sort(sample)[:: len(sample) // n_blocks + 1]
        found.append(np.unique(np.r_[0, inner[1:], n]))
    return found


def _some_ends(rows: pd.DataFrame, step: int) -> Rows:
    return rows.iloc[::step][["source", "target"]].to_numpy()


def _merged(rows: pd.DataFrame) -> pd.DataFrame:
    if "weight" in rows:
        # Rows arrive in any order, and a sum of floats must not depend on that.
        rows = rows.sort_values("weight")
    links = pairs_of(rows).merged(symmetric=False)
    names = "source", "target", "weight"
    return pd.DataFrame({name: getattr(links, name) for name in names})
