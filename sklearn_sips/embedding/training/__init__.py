"""Training through skorch: batches, the net and its callbacks."""

from ._batch_scorer import EmbeddingModule
from ._callbacks import diverged, without_run
from ._node_encoders import DeviceFeatures, FeatureEncoder, NodeEncoder, RowEncoder
from ._node_vectors import encode, fallback_vector
from ._run import Control, train
from ._skorch_net import EmbeddingNet, make_net

__all__: list[str] = []
