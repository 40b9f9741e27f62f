"""The similarities that eigenvectors can serve."""

from ..base._settings import Hooks
from ._map import Form


def form_of(hooks: Hooks) -> Form | None:
    """None for a similarity that is no plain inner product."""
    from ...nn import CSIPS, IPDS, IPS, SIPS, WIPS
    from ...training import build_similarity

    plain, signed = Form(False, 0), Form(True, 2)
    forms = {IPS: plain, CSIPS: plain, SIPS: Form(False, 1), IPDS: signed, WIPS: signed}
    return forms.get(type(build_similarity(hooks.make_similarity, "softmax")))


def require_form(hooks: Hooks, encoder: str) -> Form:
    if (form := form_of(hooks)) is None:
        kind = type(hooks.make_similarity("softmax")).__name__
        raise ValueError(
            f"encoder={encoder!r} has no form for the similarity {kind}. "
            "It serves the IPS, SIPS, IPDS, C-SIPS and WIPS embeddings."
        )
    return form
