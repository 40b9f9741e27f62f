"""One run of distillation."""

from typing import cast

import numpy as np
import torch
from skorch.callbacks import Callback

from ...features import Matrix
from ...graph import LinkTable
from ...ranking import Predictor
from ...serving import VectorModel
from ...training import Epochs, TrainingOptions, diverged, run_net, weights_of
from ...utils._typing import Vectors
from ..base._encoder import Task
from ..base._forms import Form
from ..spectral._model import SpectralEmbedding
from ._batches import TeacherBatches
from ._from_features import ridge_regression, with_projected_links
from ._map import StudentMap
from ._module import StudentEncoder, StudentInputs, build_student
from ._start import Factors, WideVectors

# The network's learning rate, relative to the offsets'.
_NETWORK_RATE = 0.4


class Student:
    """It starts as the best approximation of the `wide` model."""

    def __init__(
        self,
        form: Form,
        wide: SpectralEmbedding,
        teacher: Predictor,
        task: Task,
    ) -> None:
        graph, settings, rng, features = (
            wide.graph,
            task.settings,
            task.rng,
            wide.features,
        )
        self.graph, self.settings, self.rng = graph, settings, rng
        self.features = {f.side: task.data.matrices[f.side] for f in features}
        self.batches = batches = TeacherBatches(teacher, settings, task.options, rng)
        start = WideVectors.of(wide, task.options.device)
        earlier = Factors.of(task.previous, graph) if task.previous else None
        seed = int(rng.integers(2**62))
        self.module = module = build_student(
            form, settings, graph, len(start.signs), features, seed
        )
        maps, module.signs = start.best_rank(
            len(module.signs), batches.pools, earlier, signed=form.signed
        )
        self.encoders = cast(
            list[StudentEncoder], list(module.to(start.signs.device).encoders)
        )
        # An offset would hold a source where its latest events put it in training.
        self.has_offsets = [
            settings.node_offsets and bool(role or settings.decay is None)
            for role in batches.roles
        ]
        generator, inputs = torch.Generator(start.signs.device).manual_seed(seed), []
        for role, encoder in enumerate(self.encoders):
            z, pool = start.z[role], batches.pools[role]
            encoder.start[:] = maps[role]
            encoder.scale.fill_((z[pool].square().sum(1).mean() + 1e-12) ** -0.5)
            encoder.layers.generator = generator
            has_offsets = self.has_offsets[role]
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
                    torch.cat([z @ encoder.start, start.u[role][:, None]], 1),
                    z * encoder.scale if has_network else None,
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
        weights = dict(weights_of(self.module))
        for role in self.batches.roles:
            # Once it has a link, a node that had only features is placed as a new one.
            name = f"encoders.{role}.offsets"
            weights[name] = weights[name] * self.graph.linked[role][:, None]
        return StudentMap(weights, self.module.form, self.settings.activation)

    @torch.no_grad()
    def vectors(self) -> tuple[Vectors, Vectors]:
        outputs = [y.cpu().numpy() for y in self.module.eval().outputs(self.inputs)]
        if not all(np.isfinite(found).all() for found in outputs):
            raise diverged()
        sides = []
        for role, found in enumerate(outputs):
            linked = self.graph.linked[role]
            if (rows := self.features.get(role * self.graph.bipartite)) is not None:
                self._fit_unlinked(role, rows[linked], outputs)
                # The teacher's lists find such a node's nearest, and the regression
                # orders the far ones.
                is_trained = (
                    self.has_offsets[role] & self.batches.offered[role][~linked]
                )
                regressed = self.map.from_features(role, rows[~linked])
                found[~linked] = (
                    regressed + is_trained[:, None] * (found[~linked] - regressed) / 2
                )
            sides.append(self.map.vectors(found))
        return sides[0], sides[-1]

    def _fit_unlinked(
        self, role: int, features: Matrix, outputs: list[Vectors]
    ) -> None:
        """Regress the linked nodes' [y, u] on their `features`."""
        linked, encoder = self.graph.linked, self.encoders[role]
        targets = outputs[role][linked[role]]
        length = np.linalg.norm(targets[:, :-1], axis=1).mean()
        if self.graph.bipartite and role:
            links = self.graph.neighbors[1][linked[1]][:, linked[0]]
            targets = with_projected_links(targets, links, outputs[0][linked[0], :-1])
        encoder.unlinked[:] = torch.from_numpy(ridge_regression(features, targets))
        # A user of whom features say little should get what most users get.
        encoder.length.fill_(
            0.0 if self.graph.bipartite and not role else float(length)
        )

    def model(self) -> VectorModel:
        return VectorModel(
            graph=self.graph, vectors=self.vectors(), inner_product=self.map.similarity
        )

    def likely_pairs(self, n: int) -> LinkTable:
        """Some from the teacher's lists."""
        lists, nodes = (
            self.batches.lists[0],
            self.rng.choice(self.graph.links.source, n),
        )
        place = self.rng.integers((~lists.is_void[nodes]).sum(axis=1).clip(min=1))
        return LinkTable.of(nodes, lists.candidates[nodes, place])
