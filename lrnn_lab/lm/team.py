"""The processes that train one model: this one alone or, under `accelerate launch`, several."""

import contextlib
import os
from typing import Any

import torch
from torch import Tensor, nn

from lrnn_core.environment import pick_device


class Team:
    def __init__(self, device: str | torch.device) -> None:
        self.device, self.rank, self.size = pick_device(device), 0, int(os.environ.get("WORLD_SIZE", 1))
        self._accelerator: Any = None
        if self.size > 1:
            try:
                from accelerate import Accelerator
            except ImportError:
                raise ValueError('several processes need the extra: pip install ".[lm]"') from None
            self._accelerator = Accelerator(cpu=self.device.type == "cpu", mixed_precision="no")
            if self._accelerator.distributed_type.name not in ("MULTI_CPU", "MULTI_GPU"):
                raise ValueError("each process keeps the whole model; launch without DeepSpeed or FSDP")
            self.rank = self._accelerator.process_index
            self.device = self.device if self.device.type == "cpu" else self._accelerator.device

    def share(self, model: nn.Module) -> nn.Module:
        """A module whose backward pass averages the gradients over the team."""
        return self._accelerator.prepare_model(model) if self._accelerator else model

    def privately(self, shared: nn.Module, on: bool) -> Any:
        """A context in which gradients only add up, and are not yet averaged."""
        return self._accelerator.no_sync(shared) if self._accelerator and on else contextlib.nullcontext()

    def mean(self, x: Tensor) -> Tensor:
        return self._accelerator.reduce(x, "mean") if self._accelerator else x

    def any(self, flag: bool) -> bool:
        """Whether it is set in some process."""
        return bool(self.mean(torch.tensor(float(flag), device=self.device)) > 0) if self._accelerator else flag

    def wait(self) -> None:
        if self._accelerator:
            self._accelerator.wait_for_everyone()
