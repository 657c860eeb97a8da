"""Layers, one family a file, and the network around them.

Sizes: B sequences, T tokens, H heads. A layer maps [B, T, width] to [B, T, width]. A family without the option
`eigenvalues` says why in `no_range`.
"""

from torch import nn

from .base import LinearRecurrence, set_backend
from .block_diagonal import BlockDiagonal
from .complex_diagonal import ComplexDiagonal
from .deltanet import DeltaNet, DeltaProduct
from .diagonal import Diagonal
from .full_matrix import FullMatrix
from .gated_deltanet import GatedDeltaNet
from .gla import GLA
from .kda import KDA
from .lstm import LSTM
from .mamba import Mamba
from .mlstm import MLSTM
from .network import Network
from .pd_ssm import PDSSM
from .rwkv7 import RWKV7
from .slstm import SLSTM
from .stochastic import Stochastic
from .transformer import Attention

LAYERS: dict[str, type[nn.Module]] = {
    "diagonal": Diagonal,
    "complex-diagonal": ComplexDiagonal,
    "mamba": Mamba,
    "gla": GLA,
    "mlstm": MLSTM,
    "deltanet": DeltaNet,
    "gated-deltanet": GatedDeltaNet,
    "deltaproduct": DeltaProduct,
    "kda": KDA,
    "rwkv7": RWKV7,
    "pd-ssm": PDSSM,
    "block": BlockDiagonal,
    "stochastic": Stochastic,
    "full-matrix": FullMatrix,
    "transformer": Attention,
    "lstm": LSTM,
    "slstm": SLSTM,
}

__all__ = [
    "GLA", "KDA", "LAYERS", "LSTM", "MLSTM", "PDSSM", "RWKV7", "SLSTM", "Attention", "BlockDiagonal", "ComplexDiagonal",
    "DeltaNet", "DeltaProduct", "Diagonal", "FullMatrix", "GatedDeltaNet", "LinearRecurrence", "Mamba", "Network",
    "Stochastic", "set_backend",
]  # fmt: skip
