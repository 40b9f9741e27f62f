"""The hierarchical and localized kernel machines beside their usual rivals."""

from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from _common import Row, Run, in_new_process, main, show
from _peers import ask_peer
from peers._peak import peak_gigabytes
from sklearn.base import BaseEstimator
from sklearn.datasets import make_friedman1
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from sklearn_sips.kernels import (
    HierarchicalKernelClassifier,
    HierarchicalKernelRegressor,
    LocalizedKernelClassifier,
    LocalizedKernelRegressor,
)

TABLES = "cadata", "covtype", "magic", "cod", "cpusmall", "cycle", "letter", "updrs"


def load_table(data: Path, name: str) -> np.ndarray:
    """The features, then the target."""
    files = ["cod", "cod_test"] if name == "cod" else [name]
    table = pd.concat(pd.read_csv(data / "tables" / f"{file}.csv.gz") for file in files)
    dropped = ["subject", "motor_UPDRS"] if name == "updrs" else []
    return table.drop(columns=dropped).to_numpy(float)


def split_table(data: Path, name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    table = np.random.default_rng(seed).permutation(
        minmax_scale(load_table(data, name), (-1, 1))
    )
    n_train = min(7000, int(0.8 * len(table)))
    return table[:n_train], table[n_train : n_train + 5000]


class TunedKernelRidge(BaseEstimator):
    """Width and ridge by the exact leave-one-out error on 1,500 rows."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "TunedKernelRidge":
        self.mean_, errors = y.mean(), {}
        for gamma in 2.5 ** np.arange(-4, 4) / X.var(axis=0).sum():
            values, vectors = np.linalg.eigh(rbf_kernel(X[:1500], gamma=gamma))
            rotated = vectors.T @ (y[:1500] - self.mean_)
            for alpha in np.logspace(-5, 1, 13):
                inverse = 1 / (values + alpha)
                left = vectors @ (inverse * rotated) / (vectors**2 @ inverse)
                errors[gamma, alpha] = np.mean(left**2)
        gamma, alpha = min(errors, key=errors.get)
        self.model_ = KernelRidge(alpha, kernel="rbf", gamma=gamma).fit(
            X, y - self.mean_
        )
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X) + self.mean_


def _timed(model: Any, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, float]:
    with threadpool_limits(1):
        start = process_time()
        model.fit(train[:, :-1], train[:, -1])
        seconds = process_time() - start
        return model.predict(test[:, :-1]), seconds


def _table(data: Path, seed: int, name: str) -> Row:
    train, test = split_table(data, name, seed)
    models = {
        "hierarchical": HierarchicalKernelRegressor(random_state=seed),
        "RBF ridge": TunedKernelRidge(),
        "forest": RandomForestRegressor(max_features=1 / 3, random_state=seed),
        "boosting": HistGradientBoostingRegressor(random_state=seed),
    }
    row: Row = {"table": name}
    for label, model in models.items():
        predicted, seconds = _timed(model, train, test)
        row[label] = np.mean((predicted.clip(-1, 1) - test[:, -1]) ** 2)
        row.setdefault("our seconds", seconds)
    return row


def tables(run: Run) -> None:
    show("Mean squared error", run.rows(_table, 5, TABLES), "table")


def _covtype(data: Path, seed: int, label: str) -> Row:
    table = load_table(data, "covtype")
    table[:, :-1] = minmax_scale(table[:, :-1])
    train, test = table[:-20_000], table[-20_000:]
    if label == "liquidSVM":
        return {
            "model": label,
            **ask_peer("liquid_svm", train=train, test=test, seed=seed),
        }
    model = {
        "localized": LocalizedKernelClassifier(),
        "localized, learnt kernel": LocalizedKernelClassifier(
            kernel=HierarchicalKernelClassifier()
        ),
        "forest": RandomForestClassifier(),
    }[label]
    predicted, seconds = _timed(model.set_params(random_state=seed), train, test)
    return {
        "model": label,
        "error": np.mean(predicted != test[:, -1]),
        "seconds": seconds,
    }


def covtype(run: Run) -> None:
    labels = "localized", "liquidSVM", "localized, learnt kernel", "forest"
    show("covtype, 83,071 rows, one thread", run.rows(_covtype, 5, labels), "model")


def _generated(n_rows: int) -> Row:
    X, y = make_friedman1(n_rows, noise=1.0, random_state=0)
    with threadpool_limits(1):
        start = process_time()
        model = LocalizedKernelRegressor(random_state=0).fit(X, y)
        seconds = process_time() - start
    X, y = make_friedman1(20_000, random_state=1)
    error = np.mean((model.predict(X) - y) ** 2)
    return {
        "rows": n_rows,
        "excess error": error,
        "seconds": seconds,
        "GB": peak_gigabytes(),
    }


def growth(run: Run) -> None:
    rows = [in_new_process(_generated, n) for n in (10**5, 3 * 10**5, 10**6)]
    show("LocalizedKernelRegressor on Friedman's first problem", rows, "rows")


if __name__ == "__main__":
    main(__doc__, tables, covtype, growth)
