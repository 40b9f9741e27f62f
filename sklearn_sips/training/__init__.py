"""Training through skorch: batches, the net and its callbacks. All internal."""

from ._architecture import build_module, build_similarity, load_weights, weights_of
from ._batch_scorer import Output
from ._callbacks import Validate, diverged
from ._devices import (
    all_threads,
    resolve_device,
    to_device,
    top_on_device,
    torch_threads,
)
from ._fit import fit_network
from ._local_update import LocalUpdate
from ._loop import Factors, Trained, TrainingOptions, WarmStart, run_net, when_needed
from ._node_encoders import DeviceFeatures
from ._node_vectors import encode, node_vectors
from ._scorer import scorer_of
from ._skorch_net import net_with_history
from ._typed_fit import TypedRun, build_typed_module
from ._users_callbacks import without_run

__all__: list[str] = []
