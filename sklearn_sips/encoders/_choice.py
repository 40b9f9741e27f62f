"""The encoders by name, which of them "auto" is, and what a fit has no use for."""

import warnings

from scipy.sparse import issparse

from ..features import PreparedGraph
from ..utils._validation import check_choice, is_auto
from .base._encoder import Encoder
from .base._forms import form_of
from .base._model import Embedding
from .base._parameters import EmbeddingParameters, check_values
from .base._settings import Hooks, Settings
from .graph_network._encoder import GraphNetwork
from .network._encoder import Network
from .spectral._encoder import Spectral

ENCODERS: dict[str, Encoder] = {
    "table": Network("table"),
    "network": Network("network"),
    "graph_network": GraphNetwork(),
    "spectral": Spectral(),
}
# Below these, a table ranks as well as the graph network, and is quicker.
_MIN_LINKS, _MIN_COMPONENTS = 100, 8
# Beyond these, distilling would take many times as long as the spectral encoder.
_MAX_LINKS, _MAX_NODES = 2_000_000, 400_000


def check_parameters(given: EmbeddingParameters) -> None:
    check_values(given)
    if not hasattr(given, "make_encoder"):  # Else it may be the subclass's own.
        check_choice("encoder", given.encoder, ("auto", *ENCODERS))


def choose_encoder(
    given: EmbeddingParameters,
    hooks: Hooks,
    data: PreparedGraph,
    previous: Embedding | None,
    *,
    distils: bool,
) -> str:
    """Unless it `distils`, the spectral encoder takes the graph network's place."""
    if isinstance(given.encoder, str) and given.encoder in ENCODERS:
        return given.encoder
    if previous is not None:
        return previous.settings.encoder
    graph = data.graph
    # Without a penalty the aim is to reconstruct the graph, which takes a table.
    if (
        graph.typed
        or len(graph.links) < _MIN_LINKS
        or int(given.n_components) < _MIN_COMPONENTS
        or given.alpha == 0
        or ENCODERS["graph_network"].unused(given, hooks)
        or form_of(hooks) is None
    ):
        return "network" if any(data.feature_maps) else "table"
    n_nodes = sum(graph.shape[: 1 + graph.bipartite])
    if distils and len(graph.links) <= _MAX_LINKS and n_nodes <= _MAX_NODES:
        return "graph_network"
    return "spectral"


def auto_components(
    given: EmbeddingParameters, hooks: Hooks, data: PreparedGraph
) -> int:
    """For a first fit. `given` and `hooks` have the usual number meanwhile."""
    name = choose_encoder(given, hooks, data, None, distils=True)
    return ENCODERS[name].n_components(data.graph)


def warn_of_unused(
    given: EmbeddingParameters,
    hooks: Hooks,
    settings: Settings,
    data: PreparedGraph,
) -> None:
    """Name each parameter that is set, but changes nothing in this fit."""
    encoder = settings.encoder
    unused = ENCODERS[encoder].unused(given, hooks)
    features = [m for m in data.matrices if m is not None]
    sides = zip(settings.hidden_layer_sizes, data.matrices, strict=True)
    has_layer = any(
        widths for widths, m in sides if m is None or not hooks.make_encoder
    )
    is_sparse = (
        encoder == "network" and any(map(issparse, features)) and not hooks.make_encoder
    )
    has_no_effect = {
        "activation": given.activation != "relu" and not has_layer,
        "dropout": settings.dropout
        and not is_auto(given.dropout)
        and not (has_layer or is_sparse),
        "hidden_layer_sizes": hooks.make_encoder
        and not (has_layer or is_auto(given.hidden_layer_sizes)),
        "node_offsets": encoder in ("table", "network")
        and not features
        and not is_auto(given.node_offsets),
    }
    unused += [name for name in has_no_effect if has_no_effect[name]]
    notes = []
    if unused:
        notes.append(
            f"encoder={encoder!r} has no use for {', '.join(unused)} in this fit."
        )
    if given.n_iter_no_change != 10 and not given.early_stopping:
        notes.append("n_iter_no_change needs early_stopping=True.")
    for note in notes:
        warnings.warn(note, stacklevel=6)
