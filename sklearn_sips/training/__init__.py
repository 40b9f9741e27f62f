"""The skorch loop, its callbacks, and devices. The names are internal."""

from ._callbacks import RunCallback, Validate, diverged
from ._devices import (
    all_threads,
    check_sparse_gradients,
    resolve_device,
    seeded_global_generator,
    to_device,
    top_on_device,
    torch_threads,
)
from ._loop import TrainingOptions, run_net
from ._modules import build_similarity, load_weights, weights_of
from ._products import (
    CPU,
    LINE,
    Products,
    Tall,
    check_spectral_memory,
    combine,
    inner,
    multiply,
    normal_rows,
    products_for,
)
from ._scorer import scorer_of
from ._skorch_net import Epochs, Output, net_with_history
from ._users_callbacks import without_run
