"""DeltaNet (Yang et al., 2024) and DeltaProduct (Siems et al., 2025): A is a product of factors I - beta k k^T.

A factor's eigenvalue along its unit key is 1 - beta. So beta in [0, 1] gives the range [0, 1], and beta in [0, 2]
gives [-1, 1].
"""

from typing import Any, ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_kernels.checks import widened
from lrnn_kernels.dense import DeltaOptions, DeltaWeights, delta_layer

from .. import ops
from .base import LinearRecurrence, ShortConvolution, unit_gate
from .dense import Linear, can_bypass, convolved
from .mamba import step_size_bias
from .norms import RMSNorm, unit_length


class Factors(NamedTuple):
    """What an input chooses, with n factors a token."""

    q: Tensor  # [B, T, H, K]
    k: Tensor  # [B, T, n, H, K]
    v: Tensor  # [B, T, n, H, K]
    beta: Tensor  # [B, T, n, H]
    decay: Tensor | None  # [B, T, H]


class DeltaProduct(LinearRecurrence):
    """
    Args:
        factors: Householder factors a token.
        gated: Also multiply the state by a learned decay in (0, 1), as Gated DeltaNet does.
        convolution: The size of a short convolution, followed by SiLU, on q, k and v; 0 for neither.
        saturating: Let beta reach the ends of its range exactly.
        beta_bias: Added to the first bias of each beta's logit, in half of the heads. With 2 they start near the top
            of the range, which in [-1, 1] is a reflection at every factor.
    """

    def __init__(
        self,
        width: int,
        *,
        eigenvalues: str = "[-1,1]",
        factors: int = 2,
        heads: int = 4,
        head_size: int = 16,
        gated: bool = False,
        convolution: int = 0,
        saturating: bool = False,
        beta_bias: float = 0.0,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        self.eigenvalues = ops.eigenvalue_range(eigenvalues)
        self.saturating = saturating
        self.backend = backend
        self.shape = (factors, heads, head_size)  # n, H, K
        sizes = [heads * head_size * count for count in (1, factors, factors)]
        self.to_qkv = nn.ModuleList(Linear(width, size, bias=False, backend=backend) for size in sizes)
        self.convolutions = nn.ModuleList(
            ShortConvolution(size, convolution, backend=backend) for size in sizes if convolution
        )
        self.to_beta = Linear(width, factors * heads, backend=backend)
        with torch.no_grad():
            self.to_beta.bias.view(factors, heads)[:, heads // 2 :] += beta_bias
        self.to_step = Linear(width, heads, backend=backend) if gated else None
        if self.to_step is not None:
            self.to_step.bias = nn.Parameter(step_size_bias(heads))
            self.log_rate = nn.Parameter(torch.empty(heads).uniform_(1, 16).log())
        self.norm = RMSNorm(head_size, backend=backend)
        self.out = Linear(heads * head_size, width, bias=False, backend=backend)

    def factors(self, x: Tensor) -> Factors:
        """The queries, unit keys, values, betas and decays that the input x chooses."""
        return self._factors(x, None)[0]

    def _factors(self, x: Tensor, histories: Any) -> tuple[Factors, list[Tensor | None]]:
        n, H, K = self.shape
        histories = list(histories or [None] * 3)
        qkv = []
        for i, projection in enumerate(self.to_qkv):
            if self.convolutions:
                z, histories[i] = convolved(x, projection, self.convolutions[i], histories[i])
            else:
                z = projection(x)
            qkv.append(z)
        dtype = widened(x.dtype)  # in bfloat16 a reflection is off -1 by up to 1%
        q = unit_length(qkv[0].unflatten(-1, (H, K)).to(dtype), self.backend)
        k = unit_length(qkv[1].unflatten(-1, (n, H, K)).to(dtype), self.backend)
        v = qkv[2].unflatten(-1, (n, H, K))
        s = unit_gate(self.to_beta(x).unflatten(-1, (n, H)).to(dtype), self.saturating)
        beta = 2 * s if self.eigenvalues == "[-1,1]" else s
        decay = None if self.to_step is None else torch.exp(-self.log_rate.exp() * F.softplus(self.to_step(x)))
        return Factors(q, k, v, beta, decay), histories

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        n, _, _ = self.shape
        S, histories = state or (None, None)
        (q, k, v, beta, decay), histories = self._factors(x, histories)
        k, v, beta = (z.flatten(1, 2) for z in (k, v, beta))  # [B, T * n, ...]
        o, S = ops.delta_rule(q, k, v, beta, decay=decay, num_householder=n, initial_state=S, backend=self.backend)
        return self._finish(x, o), (S, histories)

    def _finish(self, x: Tensor, o: Tensor) -> Tensor:
        return self.out(self.norm(o).flatten(2))

    def forward(self, x: Tensor) -> Tensor:
        y = self._in_one_kernel(x)
        return super().forward(x) if y is None else y

    def _in_one_kernel(self, x: Tensor) -> Tensor | None:
        """The output of `step` from no state, for a layer that is just as this file builds it, with no decay."""
        if torch.compiler.is_compiling() or type(self) not in (DeltaProduct, DeltaNet) or self.to_step is not None:
            return None
        parts: list[Any] = [*self.to_qkv, self.to_beta, self.norm, self.out, *self.convolutions]
        kinds = [Linear] * 4 + [RMSNorm, Linear] + [ShortConvolution] * len(self.convolutions)
        if not can_bypass(parts, kinds) or any(map(callable, vars(self).values())):
            return None
        q, k, v, beta, norm, out, *convolutions = parts
        if any(part.bias is not None for part in (q, k, v, out, *convolutions)):
            return None
        taps = [convolution.weight for convolution in convolutions]
        weights = DeltaWeights(q.weight, k.weight, v.weight, beta.weight, beta.bias, norm.weight, out.weight, *taps)
        options = DeltaOptions(self.shape, 2.0 if self.eigenvalues == "[-1,1]" else 1.0, self.saturating, norm.eps)
        return delta_layer(x, weights, options, self.backend)

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        _, keys, values, betas, decay = self.factors(x)
        _, _, K = self.shape
        I = torch.eye(K, dtype=keys.dtype, device=x.device)
        A = I if decay is None else decay[..., None, None] * I  # [B, T, H, K, K], once a factor has joined it
        B = 0 * I
        for k, v, beta in zip(keys[..., None].unbind(2), values[..., None].unbind(2), betas.unbind(2), strict=True):
            write = beta[..., None, None] * k
            factor = I - write @ k.mT
            A, B = factor @ A, factor @ B + write @ v.mT
        return A, B

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        _, _, K = self.shape
        o = torch.einsum("bthkv,bthk->bthv", states, self.factors(x).q) * K**-0.5
        return self._finish(x, o)


class DeltaNet(DeltaProduct):
    """One factor a token."""

    own_recipe: ClassVar[dict[str, Any]] = {
        "parity": {"learning_rate": 3e-2},  # takes beta near enough to 2
        "arithmetic": {"learning_rate": 2e-3, "beta_bias": 2.0},
        "brackets": {"beta_bias": 2.0},
    }

    def __init__(
        self,
        width: int,
        *,
        eigenvalues: str = "[-1,1]",
        heads: int = 4,
        head_size: int = 16,
        convolution: int = 0,
        saturating: bool = False,
        beta_bias: float = 0.0,
        backend: str = "auto",
    ) -> None:
        super().__init__(
            width, eigenvalues=eigenvalues, factors=1, heads=heads, head_size=head_size, convolution=convolution,
            saturating=saturating, beta_bias=beta_bias, backend=backend,
        )  # fmt: skip
