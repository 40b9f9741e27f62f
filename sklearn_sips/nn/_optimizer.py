"""Adam whose step costs nothing for the table rows that a batch did not touch."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor


class LazyAdam(torch.optim.Optimizer):
    """Adam for dense and row-sparse gradients alike.

    A sparse gradient updates only its own rows, and each row counts its own steps
    for the bias correction, so a rarely seen node takes steps of the usual size.

    Parameters
    ----------
    params : iterable of Tensor or dict
        The parameters or parameter groups.
    lr : float, default=0.01
        The learning rate. A group's ``"scale"`` multiplies it.
    betas : tuple of float, default=(0.9, 0.99)
        The decay rates of the first and second moments.
    eps : float, default=1e-12
        Added to the denominator. Small, since a mean over a large batch leaves each
        row a tiny gradient.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 0.01,
        betas: tuple[float, float] = (0.9, 0.99),
        eps: float = 1e-12,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "scale": 1.0})

    # The inherited versions of the next two methods import torch's compiler, which
    # takes longer than a small fit.
    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add parameters, with options of their own."""
        params = param_group["params"]
        params = [params] if isinstance(params, Tensor) else list(params)
        self.param_groups.append({**self.defaults, **param_group, "params": params})

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget all gradients."""
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one step, after calling `closure` if there is one."""
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        self._update(parameter, parameter.grad, group)
        return loss

    def _update(self, parameter: Tensor, grad: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if not state:
            state["square"] = torch.zeros_like(parameter)
            state["steps"] = parameter.new_zeros(
                (len(parameter), 1) if grad.is_sparse else ()
            )
        whole: tuple[Tensor, ...] = parameter, state["square"], state["steps"]
        if group["betas"][0]:
            if "mean" not in state:
                state["mean"] = torch.zeros_like(parameter)
            whole += (state["mean"],)
        if not grad.is_sparse:
            _adam(whole, grad, group)
            return
        grad = grad.coalesce()
        rows = grad.indices()[0]
        parts = tuple(tensor.index_select(0, rows) for tensor in whole)
        _adam(parts, grad.values(), group)
        for tensor, part in zip(whole, parts, strict=True):
            tensor.index_copy_(0, rows, part)


def _adam(state: tuple[Tensor, ...], grad: Tensor, group: dict[str, Any]) -> None:
    parameter, square, steps = state[:3]
    beta1, beta2 = group["betas"]
    steps += 1
    mean = state[3].lerp_(grad, 1 - beta1) if beta1 else grad
    square.mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
    correction = (1 - beta1**steps) / (1 - beta2**steps).sqrt()
    denominator = square.sqrt().add_(group["eps"]).mul_(correction)
    parameter.addcdiv_(mean, denominator, value=-group["lr"] * group["scale"])
