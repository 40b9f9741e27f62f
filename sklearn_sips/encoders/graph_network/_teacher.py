"""What the student learns from: a wide spectral model's shortlists, links and walks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from torch import Tensor

from ...graph import Graph, Lookup, adjacency_matrix, relative
from ...serving import MASKED, NO_NEW_DATA, InnerProduct
from ...utils._memory import chunks
from ...utils._typing import Floats, Rows, Vectors
from ..base._model import Embedding
from ..base._settings import Settings
from ..spectral._batches import STEPS_PER_EPOCH
from ._map import split_wide
from ._module import LINK_SHARE, RoleQueries, SoftTargets, StudentBatch

# The teacher's best candidates for each node, and the temperature of its softmax.
_SHORTLIST, _TEMPERATURE = 32, 0.7
# Up to this many pairs, all are scored for the shortlists. Beyond, time stays linear by
# scoring only where this many random walks from each node end.
_MAX_PAIRS, _N_WALKS = 2 * 10**9, 64
# The links, two-step walks and known non-links drawn for each query node.
_N_LINKS, _N_TWO_STEPS, _N_NON_LINKS = 4, 8, 2
_TWO_STEP_SHARE = 0.3
# Negatives are drawn in proportion to this power of the degree, or hubs would be
# missed.
_NEGATIVE_POWER = 0.75


class _Walker:
    """Random steps along a matrix's entries, in proportion to their values."""

    def __init__(self, matrix: sparse.csr_array, rng: np.random.Generator) -> None:
        self.matrix, self.rng = matrix, rng
        self.is_even = matrix.nnz == 0 or matrix.data.min() == matrix.data.max()
        self.mass = np.r_[0, matrix.data.cumsum(dtype=np.float64)]

    def __call__(self, nodes: Rows) -> Rows:
        """A neighbour of each node; any node, for one that has none."""
        first, end = self.matrix.indptr[nodes], self.matrix.indptr[nodes + 1]
        share = self.rng.random(nodes.shape)
        if self.is_even:
            at = first + (share * (end - first)).astype(int)
        else:
            low, high = self.mass[first], self.mass[end]
            at = (self.mass.searchsorted(low + share * (high - low), "right") - 1).clip(
                first, end - 1
            )
        return self.matrix.indices.take(at, mode="clip")


# That of the regression of earlier vectors, relative to a column's sum of squares.
_RIDGE = 1e-3


class Factors(NamedTuple):
    """Each role's vectors without their shifts, and the weights of their columns."""

    sides: list[Vectors]
    weights: Floats

    @classmethod
    def of(cls, model: Embedding, graph: Graph) -> "Factors":
        """An earlier model's, for the nodes of `graph`."""
        at = (weights := model.column_weights) != 0
        sides = [
            model.vectors_of(r, nodes.ids, NO_NEW_DATA)[:, at]
            for r, nodes in enumerate(graph.nodes)
        ]
        return cls(sides, weights[at])


@dataclass(frozen=True)
class Teacher:
    """h(i, j) = Σ signs · z[i] · z[j] + u[i] + u[j], with a z and a u for each role."""

    z: list[Tensor]
    u: list[Tensor]
    signs: Tensor

    @classmethod
    def of(
        cls,
        wide: tuple[Vectors, Vectors],
        similarity: InnerProduct,
        graph: Graph,
        device: torch.device,
    ) -> "Teacher":
        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(array, dtype=torch.float32, device=device)

        z, u = zip(*map(split_wide, wide[: 2 - graph.symmetric]), strict=True)
        return cls(
            list(map(tensor, z)), list(map(tensor, u)), tensor(similarity.weights[1:-1])
        )

    def queries(self, role: int, nodes: Rows) -> Tensor:
        return self.z[role][nodes] * self.signs

    def best_rank(
        self, k: int, pools: list[Rows], earlier: Factors | None, *, signed: bool
    ) -> tuple[list[Tensor], Tensor]:
        """The maps from each role's z to the `k` columns that keep most of the product
        (Eckart and Young, 1936), and those columns' signs: the positive ones first.

        Where the choice is close, an `earlier` model's should stand, so its product is
        averaged in.
        """
        roots, form = [], self.signs.cpu().double().diag()
        if earlier is not None:
            form = (form + self._form_of(earlier, pools)) / 2
        for z, pool in zip(self.z, pools, strict=True):
            values, vectors = torch.linalg.eigh((z[pool].T @ z[pool]).cpu().double())
            roots.append(vectors * values.clamp(min=0).sqrt())
        core = roots[0].T @ form @ roots[-1]
        if len(roots) == 1:
            values, vectors = torch.linalg.eigh(core)
            values = values if signed else values.clamp(min=0)
            best = values.abs().argsort(descending=True)[:k]
            best = best[(values[best] < 0).to(torch.int8).argsort(stable=True)]
            values, maps = values[best], [form @ roots[0] @ vectors[:, best]]
        else:
            left, values, right = torch.linalg.svd(core)
            values = values[:k]
            maps = [form @ roots[1] @ right[:k].T, form.T @ roots[0] @ left[:, :k]]
        size = values.abs()
        scale = torch.where(size > 1e-6 * size.max(), size**-0.5, 0)
        return [(m * scale).float() for m in maps], 1 - 2 * (values < 0).float()

    def _form_of(self, earlier: Factors, pools: list[Rows]) -> Tensor:
        """The bilinear form in z that is nearest to the product of these factors."""
        maps = []
        for z, pool, y in zip(self.z, pools, earlier.sides, strict=False):
            x = z[pool].cpu().double()
            gram = x.T @ x
            gram += (_RIDGE * gram.diagonal().mean() + 1e-9) * torch.eye(len(gram))
            maps.append(torch.linalg.solve(gram, x.T @ torch.tensor(y[pool]).double()))
        return (maps[0] * torch.tensor(earlier.weights)) @ maps[-1].T


class TeacherBatches(
    torch.utils.data.IterableDataset[tuple[StudentBatch, SoftTargets]]
):
    """An epoch takes each linked node as a query at least once, in each role."""

    n_batches = STEPS_PER_EPOCH

    def __init__(
        self,
        teacher: Teacher,
        graph: Graph,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.teacher = teacher
        self.graph = graph
        self.settings = settings
        self.rng = rng
        self.roles = roles = range(2 - graph.symmetric)
        weight = (graph.strengths * relative(graph.links.sample_weight)).astype(
            np.float32
        )
        links = graph.matrix_of(graph.links, weight)
        links.eliminate_zeros()
        sides = [links, links.T.tocsr()][: len(roles)]
        self.step = [_Walker(side, rng) for side in sides]
        self.degrees = [side.sum(axis=1, dtype=np.float64) for side in sides]
        self.pools: list[Rows] = [np.flatnonzero(degree) for degree in self.degrees]
        #: Each node's weight in the loss, with a mean of 1 over its role's pool.
        self.weights = [d**0.5 / np.mean(d[d > 0] ** 0.5) for d in self.degrees]
        self.known = [graph.known_pairs(non_links=True)]
        self.known += [self.known[0].T.tocsr()] * (not graph.symmetric)
        self.is_known = Lookup(self.known[0])
        self.non_link = [_Walker(graph.non_neighbors[role], rng) for role in roles]
        self.shortlists = [self._shortlists(role) for role in roles]
        self.queues = [np.empty(0, int) for _ in roles]

    def __len__(self) -> int:
        return self.n_batches * self.settings.batch_size

    def __iter__(self) -> Iterator[tuple[StudentBatch, SoftTargets]]:
        for _ in range(self.n_batches):
            queries, *targets = map(
                list, zip(*map(self._draw, self.roles), strict=True)
            )
            yield StudentBatch(queries), SoftTargets(*targets)

    def tensor(self, array: ArrayLike, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.teacher.signs.device)

    def _shortlists(self, role: int) -> tuple[Rows, Tensor, sparse.csr_array]:
        """Each node's best candidates, their scores, and all that is no negative of
        it."""
        known, pool, other = self.known[role], self.pools[role], -1 - role
        z, u = self.teacher.z[other], self.teacher.u[other]
        u = u + self.tensor(MASKED * ~self.graph.linked[other])
        size = min(_SHORTLIST, len(u))
        best = np.zeros((known.shape[0], size), np.int64)
        scores = u.new_zeros(known.shape[0], size)
        is_exact, lookup = len(pool) * len(u) <= _MAX_PAIRS, Lookup(known)
        for chunk in chunks(len(pool), 256):
            nodes = pool[chunk]
            queries = self.teacher.queries(role, nodes)
            if is_exact:
                h = torch.addmm(u, queries, z.T)
                h[known[nodes].nonzero()] = MASKED
            else:
                two = self.step[other](
                    self.step[role](nodes.repeat(_N_WALKS).reshape(-1, _N_WALKS))
                )
                ends = self.step[role](two)
                ends = np.sort(ends if self.graph.bipartite else np.hstack([two, ends]))
                is_void = lookup(nodes.repeat(ends.shape[1]), ends.ravel()).reshape(
                    ends.shape
                )
                is_void |= np.diff(ends, prepend=-1) == 0
                h = (z[ends] @ queries[:, :, None])[..., 0] + u[ends]
                h[is_void.nonzero()] = MASKED
            scores[nodes], at = h.topk(size, 1, sorted=False)
            best[nodes] = (
                at.cpu() if is_exact else np.take_along_axis(ends, at.cpu().numpy(), 1)
            )
        listed = adjacency_matrix(
            pool.repeat(size), best[pool].ravel(), known.shape, symmetric=False
        )
        return best, scores, known + listed

    def _negatives(self, role: int) -> tuple[Rows, Floats]:
        """A systematic sample of the nodes in `role`, and their inclusion
        probabilities."""
        order = self.rng.permutation(np.flatnonzero(self.graph.linked[role]))
        odds = self.degrees[role][order].clip(min=0.25) ** _NEGATIVE_POWER
        rate = np.minimum(1, self.settings.n_negative_samples * odds / odds.sum())
        drawn = np.diff(np.floor(np.r_[0, rate.cumsum()] + self.rng.random())) > 0
        return order[drawn], rate[drawn]

    def _positives(self, role: int, nodes: Rows) -> tuple[Rows, np.ndarray]:
        """Neighbours and, in an undirected graph, friends of friends; and their
        weights."""
        step = self.step[role]
        ends = step(nodes[:, None].repeat(_N_LINKS, 1))
        weights = np.full(ends.shape, LINK_SHARE / _N_LINKS)
        if not self.graph.symmetric:
            return ends, weights
        starts = nodes[:, None].repeat(_N_TWO_STEPS, 1)
        far = step(step(starts))
        is_new = ~self.is_known(starts.ravel(), far.ravel()).reshape(far.shape)
        return np.hstack([ends, far]), np.hstack(
            [weights, is_new * _TWO_STEP_SHARE / _N_TWO_STEPS]
        )

    def _draw(self, role: int) -> tuple[RoleQueries, Tensor, Tensor, Tensor]:
        teacher, pool, other = self.teacher, self.pools[role], -1 - role
        size = min(len(pool), self.settings.batch_size)
        if len(self.queues[role]) < size:
            self.queues[role] = np.r_[self.queues[role], self.rng.permutation(pool)]
        nodes, self.queues[role] = np.split(self.queues[role], [size])
        best, scores, excluded = self.shortlists[role]
        negatives, rate = self._negatives(other)
        bias = self.tensor(-np.log(rate)).repeat(size, 1)
        bias[excluded[nodes][:, negatives].nonzero()] = MASKED
        shared = torch.addmm(
            teacher.u[other][negatives],
            teacher.queries(role, nodes),
            teacher.z[other][negatives].T,
        )
        listed, logits = best[nodes], scores[nodes] / _TEMPERATURE
        own_bias = MASKED * (logits < MASKED / 2).float()
        if len(
            self.graph.non_links
        ):  # They compete, and the teacher gives them nothing.
            has_none = np.diff(self.non_link[role].matrix.indptr)[nodes, None] == 0
            listed = np.hstack(
                [listed, self.non_link[role](nodes[:, None].repeat(_N_NON_LINKS, 1))]
            )
            logits = torch.nn.functional.pad(
                logits, (0, _N_NON_LINKS), value=2 * MASKED
            )
            own_bias = torch.cat(
                [own_bias, self.tensor(MASKED * has_none).expand(-1, _N_NON_LINKS)], 1
            )
        probabilities = torch.cat([logits, shared / _TEMPERATURE + bias], 1).softmax(1)
        positives, weights = self._positives(role, nodes)
        rows = (
            self.tensor(a, torch.long)
            for a in (nodes, np.hstack([listed, positives]), negatives)
        )
        return (
            RoleQueries(*rows, bias=torch.cat([own_bias, bias], 1)),  # type: ignore[misc]
            probabilities,
            self.tensor(weights),
            self.tensor(self.weights[role][nodes]),
        )
