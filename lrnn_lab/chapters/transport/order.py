"""Does a memory know the order of two changes to a stored vector? The smallest test of a right-hand factor."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_core.names import choose
from lrnn_core.settings import Settings
from lrnn_lab.runs.fitting import fit

SIZE = 4
"""Of the stored vector."""
RIGHTS = ("none", "diagonal", "householder")
ORDERS = torch.tensor([[0, 1], [1, 0]])
"""The words `ab` and `ba`."""


def changes() -> Tensor:
    """`a` turns entries 1 and 2 of a row by a quarter turn, and `b` entries 2 and 3. [2, SIZE, SIZE]"""
    both = torch.eye(SIZE).repeat(2, 1, 1)
    both[0, :2, :2] = both[1, 1:3, 1:3] = torch.tensor([[0.0, 1.0], [-1.0, 0.0]])
    return both


def changed(v: Tensor, words: Tensor) -> Tensor:
    """The right answers: each row of v [B, SIZE], after the changes in its row of `words` [B, 2]."""
    first, second = changes()[words].unbind(1)
    return (v[:, None] @ first @ second)[:, 0]


def legendre_memory(rows: int, step: float = 0.1) -> Tensor:
    """One step of HiPPO's scaled Legendre memory (Gu et al., 2020), with a fixed step size."""
    root = (2 * torch.arange(rows) + 1).sqrt()
    return torch.matrix_exp(-step * (root.outer(root).tril(-1) + torch.diag(torch.arange(rows) + 1.0)))


class OrderMemory(nn.Module):
    """H <- A H R(x) + B(x), with A fixed and a linear read-out. The first token carries v, and the others do not.

    Args:
        right: What R may be: the identity, a diagonal matrix, or a product of two Householder factors.
        rank: Each token writes a sum of this many outer products.
    """

    A: Tensor

    def __init__(self, right: str, rank: int, rows: int = 8, columns: int = 8) -> None:
        super().__init__()
        self.right = choose("right", right, RIGHTS)
        self.register_buffer("A", legendre_memory(rows))
        self.where = nn.Parameter(torch.randn(3, rows, rank) / math.sqrt(rows * rank))  # for a, b and the first token
        self.letters = nn.Parameter(torch.randn(2, rank, columns) / 10)
        self.value = nn.Linear(SIZE, rank * columns)
        self.gates = nn.Parameter(1 + torch.randn(2, columns))
        self.keys = nn.Parameter(torch.randn(2, 2, columns))  # [letter, factor, columns]
        self.betas = nn.Parameter(torch.randn(2, 2))
        self.read = nn.Linear(rows * columns, SIZE)

    def transports(self) -> Tensor:
        """R for each letter, [2, columns, columns]."""
        I = torch.eye(self.gates.shape[1])
        if self.right == "none":
            return I.expand(2, -1, -1)
        if self.right == "diagonal":
            return torch.diag_embed(self.gates.tanh())
        k = F.normalize(self.keys, dim=-1)
        factors = I - 2 * self.betas.sigmoid()[..., None, None] * k[..., None] * k[..., None, :]
        return factors[:, 0] @ factors[:, 1]

    def forward(self, v: Tensor, words: Tensor) -> Tensor:
        R, B = self.transports(), self.where[:2] @ self.letters
        H = self.where[2] @ self.value(v).unflatten(-1, self.letters.shape[1:])  # [B, rows, columns]
        for letters in words.unbind(1):
            H = self.A @ H @ R[letters] + B[letters]
        return self.read(H.flatten(1))


def trained_memory(right: str, rank: int, seed: int, steps: int = 600) -> OrderMemory:
    """On the words `ab` and `ba`, by squared error."""
    torch.manual_seed(seed)
    model = OrderMemory(right, rank)

    def loss(_: int) -> Tensor:
        v, words = torch.randn(64, SIZE), ORDERS[torch.randint(2, (64,))]
        return F.mse_loss(model(v, words), changed(v, words))

    fit(model, loss, Settings(steps=steps, learning_rate=0.03))
    return model


@torch.no_grad()
def errors(model: OrderMemory) -> dict[str, float]:
    """Squared errors in the mean of the two orders' answers, and in their difference. Answering 0 scores 1 in each."""
    v = torch.randn(4096, SIZE, generator=torch.Generator().manual_seed(0))
    got, wanted = (torch.stack([f(v, word.expand(len(v), -1)) for word in ORDERS]) for f in (model, changed))

    def relative(combine: Tensor) -> float:
        error, size = (torch.einsum("o,obv->bv", combine, x).square().sum() for x in (got - wanted, wanted))
        return float(error / size)

    return {"mean": relative(torch.tensor([0.5, 0.5])), "difference": relative(torch.tensor([1.0, -1.0]))}
