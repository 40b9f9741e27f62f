"""The skorch net."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping
from skorch.history import History
from torch import Tensor

from ..nn import LazyAdam, LogisticLoss, PairTargets, PoissonLoss, SoftmaxLoss
from ._callbacks import RunCallback, StopTraining
from ._users_callbacks import prints_log

#: A row of numbers for each epoch.
Epochs = list[dict[str, float]]
_LOSSES = {"softmax": SoftmaxLoss, "logistic": LogisticLoss, "poisson": PoissonLoss}


@dataclass(frozen=True)
class Output:
    """A batch's scores, and each pair's penalty before ``alpha``.

    In a directed graph, a node that links to none is never a pair's source, and one
    that none links to never a target. Such vectors would only be pushed away, and come
    to score highly with each other. So such one-sided nodes have a loss and a penalty
    of their own.
    """

    scores: object
    penalty: Tensor
    node_loss: Tensor | float
    node_penalty: Tensor | float


class Schedule(Protocol):
    """What the loop reads of an encoder's settings."""

    @property
    def loss(self) -> str: ...
    @property
    def alpha(self) -> float: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def max_iter(self) -> int: ...


class Batches(Protocol):
    """An epoch's batches, each the module's input and the loss's targets."""

    @property
    def n_batches(self) -> int: ...

    def __iter__(self) -> Iterator[tuple[object, object]]: ...


class EmbeddingNet(NeuralNet):
    """A skorch net whose data set hands it whole batches."""

    def __init__(self, *args: object, alpha: float = 0.0, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = alpha

    def __getstate__(self) -> dict[str, object]:
        """For ``Checkpoint(f_pickle=...)``: the net, without the run's data."""
        state = super().__getstate__()
        state.pop("_features", None)
        state["callbacks"] = [
            c for c in self.callbacks or () if not isinstance(c, RunCallback)
        ]
        state["callbacks_"] = [
            c for c in self.callbacks_ if not isinstance(c[1], RunCallback)
        ]
        return state

    def get_default_callbacks(self) -> list[Callback]:
        # The log would lay out its table even when silent.
        return [c for c in super().get_default_callbacks() if not prints_log(c)]

    def get_iterator(self, dataset: Batches, training: bool = False) -> Batches:
        return dataset

    def train_step_single(
        self, batch: tuple[object, PairTargets], **fit_params: object
    ) -> dict[str, object]:
        inputs, targets = batch
        if not self.module_.training:
            self.module_.train()
        output = self.module_(inputs, self._features)
        loss = self.get_loss(output, targets, X=inputs, training=True)
        if loss.requires_grad:  # A Freezer may have left this step nothing to train.
            loss.backward()
        return {"loss": loss.detach(), "y_pred": output}

    def get_loss(
        self,
        y_pred: Output,
        y_true: PairTargets,
        X: object = None,
        training: bool = False,
    ) -> Tensor:
        loss = self.criterion_(y_pred.scores, y_true) + y_pred.node_loss
        if not self.alpha:
            return loss
        # Known non-links pay no penalty: it cost up to 0.03 of AUC when they did.
        weight = y_true.weight * (y_true.count > 0)
        penalty = (y_pred.penalty * weight).mean() + y_pred.node_penalty
        return loss + self.alpha * penalty

    def train_on(self, batches: Batches, features: object) -> None:
        """Run skorch's loop. Unlike its own `fit`, this lets Ctrl-C through."""
        self._features = features
        self.notify("on_train_begin", X=batches, y=None)
        try:
            with torch.enable_grad(), suppress(StopTraining):
                self.fit_loop(batches)
        except KeyboardInterrupt:
            # skorch's EarlyStopping stops training with this exception too.
            if not any(
                isinstance(c, EarlyStopping) and c.misses_ >= c.patience
                for _, c in self.callbacks_
            ):
                raise
        finally:
            del self._features
        self.notify("on_train_end", X=batches, y=None)


def make_net(
    module: torch.nn.Module,
    settings: Schedule,
    device: torch.device | str = "cpu",
    callbacks: list[Callback] | None = None,
    rates: dict[str, float] | None = None,
) -> EmbeddingNet:
    """An initialised net around `module`; `rates` are relative ones, by parameter."""
    net = EmbeddingNet(
        module,
        getattr(module, "criterion", _LOSSES[settings.loss]),
        optimizer=LazyAdam,
        optimizer__betas=getattr(module, "betas", (0.9, 0.99)),
        optimizer__param_groups=[
            (name, {"relative_rate": rate}) for name, rate in (rates or {}).items()
        ],
        lr=settings.learning_rate,
        max_epochs=settings.max_iter,
        batch_size=settings.batch_size,
        alpha=settings.alpha,
        train_split=None,
        # Scoring callbacks would cache batches, which are no arrays.
        use_caching=False,
        callbacks=callbacks,
        verbose=any(map(prints_log, callbacks or ())),
        device=device,
    )
    return net.initialize()


def net_with_history(
    module: torch.nn.Module, settings: Schedule, history: Epochs
) -> EmbeddingNet:
    net = make_net(module, settings)
    net.history = History([{"batches": [], **row} for row in history])
    return net
