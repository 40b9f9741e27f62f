"""Meeting torch as the caller has set it up. Importing this does not import torch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Undo the caller's inference mode, autocast and default device, in this thread."""
    import torch

    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        if torch.empty(0).device.type != "cpu":  # Setting it slows every operation.
            stack.enter_context(torch.device("cpu"))
        yield


def tensor_values(tensor: Any) -> np.ndarray:
    """Those of a tensor on any device, which may need gradients or be in bfloat16."""
    tensor = tensor.detach().cpu().to_dense()
    return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
