"""What the kernel machines share: targets, prediction and storage."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..persistence import StoredEstimator
from ..utils._records import shallow_copy
from ..utils._typing import Floats, Table
from ._gaussian import KernelFunction
from ._machines import LocalMachines


class KernelMachine(StoredEstimator):
    """A subclass writes ``_train``, which may also set fitted attributes."""

    _model: LocalMachines

    def _check_training(self, X: Table, y: ArrayLike) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def _train(self, X: Floats, targets: Floats) -> LocalMachines:
        raise NotImplementedError

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Fit the machine.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, in any units.
        y : array-like of shape (n_samples,)
            The targets.

        Returns
        -------
        self
            The fitted estimator.
        """
        fitted = shallow_copy(self)  # A fit that fails leaves this one as it was.
        fitted._reset()
        fitted._model = fitted._train(*fitted._check_training(X, y))
        self.__dict__ = fitted.__dict__
        return self

    @property
    def kernel_(self) -> KernelFunction:
        check_is_fitted(self)
        return self._model.kernel

    def _check_rows(self, X: Table) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _values(self, X: Table) -> Floats:
        X = self._check_rows(X)
        values = self._model(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def _dump(self) -> dict[str, Any]:
        return self._model.dump()

    def _load(self, state: dict[str, Any]) -> None:
        self._model = LocalMachines.load(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")


class KernelRegressor(RegressorMixin, KernelMachine):
    def _check_training(self, X: Table, y: ArrayLike) -> tuple[Floats, Floats]:
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        return rows, targets.astype(np.float64)[:, None]

    def predict(self, X: Table) -> Floats:
        """The predicted target of each row."""
        return self._values(X)


class KernelClassifier(ClassifierMixin, KernelMachine):
    def _check_training(self, X: Table, y: ArrayLike) -> tuple[Floats, Floats]:
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y must have at least two classes; got one class.")
        targets = np.where(codes[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        return rows, targets[:, 1:] if len(self.classes_) == 2 else targets

    def decision_function(self, X: Table) -> Floats:
        """Each class's score against the rest; for two classes, the second one's."""
        return self._values(X)

    def predict(self, X: Table) -> np.ndarray:
        """The class with the highest score for each row."""
        scores = self._values(X)
        best = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
        return self.classes_[best]
