"""A fitted graph network: a wide spectral embedding, and the student that reads it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from ...features import FeatureTables, Matrix
from ...graph import EdgeList, Graph, Removal
from ...serving import NewData, padded
from ...utils._typing import Mask, Rows, Vectors
from ..base._forms import Form
from ..base._layers import Weights
from ..spectral._coordinates import Coordinates
from ..spectral._map import SpectralMap
from ..spectral._model import SpectralEmbedding
from ._fold_in import FoldIn, Keys
from ._map import StudentMap

if TYPE_CHECKING:
    from torch.nn import Module


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphNetworkEmbedding(SpectralEmbedding):
    """`weights` and `vectors` are the student's. The spectral fields and the
    `teacher_weights` are the wide model's. Any `fold_in` places untrained nodes."""

    teacher_weights: Weights
    student_form: Form
    fold_in: FoldIn | None

    @cached_property
    def map(self) -> SpectralMap:
        return SpectralMap(self.teacher_weights, self.form, "relu")

    @cached_property
    def student(self) -> StudentMap:
        return StudentMap(self.weights, self.student_form, self.settings.activation)

    def build_module(self) -> "Module":
        from ._module import build_student

        n_inputs = len(self.weights["encoders.0.start"])
        return build_student(
            self.student_form, self.settings, self.graph, n_inputs, self.features
        )

    @property
    def _unshifted(self) -> slice:
        return slice(int(self.student_form.n_shift_columns == 2), -1)

    def vectors_from(
        self,
        role: int,
        nodes: Coordinates,
        rows: Rows,
        links: sparse.csr_array | None = None,
    ) -> Vectors:
        student, wide = self.student, self.map.vectors(self.basis.values, role, nodes)
        # Sources whose order is read are trained without offsets. In a directed graph,
        # a new node that lacks one role can be so short that an offset reverses it.
        is_in_order = role == 0 and self.basis.decay is not None
        if is_in_order or self.graph.graph_type == "directed":
            links = None
        outputs = student.outputs(role, wide) + student.offsets(role, rows, links)
        vectors = self._turned(student.vectors(outputs))
        if links is not None:
            is_new = (rows < 0) | ~self._is_trained(role, rows)
            self._fold_in(role, vectors, links, np.flatnonzero(is_new))
        return vectors

    def encode(self, role: int, features: Matrix) -> Vectors:
        if not self.reads_features(role):
            return super().encode(role, features)
        student = self.student
        return self._turned(student.vectors(student.from_features(role, features)))

    def _fold_in(
        self, role: int, vectors: Vectors, links: sparse.csr_array, at: Rows
    ) -> None:
        if self.fold_in and len(at) and len((keys := self._keys_of[1 - role]).rows):
            queries = self.similarity.factor(role, vectors[at])
            vectors[np.ix_(at, keys.free)] += self.fold_in.changes(
                self._links.graph, role, links[at], queries, keys
            )

    def updated(self, graph: Graph, added: EdgeList | None, new: NewData) -> Self:
        model = super().updated(graph, added, new)
        vars(model).pop("_keys_of", None)  # Some vectors have moved since.
        for role in filter(self.reads_features, range(2 - graph.symmetric)):
            rows = np.flatnonzero(~graph.linked[role])
            ids = graph.nodes[role].ids[rows]
            model.vectors[role][rows] = self.vectors_of(role, ids, new)
        return model

    def _is_trained(self, role: int, rows: Rows | slice) -> Mask:
        return self.weights[f"{self.student.name(role)}.offsets"][rows].any(axis=1)

    @cached_property
    def _keys_of(self) -> list[Keys]:
        """Each side's trained nodes."""
        found, free = [], np.flatnonzero(self.column_weights)
        for role, vectors in enumerate(self.vectors):
            rows = np.flatnonzero(self._is_trained(role, slice(None)))
            found.append(Keys(rows, self.similarity.factor(role, vectors[rows]), free))
        return found

    def _with_more_nodes(self, graph: Graph) -> Self:
        model = super()._with_more_nodes(graph)
        return model._with_offsets(lambda role, table: padded(table, graph.shape[role]))

    def without(self, removal: Removal, left: FeatureTables) -> Self:
        model = super().without(removal, left)
        return model._with_offsets(lambda role, table: table[removal.kept[role]])

    def _with_offsets(self, change: Callable[[int, Vectors], Vectors]) -> Self:
        names = [f"encoders.{role}.offsets" for role in range(2 - self.graph.symmetric)]
        changed = {
            name: change(role, self.weights[name]) for role, name in enumerate(names)
        }
        return replace(self, weights={**self.weights, **changed})
