"""skorch callbacks: the learning-rate schedule, validation, and progress."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from skorch.callbacks import Callback
from skorch.history import History
from torch import Tensor
from tqdm import tqdm

from .._calibration import Calibration
from ..graph import Graph, HoldOut


class RunCallback(Callback):
    """A callback of ours. It serves one run, and is left out of a pickled net."""


class StopTraining(Exception):
    """Raised by a callback to end training in good order."""


class LinearDecay(RunCallback):
    """Scales the learning rate down to zero, leaving ``lr`` to users' schedulers."""

    def __init__(self, batches: Any) -> None:
        self.batches = batches
        # Not the history's length: LoadInitState brings an earlier run's history.
        self.n_epochs = 0

    def on_epoch_begin(self, net: Any, **kwargs: Any) -> None:
        self.done_, self.n_epochs = float(self.n_epochs), self.n_epochs + 1

    def on_batch_begin(self, net: Any, **kwargs: Any) -> None:
        left = 1 - self.done_ / net.max_epochs
        for group in net.optimizer_.param_groups:
            group["scale"] = group.get("relative_rate", 1.0) * left
        self.done_ += 1 / self.batches.n_batches


class FreezeRows(RunCallback):
    """Drops the gradients of all table rows but the `movable` ones of each role."""

    def __init__(self, movable: list[Tensor]) -> None:
        self.movable = movable

    def on_grad_computed(self, net: Any, **kwargs: Any) -> None:
        for encoder, movable in zip(net.module_.encoders, self.movable, strict=False):
            for table in encoder.node_tables():
                if table.grad is not None:
                    table.grad = grad = table.grad.coalesce()
                    grad.values().mul_(movable[grad.indices()[0], None])


class DenseGradients(RunCallback):
    """For users' callbacks that handle gradients: torch cannot clip sparse ones."""

    def on_grad_computed(self, net: Any, named_parameters: Any, **kwargs: Any) -> None:
        for _, parameter in named_parameters:
            if parameter.grad is not None:
                parameter.grad = parameter.grad.to_dense()


def diverged() -> ValueError:
    """The error for a model whose numbers are no longer finite."""
    return ValueError(
        "Training diverged: the loss or the vectors are no longer finite. Lower "
        "learning_rate_init, or raise alpha."
    )


class StopOnNaN(RunCallback):
    """Raises where skorch would train on."""

    def on_batch_end(self, net: Any, **kwargs: Any) -> None:
        if not np.isfinite(kwargs["loss"].item()):
            raise diverged()


class Validate(RunCallback):
    """Scores held-out pairs, which join the training after epoch `join`, if ever.

    With `record`, every epoch's history has ``valid_auc`` and ``valid_loss``. Once the
    pairs have joined they can say no more, and these are NaN.
    """

    def __init__(
        self,
        validation: HoldOut,
        score: Callable[[HoldOut], NDArray[Any]],
        graph: Graph,
        join: int | None,
        record: bool,
    ) -> None:
        self.validation = validation
        self.score = score
        self.graph = graph
        self.join = join
        self.record = record
        self.n_epochs, self.h_at_joining = 0, None

    def on_epoch_end(self, net: Any, dataset_train: Any = None, **kwargs: Any) -> None:
        self.n_epochs += 1
        if self.record:
            self._record(net.history)
        if self.n_epochs == self.join:
            self.h_at_joining = self.h()
            dataset_train.load(self.graph)

    def h(self) -> Any:
        """The pairs' scores, from before any training on them."""
        if self.h_at_joining is not None:
            return self.h_at_joining
        if not np.isfinite(h := self.score(self.validation)).all():
            raise diverged()
        return h

    def _record(self, history: History) -> None:
        auc = loss = np.nan
        if self.h_at_joining is None:
            h, is_link = self.h(), self.validation.is_link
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

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.best_score_, self.best_epoch_ = -np.inf, 0
        self.best_weights_: dict[str, torch.Tensor] = {}

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        net.history.record("held_out", True)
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


class Progress(RunCallback):
    """Advances a progress bar by one for each epoch."""

    def __init__(self, bar: tqdm) -> None:
        self.bar = bar

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        last = net.history[-1]
        figures = {
            k: f"{last[k]:.4f}"
            for k in ("train_loss", "valid_auc")
            if np.isfinite(last.get(k, np.nan))
        }
        self.bar.set_postfix(figures, refresh=False)
        self.bar.update()
