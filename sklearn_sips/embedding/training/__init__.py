"""Training through skorch: batches, the net and its callbacks."""

from ._batch_scorer import MASKED, EmbeddingModule, Output
from ._callbacks import Validate, diverged
from ._focus import Focus
from ._loop import Control, joined_history, run_net
from ._network_run import Earlier, train
from ._node_encoders import DeviceFeatures, FeatureEncoder, NodeEncoder, RowEncoder
from ._node_vectors import encode, fallback_vector
from ._placement import Placement
from ._skorch_net import EmbeddingNet, make_net
from ._snapshot import Snapshot, fit_chances
from ._targets import warn_unless_counts
from ._users_callbacks import without_run

__all__: list[str] = []
