"""What an encoder is asked to do, and what it is given for that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from ...features import PreparedGraph
from ...graph import EdgeList, Graph
from ...serving import Calibrators
from ...utils._lazy import Lazy
from ...utils._records import shallow_copy
from ...utils._torch import torch_defaults
from ...validation import Recency
from ._model import Embedding
from ._parameters import USUAL_COMPONENTS, EmbeddingParameters, resolved_settings
from ._settings import Hooks, Settings

if TYPE_CHECKING:
    from ...training import Epochs, TrainingOptions

E = TypeVar("E", bound=Embedding)
T = TypeVar("T")
# What is put off keeps a second copy of the links alive.
_MAX_PUT_OFF = 2_000_000


@dataclass(frozen=True)
class Task:
    """One fit of the `data`, whose random draws all come from `rng`.

    Training goes on from any `previous` model. `added` are the rows that the data have
    beyond its graph, if they keep all of that. Unless the fit `calibrates`, nobody will
    ask for the probability of a suggestion.
    """

    given: EmbeddingParameters
    hooks: Hooks
    data: PreparedGraph
    settings: Settings
    rng: np.random.Generator
    previous: Embedding | None = None
    added: EdgeList | None = None
    calibrates: bool = True

    @cached_property
    def options(self) -> "TrainingOptions":
        from ...training import TrainingOptions, resolve_device

        given = self.given
        return TrainingOptions(
            given.validation_fraction,
            given.n_iter_no_change if given.early_stopping else None,
            list(given.skorch_callbacks or ()),
            bool(given.verbose),
            resolve_device(given.device),
            given.n_threads,
        )

    def with_given(self, **parameters: object) -> "Task":
        return replace(self, given=shallow_copy(self.given, **parameters))

    def quiet(self) -> "Task":
        """For a run that the user did not ask for, and does not see."""
        return self.with_given(verbose=0, skorch_callbacks=None, early_stopping=False)

    def history(self, own: "Epochs") -> "Epochs":
        """These epochs, after those of any previous model."""
        epochs = (self.previous.history if self.previous else []) + own
        return [row | {"epoch": i} for i, row in enumerate(epochs, 1)]

    def model(self, kind: type[E], history: "Epochs", **own: Any) -> E:
        """A model of this task, with the encoder's `own` fields."""
        return kind(
            graph=self.data.graph.gathered(),
            feature_maps=self.data.feature_maps,
            settings=self.settings,
            hook_parameters=self.hooks.parameters,
            history=self.history(history),
            **own,
        )

    def when_needed(self, compute: Callable[[np.random.Generator], T]) -> Lazy[T] | T:
        """Put off what no ranking needs, unless its inputs are large or elsewhere."""
        from ...training import all_threads

        seed = int(self.rng.integers(2**62))
        graph = self.data.graph
        options = self.options

        def run() -> T:
            # As in the fit, whatever state the caller that first needs it has set.
            with all_threads(options.n_threads), torch_defaults():
                return compute(np.random.default_rng(seed))

        is_here = options.device.type == "cpu" and not graph.on_cluster
        return Lazy(run) if is_here and len(graph.links) <= _MAX_PUT_OFF else run()

    def calibrators(
        self, compute: Callable[[np.random.Generator], Calibrators]
    ) -> Lazy[Calibrators] | Calibrators:
        return self.when_needed(compute) if self.calibrates else (None, None)


class Encoder:
    """A way to fit node vectors. A subclass writes `defaults` and `fit`.

    Importing its module must not import torch, so `fit` imports what trains.
    """

    #: The classes of its models, and of their parts, which are stored by their names.
    records: ClassVar[tuple[type, ...]] = ()
    #: Whether it can fit typed links, and whether its trials should try order.
    takes_relations: ClassVar[bool] = False
    reads_order: ClassVar[bool] = False
    #: Whether its `fit` calibrates. If not, a second fit without some links does.
    calibrates: ClassVar[bool] = False

    def defaults(
        self, given: EmbeddingParameters, data: PreparedGraph, before: Settings | None
    ) -> Settings:
        """What "auto" is for these data. Training may go on from settings `before`."""
        raise NotImplementedError

    def fit(self, task: Task) -> Embedding:
        raise NotImplementedError

    def settings(
        self,
        given: EmbeddingParameters,
        data: PreparedGraph,
        before: Settings | None = None,
    ) -> Settings:
        return resolved_settings(given, self.defaults(given, data, before))

    def n_components(self, graph: Graph) -> int:
        """What "auto" is."""
        return USUAL_COMPONENTS

    def recency(self, graph: Graph) -> Recency | None:
        """What ``half_life="auto"`` is for this log. With None, trial fits choose."""
        return None

    def selected(self, data: PreparedGraph) -> PreparedGraph:
        """Without the features that would do it harm."""
        return data

    def unused(self, given: EmbeddingParameters, hooks: Hooks) -> list[str]:
        """The parameters that are set, and mean nothing to it on any graph."""
        return []
