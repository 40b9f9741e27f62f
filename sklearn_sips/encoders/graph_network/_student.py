"""One run of distillation."""

from typing import cast

import numpy as np
import torch
from skorch.callbacks import Callback

from ...graph import Graph, LinkTable
from ...serving import VectorModel
from ...training import Epochs, TrainingOptions, diverged, run_net, weights_of
from ...utils._typing import Vectors
from ..base._forms import Form
from ..base._settings import Settings
from ..spectral._coordinates import ReducedFeatures
from ._map import StudentMap
from ._module import StudentEncoder, StudentInputs, build_student
from ._teacher import Factors, Teacher, TeacherBatches

# The network's learning rate, relative to the offsets'.
_NETWORK_RATE = 0.4
# The ridge penalty of the map from features alone, relative to a column's sum of
# squares.
_RIDGE = 0.1


class Student:
    """It starts as the teacher's best approximation."""

    def __init__(
        self,
        form: Form,
        teacher: Teacher,
        graph: Graph,
        features: list[ReducedFeatures],
        settings: Settings,
        earlier: Factors | None,
        rng: np.random.Generator,
    ) -> None:
        self.graph, self.settings, self.rng = graph, settings, rng
        self.features = {f.side: f.rows for f in features}
        self.batches = batches = TeacherBatches(teacher, graph, settings, rng)
        seed = int(rng.integers(2**62))
        self.module = module = build_student(
            form, settings, graph, len(teacher.signs), features, seed
        )
        maps, module.signs = teacher.best_rank(
            len(module.signs), batches.pools, earlier, signed=form.signed
        )
        self.encoders = cast(
            list[StudentEncoder], list(module.to(teacher.signs.device).encoders)
        )
        generator, inputs = torch.Generator(teacher.signs.device).manual_seed(seed), []
        for role, encoder in enumerate(self.encoders):
            z, pool = teacher.z[role], batches.pools[role]
            encoder.start[:] = maps[role]
            encoder.scale.fill_((z[pool].square().sum(1).mean() + 1e-12) ** -0.5)
            encoder.layers.generator = generator
            # An offset would hold a source where its latest events put it in training.
            has_offsets = settings.node_offsets and (role or settings.decay is None)
            encoder.offsets.requires_grad_(bool(has_offsets))
            if has_offsets:  # A column of zeros would have no gradient.
                is_empty = batches.tensor(
                    np.outer(graph.linked[role], np.r_[~maps[role].any(0), 0])
                )
                noise = batches.tensor(rng.normal(0, 0.01, is_empty.shape))
                encoder.offsets.data = is_empty * noise
            has_network = (
                bool(features or settings.hidden_layer_sizes[0]) or not has_offsets
            )
            inputs.append(
                StudentInputs(
                    torch.cat([z @ encoder.start, teacher.u[role][:, None]], 1),
                    z * encoder.scale if has_network else None,
                    batches.tensor(batches.weights[role] / len(pool)),
                )
            )
        self.inputs = tuple(inputs)

    def train(self, options: TrainingOptions, callbacks: list[Callback]) -> Epochs:
        rates = {
            name: _NETWORK_RATE
            for name, _ in self.module.named_parameters()
            if "layers" in name
        }
        return run_net(
            self.module,
            self.batches,
            self.inputs,
            self.settings,
            options,
            callbacks,
            rates,
            afresh=False,
        )

    @property
    def map(self) -> StudentMap:
        return StudentMap(
            weights_of(self.module), self.module.form, self.settings.activation
        )

    @torch.no_grad()
    def vectors(self) -> tuple[Vectors, Vectors]:
        sides = []
        for role, outputs in enumerate(self.module.eval().outputs(self.inputs)):
            if not outputs.isfinite().all():
                raise diverged()
            linked, found = self.graph.linked[role], outputs.cpu().numpy()
            if (rows := self.features.get(role * self.graph.bipartite)) is not None:
                _fit_unlinked(self.encoders[role], rows[linked], found[linked])
                found[~linked] = self.map.from_features(role, rows[~linked])
            sides.append(self.map.vectors(found))
        return sides[0], sides[-1]

    def model(self) -> VectorModel:
        return VectorModel(
            graph=self.graph, vectors=self.vectors(), inner_product=self.map.similarity
        )

    def likely_pairs(self, n: int) -> LinkTable:
        """Some from the teacher's shortlists."""
        best = self.batches.shortlists[0][0]
        nodes = self.rng.choice(self.graph.links.source, n)
        return LinkTable.of(
            nodes, best[nodes, self.rng.integers(best.shape[1], size=n)]
        )


def _fit_unlinked(encoder: StudentEncoder, features: Vectors, outputs: Vectors) -> None:
    """Regress the linked nodes' [y, u] on their centred `features`."""
    x, mean = features.astype(np.float64), outputs.mean(axis=0)
    gram = x.T @ x
    gram += (_RIDGE * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
    weights = np.linalg.solve(gram, x.T @ (outputs - mean))
    encoder.unlinked[:] = torch.from_numpy(np.vstack([weights, mean]))
    encoder.length.fill_(float(np.linalg.norm(outputs[:, :-1], axis=1).mean()))
