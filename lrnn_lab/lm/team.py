"""The processes that train one model: this one alone or, under `accelerate launch`, several."""

import contextlib
import os
from typing import Any

import torch
from torch import Tensor, nn

from lrnn_core.environment import pick_device


class Team:
    def __init__(self, device: str | torch.device) -> None:
        self.device = pick_device(device)
        self.rank = 0
        self.world_size = int(os.environ.get("WORLD_SIZE", 1))
        self._accelerator: Any = None
        if self.world_size > 1:
            self._accelerator = _accelerator(self.device)
            self.rank = self._accelerator.process_index
            if self.device.type != "cpu":
                self.device = self._accelerator.device

    def prepare(self, model: nn.Module) -> nn.Module:
        """A module whose backward pass averages the gradients over the team."""
        return self._accelerator.prepare_model(model) if self._accelerator else model

    def no_sync(self, prepared: nn.Module) -> contextlib.AbstractContextManager[None]:
        """A context in which gradients only add up, and are not yet averaged."""
        return self._accelerator.no_sync(prepared) if self._accelerator else contextlib.nullcontext()

    def mean(self, x: Tensor) -> Tensor:
        return self._accelerator.reduce(x, "mean") if self._accelerator else x

    def any(self, flag: bool) -> bool:
        """Whether it is set in some process."""
        return bool(self.mean(torch.tensor(float(flag), device=self.device)) > 0) if self._accelerator else flag

    def barrier(self) -> None:
        if self._accelerator:
            self._accelerator.wait_for_everyone()


def _accelerator(device: torch.device) -> Any:
    try:
        from accelerate import Accelerator
    except ImportError:
        raise ValueError('several processes need the extra: pip install ".[lm]"') from None
    accelerator = Accelerator(cpu=device.type == "cpu", mixed_precision="no")
    if accelerator.distributed_type.name not in ("MULTI_CPU", "MULTI_GPU"):
        raise ValueError("each process keeps the whole model; launch without DeepSpeed or FSDP")
    return accelerator
