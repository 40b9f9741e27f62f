"""Training through skorch: batches, the net and its callbacks."""

from ._batch_scorer import EmbeddingModule
from ._focus import Focus
from ._node_encoders import DeviceFeatures, FeatureEncoder, NodeEncoder, RowEncoder
from ._node_vectors import encode, fallback_vector
from ._run import Control, Earlier, train
from ._skorch_net import EmbeddingNet, make_net
from ._targets import warn_unless_counts
from ._users_callbacks import without_run

__all__: list[str] = []
