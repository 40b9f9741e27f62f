"""What the student learns from: the lists of a ranker that reads a spectral model."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from scipy.special import softmax

from ...graph import Graph, Tempering, adjacency_matrix
from ...neighborhood import announce_compiling
from ...ranking import (
    SHORT_LIST,
    Embed,
    Predictor,
    RankerParameters,
    default_classifier,
    fit_ranker,
    is_plain,
)
from ...serving import MASKED, Request, VectorModel, best_rows
from ...utils._memory import chunks
from ...utils._typing import Mask, Rows, Vectors
from ...utils._validation import draw_seed, is_auto
from ..base._encoder import Task
from ..spectral._model import SpectralEmbedding

# The ranker hides a tenth of the links, and repeats that to come to so many. More would
# make it a little better, and the fit far longer.
_FEWEST_HIDDEN, _MOST_REPEATS = 3000, 3
# The student smooths the ranker's scores, so fewer trees will do.
_TREES = {"max_iter": 35, "learning_rate": 0.2}
# A node's shortlist has this many candidates for each of its links, on average, as far
# as the pairs in all allow. The best of them are its list.
_PER_LINK, _MOST_PAIRS = 8, 800_000
# The shortest and the longest shortlist, and the longest list: of plain links, and with
# the further candidates that times or features bring.
_PLAIN_SIZES, _SIZES = (40, 64, 48), (48, 100, 64)
# Beyond so many pairs, time stays linear by searching none of them.
_MOST_SEARCHED = 2 * 10**9
# That of the softmax over a list. A lower one favours the top, a higher one the AUC.
_TEMPERATURE = 0.8


@dataclass(frozen=True)
class _Fitted:
    """The `Embedder` of a spectral model that is fitted already. Its filter and its
    network are too small to give a ranker's hidden links away."""

    model: SpectralEmbedding
    n_threads: int

    def fit(self, graph: Graph) -> VectorModel:
        return self.model

    def like(self, model: VectorModel | None) -> Embed:
        return partial(self.model.recomputed, n_threads=self.n_threads)

    def extended(
        self, model: VectorModel, graph: Graph, rng: np.random.Generator
    ) -> VectorModel:
        return self.model


def fit_teacher(task: Task, wide: SpectralEmbedding) -> Predictor:
    """A ranker of the `wide` model's links."""
    announce_compiling()
    graph, data = _as_read(wide.graph, task), task.data
    left, right = (
        None if matrix is None else feature_map
        for feature_map, matrix in zip(data.feature_maps, data.matrices, strict=True)
    )
    n_repeats = min(_MOST_REPEATS, ceil(10 * _FEWEST_HIDDEN / len(graph.links)))
    size: str | int = SHORT_LIST if is_plain(graph, (left, right)) else "auto"
    teacher = fit_ranker(
        RankerParameters(n_repeats=n_repeats, n_candidates=size),
        replace(data, graph=graph, feature_maps=(left, right)),
        default_classifier().set_params(**_TREES, random_state=draw_seed(task.rng)),
        _Fitted(wide, task.options.n_threads),
        task.rng,
        weighted=False,
        teaches=True,
    )
    assert isinstance(teacher, Predictor)
    return teacher


def _as_read(graph: Graph, task: Task) -> Graph:
    """Without the links that do not count. The teacher reads times only under
    ``half_life="auto"``; else they are in the weights."""
    graph = graph.counted()
    if not graph.timed or (
        is_auto(task.given.half_life) and np.ptp(graph.link_events[1])
    ):
        return graph
    rows = replace(graph.links, weight=graph.strengths, time=None) + graph.non_links
    as_they_are = Tempering(max_spread=1e9, max_ratio=1e9)
    return replace(graph.with_rows(rows), half_life=None, tempering=as_they_are)


def searches_all(graph: Graph) -> bool:
    """Whether a shortlist may come from all nodes' vectors, as well as walks."""
    return graph.shape[0] * graph.shape[1] <= _MOST_SEARCHED


def on_links_of(wide: SpectralEmbedding, teacher: Predictor, task: Task) -> Predictor:
    """The same classifier, for the links of another `wide` model."""
    return replace(teacher, graph=_as_read(wide.graph, task), embedding=wide)


@dataclass(frozen=True)
class Lists:
    """A row for each node in one role: the teacher's `candidates`, the best first, and
    the softmax of their scores. The end of a short list `is_void`."""

    candidates: Rows
    is_void: Mask
    probabilities: Vectors

    @classmethod
    def of(
        cls, teacher: Predictor, role: int, pool: Rows, offered: Mask, n_threads: int
    ) -> "Lists":
        """Only the nodes in the `pool` get one, of those that are `offered`."""
        graph, (n_scored, size) = teacher.graph, _list_sizes(teacher)
        candidates = np.zeros((graph.shape[role], size), np.int32)
        scores = np.full(candidates.shape, MASKED, np.float32)

        def fill(nodes: Rows) -> None:
            ids, others = graph.nodes[role].ids[nodes], graph.nodes[1 - role]
            request = Request(
                role,
                ids,
                others,
                n_candidates=n_scored,
                list_length=1,
                searches_all=searches_all(graph),
            )
            i, j, h = teacher.top(request, n_scored)
            i, j, h = (column[offered[j]] for column in (i, j, h))
            rows, rank = best_rows((i, j, h), size)
            at = nodes[i[rows]], rank - 1
            candidates[at], scores[at] = j[rows], h[rows]

        Parallel(n_threads, backend="threading")(
            delayed(fill)(pool[chunk]) for chunk in chunks(len(pool), 2048)
        )
        is_void = scores == MASKED
        return cls(
            candidates, is_void, softmax(scores / _TEMPERATURE, axis=1) * ~is_void
        )

    def matrix(self, width: int) -> sparse.csr_array:
        pairs = (~self.is_void).nonzero()[0], self.candidates[~self.is_void]
        return adjacency_matrix(*pairs, (len(self.is_void), width), symmetric=False)


def _list_sizes(teacher: Predictor) -> tuple[int, int]:
    """Those of a node's shortlist, and of its list."""
    graph = teacher.graph
    *bounds, longest = _PLAIN_SIZES if is_plain(graph, teacher.feature_maps) else _SIZES
    sides = graph.neighbors[: 2 - graph.symmetric]
    n_nodes = sum(np.count_nonzero(np.diff(side.indptr)) for side in sides)
    n_pairs = min(2 * _PER_LINK * len(graph.links), _MOST_PAIRS)
    n_scored = int(np.clip(n_pairs / n_nodes, bounds[0], bounds[1]))
    return n_scored, min(longest, n_scored)
