"""Which encoder "auto" is, and what an encoder has no use for."""

import warnings
from dataclasses import replace

from scipy.sparse import issparse

from .._validation import is_auto
from ..encoders import Hooks, Settings
from ..features import PreparedGraph, are_informative
from ..spectral import form_of
from ._settings import ENCODERS, EmbeddingParameters

# Below these, a table ranks as well as the graph network, and is quicker.
_MIN_LINKS, _MIN_COMPONENTS = 100, 8
# Beyond these, distilling would take many times as long as the spectral encoder.
_MAX_LINKS, _MAX_NODES = 2_000_000, 300_000


def choose_encoder(
    given: EmbeddingParameters,
    hooks: Hooks,
    prepared: PreparedGraph,
    *,
    distils: bool = True,
) -> str:
    """Unless it `distils`, the spectral encoder takes the graph network's place."""
    if isinstance(given.encoder, str) and given.encoder in ENCODERS:
        return given.encoder
    graph, has_features = prepared.graph, any(prepared.feature_maps)
    by_pairs = "network" if has_features else "table"
    # Without a penalty the aim is to reconstruct the graph, which takes a table.
    if (
        _unused(given, hooks, "graph_network")
        or given.alpha == 0
        or len(graph.links) < _MIN_LINKS
        or given.n_components < _MIN_COMPONENTS
        or form_of(hooks) is None
    ):
        return by_pairs
    n_nodes = sum(graph.shape[: 1 + graph.bipartite])
    if distils and len(graph.links) <= _MAX_LINKS and n_nodes <= _MAX_NODES:
        return "graph_network"
    return "spectral"


def _unused(given: EmbeddingParameters, hooks: Hooks, encoder: str) -> list[str]:
    """The parameters that are set, and mean nothing to this encoder on any graph."""
    if encoder not in ("spectral", "graph_network"):
        return []
    is_set = {
        "loss": given.loss not in ("auto", "softmax"),
        "negative_components": hooks.parameters.get("negative_components", 0.25)
        != 0.25,
        "make_encoder": hooks.make_encoder is not None,
    }
    for name in ("alpha", "dropout", "node_offsets") * (encoder == "spectral"):
        is_set[name] = not is_auto(getattr(given, name))
    return [name for name in is_set if is_set[name]]


def warn_of_unused(
    given: EmbeddingParameters,
    hooks: Hooks,
    settings: Settings,
    prepared: PreparedGraph,
) -> None:
    """Name each parameter that is set, but changes nothing in this fit."""
    encoder, unused = settings.encoder, _unused(given, hooks, settings.encoder)
    features = [m for m in prepared.matrices if m is not None]
    sides = zip(settings.hidden_layer_sizes, prepared.matrices, strict=True)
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


def without_irrelevant_features(prepared: PreparedGraph) -> PreparedGraph:
    """Leave out each side's features that a test finds unrelated to the links."""
    graph, sides = prepared.graph, []
    for side in range(1 + graph.bipartite):
        matrix = prepared.matrices[side]
        if matrix is not None and not are_informative(matrix, graph, side):
            matrix = None
            warnings.warn(
                f"{('node', 'target')[side]}_features show no relation to the links, "
                "so they are not used.",
                stacklevel=5,
            )
        sides.append(matrix)
    return replace(prepared, matrices=(sides[0], sides[-1]))
