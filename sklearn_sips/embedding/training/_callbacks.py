"""skorch callbacks: the learning-rate schedule, validation, and progress."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from skorch.callbacks import Callback
from tqdm import tqdm

from ...base import Calibration
from ...graph import Graph
from ._batches import LinkBatches
from ._skorch_net import StopTraining
from ._validation import Validation


class LinearDecay(Callback):
    """Scales the learning rate down to zero, leaving ``lr`` to users' schedulers."""

    def __init__(self, batches: LinkBatches) -> None:
        self.batches = batches

    def on_epoch_begin(self, net: Any, **kwargs: Any) -> None:
        self.done_ = len(net.history) - 1.0

    def on_batch_begin(self, net: Any, **kwargs: Any) -> None:
        left = 1 - self.done_ / net.max_epochs
        for group in net.optimizer_.param_groups:
            group["scale"] = group.get("relative_rate", 1.0) * left
        self.done_ += 1 / self.batches.n_batches


class DenseGradients(Callback):
    """For users' callbacks that handle gradients: torch cannot clip sparse ones."""

    def on_grad_computed(self, net: Any, named_parameters: Any, **kwargs: Any) -> None:
        for _, parameter in named_parameters:
            if parameter.grad is not None:
                parameter.grad = parameter.grad.to_dense()

    @staticmethod
    def needed_by(callback: Any) -> bool:
        callback = callback[1] if isinstance(callback, tuple) else callback
        cls = callback if isinstance(callback, type) else type(callback)
        return getattr(cls, "on_grad_computed", None) is not Callback.on_grad_computed


def without_run(callback: Any) -> Any:
    """A user's callback without what a run left on it, such as the optimiser."""
    if isinstance(callback, tuple):
        return tuple(map(without_run, callback))
    if isinstance(callback, Callback):
        callback = copy(callback)
        callback.__dict__ = {k: v for k, v in vars(callback).items() if k[-1] != "_"}
    return callback


def diverged() -> ValueError:
    """The error for a model whose numbers are no longer finite."""
    return ValueError(
        "Training diverged: the loss or the vectors are no longer finite. Lower "
        "learning_rate_init, or raise alpha."
    )


class StopOnNaN(Callback):
    """Raises where skorch would train on."""

    def on_batch_end(self, net: Any, **kwargs: Any) -> None:
        if not np.isfinite(kwargs["loss"].item()):
            raise diverged()


class Validate(Callback):
    """Calibrates on held-out pairs, which join the training after epoch `join`.

    With `record`, every epoch's history has ``valid_auc`` and ``valid_loss``. Once the
    pairs have joined they can say no more, and the last figures are repeated.
    """

    def __init__(
        self,
        validation: Validation,
        score: Callable[[Validation], NDArray[Any]],
        graph: Graph,
        join: int | None,
        record: bool,
    ) -> None:
        self.validation = validation
        self.score = score
        self.graph = graph
        self.join = join
        self.record = record

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.joined_ = False
        self.figures_: dict[str, float] = {}

    def on_epoch_end(self, net: Any, dataset_train: Any = None, **kwargs: Any) -> None:
        joins = len(net.history) == self.join
        if not self.joined_ and (joins or self.record):
            self._measure()
        for name, value in self.figures_.items():
            net.history.record(name, value)
        if self.join is None:
            net.history.record("held_out", True)
        if joins:
            dataset_train.load(self.graph)
            self.joined_ = True

    def calibration(self) -> Calibration:
        """The calibration, once training has ended."""
        if not self.joined_:
            self._measure()
        return self.calibration_

    def _measure(self) -> None:
        h, is_link = self.score(self.validation), self.validation.is_link
        if not np.isfinite(h).all():
            raise diverged()
        self.calibration_ = Calibration.fit(h, is_link)
        if self.record:
            self.figures_ = {
                "valid_auc": 0.5 if is_link.all() else float(roc_auc_score(is_link, h)),
                "valid_loss": self.calibration_.log_loss(h, is_link),
            }


class RestoreBest(Callback):
    """Stops when ``valid_auc`` stalls, and goes back to the best epoch's weights."""

    def __init__(self, patience: int) -> None:
        self.patience = patience

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.best_score_, self.best_epoch_ = -np.inf, 0
        self.best_weights_: dict[str, torch.Tensor] = {}

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        epoch, score = len(net.history), net.history[-1, "valid_auc"]
        if score > self.best_score_:
            self.best_score_, self.best_epoch_ = score, epoch
            self.best_weights_ = {
                k: v.clone() for k, v in net.module_.state_dict().items()
            }
        elif epoch - self.best_epoch_ >= self.patience:
            raise StopTraining

    def on_train_end(self, net: Any, **kwargs: Any) -> None:
        if self.best_weights_:
            net.module_.load_state_dict(self.best_weights_)


class Progress(Callback):
    """Advances a progress bar by one for each epoch."""

    def __init__(self, bar: tqdm) -> None:
        self.bar = bar

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        last = net.history[-1]
        figures = {
            k: f"{last[k]:.4f}" for k in ("train_loss", "valid_auc") if k in last
        }
        self.bar.set_postfix(figures, refresh=False)
        self.bar.update()
