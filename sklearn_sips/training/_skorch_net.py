"""The skorch net."""

from contextlib import suppress
from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from skorch.history import History

from ..encoders import Settings
from ..nn import LazyAdam, LogisticLoss, PoissonLoss, SoftmaxLoss
from ._batches import LinkBatches
from ._callbacks import RunCallback, StopTraining
from ._node_encoders import Features
from ._users_callbacks import prints_log

_LOSSES = {"softmax": SoftmaxLoss, "logistic": LogisticLoss, "poisson": PoissonLoss}


class EmbeddingNet(NeuralNet):
    """A skorch net whose data set hands it whole batches."""

    def __init__(self, *args: Any, alpha: float = 0.0, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = alpha

    def __getstate__(self) -> dict[str, Any]:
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

    def get_default_callbacks(self) -> list[Any]:
        # The log would lay out its table even when silent.
        return [c for c in super().get_default_callbacks() if not prints_log(c)]

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        return dataset

    def train_step_single(self, batch: Any, **fit_params: Any) -> dict[str, Any]:
        inputs, targets = batch
        if not self.module_.training:
            self.module_.train()
        output = self.module_(inputs, self._features)
        loss = self.get_loss(output, targets, X=inputs, training=True)
        if loss.requires_grad:  # A Freezer may have left this step nothing to train.
            loss.backward()
        return {"loss": loss.detach(), "y_pred": output}

    def get_loss(
        self, y_pred: Any, y_true: Any, X: Any = None, training: bool = False
    ) -> Any:
        loss = self.criterion_(y_pred.scores, y_true) + y_pred.node_loss
        if not self.alpha:
            return loss
        # Known non-links pay no penalty: it cost up to 0.03 of AUC when they did.
        weight = y_true.weight * (y_true.count > 0)
        penalty = (y_pred.penalty * weight).mean() + y_pred.node_penalty
        return loss + self.alpha * penalty

    def train_on(self, batches: LinkBatches, features: Features) -> None:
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
    settings: Settings,
    device: torch.device | str = "cpu",
    callbacks: list[Any] | None = None,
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
    module: torch.nn.Module, settings: Settings, history: list[dict[str, Any]]
) -> EmbeddingNet:
    net = make_net(module, settings)
    net.history = History([{"batches": [], **row} for row in history])
    return net
