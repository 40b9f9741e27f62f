"""What ``LinkPredictor`` and the baselines learn from typed links."""

from ._baseline import FittedTypedBaseline
from ._training import fit_typed_predictor

__all__: list[str] = []
