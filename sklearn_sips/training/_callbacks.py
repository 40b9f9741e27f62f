"""skorch callbacks: the learning-rate schedule, validation, and progress."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from skorch import NeuralNet
from skorch.callbacks import Callback
from skorch.history import History
from torch import Tensor
from tqdm import tqdm

from ..graph import Graph
from ..serving import Calibration
from ..utils._typing import Floats
from ..validation import HoldOut, Scores

M = TypeVar("M", bound=Scores)


class RunCallback(Callback):
    """A callback of ours. It serves one run, and is left out of a pickled net."""


class StopTraining(Exception):
    """Raised by a callback to end training in good order."""


class LinearDecay(RunCallback):
    """Scales the learning rate down to zero, leaving ``lr`` to users' schedulers."""

    def __init__(self, n_batches: Callable[[], int]) -> None:
        self.n_batches = n_batches
        # Not the history's length: LoadInitState brings an earlier run's history.
        self.n_epochs = 0

    def on_epoch_begin(self, net: NeuralNet, **kwargs: object) -> None:
        self.done_, self.n_epochs = float(self.n_epochs), self.n_epochs + 1

    def on_batch_begin(self, net: NeuralNet, **kwargs: object) -> None:
        left = 1 - self.done_ / net.max_epochs
        for group in net.optimizer_.param_groups:
            group["scale"] = group.get("relative_rate", 1.0) * left
        self.done_ += 1 / self.n_batches()


class DenseGradients(RunCallback):
    """For users' callbacks that handle gradients: torch cannot clip sparse ones."""

    def on_grad_computed(
        self,
        net: NeuralNet,
        named_parameters: Iterable[tuple[str, Tensor]],
        **kwargs: object,
    ) -> None:
        for _, parameter in named_parameters:
            if parameter.grad is not None:
                parameter.grad = parameter.grad.to_dense()


def diverged() -> ValueError:
    """The error for a model whose numbers are no longer finite."""
    return ValueError(
        "Training diverged: the loss or the vectors are no longer finite. Lower "
        "learning_rate_init, or raise alpha."
    )


def warn_if_diverged(
    history: History, learning_rate: float, earlier: float, *, afresh: bool
) -> None:
    """Warn if the last epoch's loss is well above that of the very first step, and
    above an `earlier` one of the same fit."""
    first = max(earlier, history[0, "batches", 0, "train_loss"])
    last = history[-1, "train_loss"]
    # A short run has had no time to settle, and a trained model has little to gain.
    margin = 0.1 if afresh and len(history) >= 10 else 1.0
    if last > first + margin * max(abs(first), 1.0):
        warnings.warn(
            f"Training diverged: the loss rose from {first:.3g} to {last:.3g}. Lower "
            f"learning_rate_init from {learning_rate:g}.",
            ConvergenceWarning,
            stacklevel=2,
        )


class StopOnNaN(RunCallback):
    """Raises where skorch would train on."""

    def on_batch_end(self, net: NeuralNet, loss: Tensor, **kwargs: object) -> None:
        if not np.isfinite(loss.item()):
            raise diverged()


class Validate(RunCallback, Generic[M]):
    """Scores the `held` pairs by a `snapshot` of the model. With `join`, that epoch is
    the last without them, and then the batches load its graph.

    With `record`, every epoch's history has ``valid_auc`` and ``valid_loss``. Once the
    pairs have joined they can say no more, and these are NaN.
    """

    def __init__(
        self,
        held: HoldOut,
        snapshot: Callable[[], M],
        record: bool,
        join: tuple[int, Graph] | None = None,
    ) -> None:
        self.held, self.snapshot, self.record, self.join = held, snapshot, record, join
        self.n_epochs = 0
        self.at_joining: M | None = None

    def on_epoch_end(
        self, net: NeuralNet, dataset_train: Any = None, **kwargs: object
    ) -> None:
        self.n_epochs += 1
        if self.record:
            self._record(net.history)
        if self.join and self.n_epochs == self.join[0]:
            self.at_joining = self.snapshot()
            dataset_train.load(self.join[1])

    def model(self) -> M:
        """The last one that had not trained on the pairs."""
        self._h(model := self.at_joining or self.snapshot())
        return model

    def _h(self, model: M) -> Floats:
        with np.errstate(all="ignore"):
            if not np.isfinite(h := model.h_of(self.held.pairs)).all():
                raise diverged()
        return h

    def _record(self, history: History) -> None:
        auc = loss = np.nan
        if self.at_joining is None:
            h, is_link = self._h(self.snapshot()), self.held.pairs.is_link
            auc = 0.5 if is_link.all() else float(roc_auc_score(is_link, h))
            loss = Calibration.fit(h, is_link).log_loss(h, is_link)
        for name, value, sign in (("valid_auc", auc, 1), ("valid_loss", loss, -1)):
            beaten = any(
                sign * row.get(name, np.nan) >= sign * value for row in history
            )
            history.record(name, value)
            history.record(f"{name}_best", not (beaten or np.isnan(value)))


class RestoreBest(RunCallback):
    """Stops when ``valid_auc`` stalls, and goes back to the best epoch's weights."""

    def __init__(self, patience: int) -> None:
        self.patience = patience

    def on_train_begin(self, net: NeuralNet, **kwargs: object) -> None:
        self.best_score_, self.best_epoch_ = -np.inf, 0
        self.best_weights_: dict[str, torch.Tensor] = {}

    def on_epoch_end(self, net: NeuralNet, **kwargs: object) -> None:
        net.history.record("held_out", True)
        epoch, score = len(net.history), net.history[-1, "valid_auc"]
        if score > self.best_score_:
            self.best_score_, self.best_epoch_ = score, epoch
            self.best_weights_ = {
                k: v.clone() for k, v in net.module_.state_dict().items()
            }
        elif epoch - self.best_epoch_ >= self.patience:
            raise StopTraining

    def on_train_end(self, net: NeuralNet, **kwargs: object) -> None:
        if self.best_weights_:
            net.module_.load_state_dict(self.best_weights_)


class Progress(RunCallback):
    """Advances a progress bar by one for each epoch."""

    def __init__(self, bar: tqdm) -> None:
        self.bar = bar

    def on_epoch_end(self, net: NeuralNet, **kwargs: object) -> None:
        last = net.history[-1]
        figures = {
            k: f"{last[k]:.4f}"
            for k in ("train_loss", "valid_auc")
            if np.isfinite(last.get(k, np.nan))
        }
        self.bar.set_postfix(figures, refresh=False)
        self.bar.update()
