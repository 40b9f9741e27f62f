"""What the displays share: finding the model, making axes, and drawing plain text."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..estimators import BaseEmbedding
from ..utils._escaping import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Where to draw. Importing a display must not need matplotlib.
OptionalAxes: TypeAlias = "Axes | None"


def find_embedding(estimator: BaseEstimator) -> BaseEmbedding:
    """The fitted embedding that `estimator` is, or holds."""
    check_is_fitted(estimator)
    todo = [estimator]
    for model in todo:
        if isinstance(model, BaseEmbedding):
            return model
        if isinstance(model, Pipeline):
            todo += [step for _, step in model.steps]
        for name in ("best_estimator_", "estimator_", "embedding_"):
            if hasattr(model, name):
                todo.append(getattr(model, name))
    raise TypeError(f"{type(estimator).__name__} holds no fitted embedding.")


def axes(ax: OptionalAxes, **options: Any) -> Any:
    """`ax`, or else the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    return plt.subplots(layout="compressed", **options)[1]


def svg_safe(text: object) -> str:
    """`text`, with escapes for the characters that XML, and so SVG, cannot hold."""
    return printable(text, in_file=True)


def keep_as_text(artists: Iterable[Any]) -> None:
    """Have users' words drawn as they are, in whatever installed fonts have them."""
    from matplotlib import font_manager, rcParams

    artists = list(artists)
    for text in artists:
        text.set_text(svg_safe(text.get_text()))
    missing = {ord(c) for text in artists for c in text.get_text() if c.isprintable()}
    families = list(rcParams["font.family"])
    usual = font_manager.findfont(font_manager.FontProperties())
    missing -= font_manager.get_font(usual).get_charmap().keys()
    for font in font_manager.fontManager.ttflist:
        if not missing:
            break
        # The "Last Resort" font claims every character, and draws a box for each.
        if font.style == "normal" and font.weight == 400 and "Resort" not in font.name:
            try:
                found = missing & font_manager.get_font(font.fname).get_charmap().keys()
            except (OSError, RuntimeError):  # Gone since it was listed, or a bitmap.
                continue
            families += [font.name] if found else []
            missing -= found
    for text in artists:
        text.set(parse_math=False, usetex=False, fontfamily=families)
