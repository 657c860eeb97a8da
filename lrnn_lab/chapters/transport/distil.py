"""Turning a Transformer into RWKV-7, in three stages modelled on ARWKV's (Lin et al., 2025)."""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lrnn_core.models import LAYERS, Network


def student_of(teacher: Network, **options: Any) -> Network:
    """A copy in which each attention layer is a fresh RWKV-7 layer."""
    student: Any = copy.deepcopy(teacher)
    for block in student.blocks:
        block.layer = LAYERS["rwkv7"](teacher.embedding.embedding_dim, **options)
    return student


def alignment_loss(student: Network, teacher: Network, ids: Tensor) -> Tensor:
    """Stage 1: on the teacher's own inputs, each new layer gives what the attention layer gave."""
    errors = []
    for i, (new, old) in enumerate(zip(student.layers, teacher.layers, strict=True)):
        with torch.no_grad():
            x = teacher.layer_input(ids, i)
            wanted = old(x)
        errors.append(F.mse_loss(new(x), wanted))
    return torch.stack(errors).mean()


def distillation_loss(student: Network, teacher: Network, ids: Tensor) -> Tensor:
    """Stage 2: the KL divergence from the teacher's predictions. Stage 3 is ordinary training on the labels."""
    with torch.no_grad():
        wanted = teacher(ids).log_softmax(-1).flatten(0, 1)
    return F.kl_div(student(ids).log_softmax(-1).flatten(0, 1), wanted, log_target=True, reduction="batchmean")
