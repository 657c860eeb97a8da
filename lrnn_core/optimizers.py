"""AdamW, Muon, a user's own, and SOAP (Vyas et al., 2024): AdamW in the eigenbases of each matrix's gradients."""

import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from .models import Network
from .settings import Settings

_FINAL_LEARNING_RATE = 1e-6
_EPS = 1e-8  # Adam's
Groups = list[dict[str, Any]]


def can_fuse(network: nn.Module) -> bool:
    """Whether torch has kernels that update all of these weights at once."""
    return all(p.device.type in ("cpu", "cuda") and not p.is_complex() for p in network.parameters())


def make_optimizer(network: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    undecayed = {getattr(module, name) for module in network.modules() for name in getattr(module, "undecayed", ())}
    decays = {p: p.ndim > 1 and p not in undecayed for p in network.parameters()}
    groups: Groups = [
        {"params": [p for p in decays if decays[p]], "weight_decay": settings.weight_decay},
        {"params": [p for p in decays if not decays[p]], "weight_decay": 0.0},
    ]
    if callable(settings.optimizer):
        return _users_own(settings.optimizer, groups, settings.learning_rate)
    if isinstance(network, Network) and (rate := _embedding_rate(network)) != 1:
        embedding = network.embedding.weight
        groups[0]["params"] = [p for p in groups[0]["params"] if p is not embedding]
        groups.append({"params": [embedding], "weight_decay": settings.weight_decay / rate, "lr_scale": rate})
    if settings.optimizer == "soap":
        return SOAP(groups, betas=(0.95, settings.adam_beta2), fused=can_fuse(network))
    if settings.optimizer == "muon":
        return _muon(network, groups, settings)
    return torch.optim.AdamW(groups, betas=(0.9, settings.adam_beta2), fused=can_fuse(network))


def _embedding_rate(network: Network) -> float:
    return getattr(network.layers[0], "embedding_rate", 1.0) if network.layers else 1.0


def _users_own(make: Callable[..., torch.optim.Optimizer], groups: Groups, peak: float) -> torch.optim.Optimizer:
    """A group whose rate the user has fixed keeps it as its peak, and follows the schedule in proportion."""
    takes_rate = "lr" in inspect.signature(make).parameters and "lr" not in getattr(make, "keywords", {})
    optimizer = make(groups, lr=peak) if takes_rate else make(groups)
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise TypeError(f"optimizer(groups) must return a torch optimiser, not {type(optimizer).__name__}")
    for group in optimizer.param_groups:
        group["lr_scale"] = float(group.get("lr", peak)) / peak
    return optimizer


def _muon(network: nn.Module, groups: Groups, settings: Settings) -> torch.optim.Optimizer:
    """Muon for the linear maps inside the blocks, scaled to share AdamW's rate, and AdamW for all else."""
    if not hasattr(torch.optim, "Muon"):
        raise ValueError(f"Muon needs torch 2.9 or later, and this is {torch.__version__}; upgrade it, or use soap")
    inside = getattr(network, "blocks", network)
    linear = {module.weight for module in inside.modules() if isinstance(module, nn.Linear)}
    hidden = [p for p in groups[0]["params"] if p in linear and not p.is_complex()]
    groups[0]["params"] = [p for p in groups[0]["params"] if p not in linear or p.is_complex()]
    return Together(
        torch.optim.Muon(hidden, weight_decay=settings.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups, betas=(0.9, settings.adam_beta2), fused=can_fuse(network)),
    )


class Together(torch.optim.Optimizer):
    """Several optimisers, each with weights of its own, that are stepped, scheduled and saved as one."""

    def __init__(self, *parts: torch.optim.Optimizer) -> None:
        super().__init__([group for part in parts for group in part.param_groups], {})
        self.parts = parts

    def step(self) -> None:  # type: ignore[override]
        groups = iter(self.param_groups)  # loading a state replaces the groups and the state, so hand them out anew
        for part in self.parts:
            part.param_groups = [next(groups) for _ in part.param_groups]
            part.state = self.state
            part.step()


def learning_rate(settings: Settings, step: int) -> float:
    """A linear warm-up, then a cosine, or with `cooldown` a constant rate and a linear decay. Steps count from 1."""
    warmup = settings.warmup * settings.steps
    if step <= warmup:
        return settings.learning_rate * step / warmup
    if settings.cooldown:
        share = min(1.0, (settings.steps - step + 1) / min(settings.cooldown * settings.steps, settings.steps - warmup))
    else:
        share = (1 + math.cos(math.pi * max(0, step - 1 - warmup) / (settings.steps - warmup))) / 2
    floor = min(_FINAL_LEARNING_RATE, settings.learning_rate)
    return floor + (settings.learning_rate - floor) * share


class SOAP(torch.optim.Optimizer):
    """Weights of one shape are stacked and updated together, since small models wait on Python, not on arithmetic.

    The first step only measures the bases. Anything but a real matrix with sides of at most `largest` gets plain AdamW.
    A stack's state is kept with its first weight: Adam's `step`, `mean` and `square`, and for each side of a matrix,
    `left` and `right`, the running mean of G G^T or G^T G, and its eigenvectors, such as `left_basis`.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 3e-3,
        betas: tuple[float, float] = (0.95, 0.95),
        weight_decay: float = 0.0,
        refresh: int = 10,
        largest: int = 256,
        fused: bool = False,
    ) -> None:
        options = {"betas": betas, "weight_decay": weight_decay, "refresh": refresh, "largest": largest}
        super().__init__(params, {"lr": lr, "fused": fused} | options)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            stacks: dict[tuple[torch.Size, torch.dtype], list[Tensor]] = {}
            for p in group["params"]:
                stacks.setdefault((p.shape, p.dtype), []).append(p)
            weights, changes = [], []
            for stack in stacks.values():
                G = torch.stack([torch.zeros_like(p) if p.grad is None else p.grad for p in stack])
                state = self.state[stack[0]]
                if not state:
                    state.update(_first_state(G, group))
                    continue
                for p, change in zip(stack, _direction(G, state, group).unbind(), strict=True):
                    if p.grad is not None:
                        weights.append(p)
                        changes.append(change)
            if weights and group["weight_decay"]:
                torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            if weights:
                torch._foreach_sub_(weights, changes, alpha=group["lr"])


def _first_state(G: Tensor, group: dict[str, Any]) -> dict[str, Tensor]:
    state = {"step": torch.zeros(()), "mean": torch.zeros_like(G), "square": torch.zeros_like(G)}
    if G.ndim == 3 and max(G.shape[1:]) <= group["largest"] and not G.is_complex():
        _, beta2 = group["betas"]
        for side, gram in (("left", G @ G.mT), ("right", G.mT @ G)):
            state[side] = (1 - beta2) * gram
            eigenvectors = torch.linalg.eigh(gram.cpu().double()).eigenvectors.flip(-1)  # the strongest first
            state[f"{side}_basis"] = eigenvectors.to(G).contiguous()
    return state


def _direction(G: Tensor, state: dict[str, Tensor], group: dict[str, Any]) -> Tensor:
    """One step of Algorithm 3 of Vyas et al. for a stack of gradients G: what to subtract, at a rate of 1."""
    beta1, beta2 = group["betas"]
    t = int(state["step"].add_(1))
    bias_correction = (1 - beta2**t) ** 0.5 / (1 - beta1**t)
    mean = state["mean"].lerp_(G, 1 - beta1)
    if "left" not in state:
        square = state["square"].lerp_(G * G.conj(), 1 - beta2)
        return bias_correction * mean / (square.sqrt() + _EPS)

    # Adam in the bases L [stack, m, m] and R [stack, n, n]. `square` is kept in those bases, and `mean` is not.
    L, R = state["left_basis"], state["right_basis"]
    square = state["square"].lerp_((L.mT @ G @ R).square(), 1 - beta2)
    rotated = bias_correction * (L.mT @ mean @ R) / (square.sqrt() + _EPS)
    direction = L @ rotated @ R.mT

    state["left"].baddbmm_(G, G.mT, beta=beta2, alpha=1 - beta2)
    state["right"].baddbmm_(G.mT, G, beta=beta2, alpha=1 - beta2)
    if t % group["refresh"] == 0:
        state["left_basis"], rows = _refreshed(state["left"], L)
        state["right_basis"], columns = _refreshed(state["right"], R)
        state["square"] = square.take_along_dim(rows[:, :, None], 1).take_along_dim(columns[:, None], 2).contiguous()
    return direction


def _refreshed(gram: Tensor, basis: Tensor) -> tuple[Tensor, Tensor]:
    """A basis after one round of power iteration, the strongest direction first, and where each vector was before."""
    moved = gram @ basis
    eigenvalues = (basis * moved).sum(1)
    order = eigenvalues.argsort(dim=-1, descending=True, stable=True)
    return torch.linalg.qr(moved.take_along_dim(order[:, None], 2)).Q.contiguous(), order
