"""Rounding a trained `stochastic` layer to a model that never drifts.

Each column of each token's matrix keeps its largest entry, which makes every head an automaton. Most heads hold noise,
and the trained MLP leans on soft values. So a few heads are chosen, and the read-out becomes a table from their joint
state to the commonest label there. Only the weights, training words and their labels decide all this. Whether the
result is right is for `lrnn_lab.analysis.proof` to say.
"""

import collections
from typing import Any

import numpy as np
import torch

from lrnn_core import Run, analysis, rounding
from lrnn_core.curriculum import training_words
from lrnn_core.evaluation import stream
from lrnn_core.hardened import HardenedNetwork
from lrnn_core.models import Network, Stochastic
from lrnn_core.run import HARDENED, describe_parent, fingerprint, new_run_record, plain_weights
from lrnn_core.settings import Settings
from lrnn_core.sizing import count_weights

_MOST_STATES = 2**16  # that the search for rare ones visits
_WORTH_SEARCHING = 0.99  # an accuracy. It need not be 1, since a fresh word may itself have found a rare state.


def harden(run: Run[Any], *, examples: int = 2**16) -> Run[HardenedNetwork]:
    """A new run with the rounded matrices of a few of the first layer's heads, and a table for a read-out.

    It need not be right: `record["hardening"]` has its accuracy on fresh training words, and `certify` settles it.

    Args:
        examples: How many labels fill the table. As many again judge the heads.
    """
    if examples < 1:
        raise ValueError(f"examples must be at least 1, not {examples}")
    moves = _rounded(run)  # [tokens, H, n]
    tokens, _, n = moves.shape
    settings = run.record["settings"]
    words = training_words(run.task, Settings(**settings), stream("train", run.record["seed"]))
    fitting, judging = (rounding.collect(moves, words, examples) for _ in range(2))
    heads, accuracy = rounding.choose_heads(fitting, judging, n)
    both = rounding.Examples(*map(np.concatenate, zip(fitting, judging, strict=True)))

    model = HardenedNetwork(tokens, len(run.task.answers), len(heads), n)
    model.A.copy_(torch.nn.functional.one_hot(torch.from_numpy(moves[:, heads]), n).mT)
    model.table.copy_(torch.from_numpy(rounding.commonest_labels(both, heads, n)))
    if accuracy >= _WORTH_SEARCHING:
        seen = set(rounding.joint_states(both.places, heads, n).tolist())
        _ask_about_rare_states(run.model, moves[:, heads], seen, model.table)
    test = {name: value for name, value in settings.items() if name.startswith("test_")}
    record = new_run_record(
        run.task,
        model=HARDENED,
        settings=test | {"layers": 1, "layer": {"heads": len(heads), "head_size": n}},
        seed=run.record["seed"],
        device=torch.device("cpu"),
        status="finished",
    )
    record["parent"] = describe_parent(run.current_record(), fingerprint(plain_weights(run.model)))
    record["hardening"] = {"heads": heads, "examples": len(both.labels), "accuracy": accuracy}
    record["cost"]["parameters"] = count_weights(model) + len(model.table)
    return Run(model.eval(), run.task, record)


def _rounded(run: Run[Any]) -> np.ndarray:
    """[tokens, H, n]: the place to which each token most likely sends each place of each head."""
    if not isinstance(run.model, Network) or not isinstance(run.model.layers[0], Stochastic):
        raise ValueError(
            f"only a run whose first layer is stochastic can be hardened, and this one is {run.record['model']}; "
            "train it with --model stochastic"
        )
    return analysis.token_transitions(run.model).argmax(-2).cpu().numpy()


@torch.no_grad()
def _ask_about_rare_states(network: Network, moves: np.ndarray, seen: set[int], table: torch.Tensor) -> None:
    """A joint state that no training word was in gets the trained network's answer to a shortest word that reaches it.

    A head often has a place that only a few of its moves lead to, and then one word in a million can find a new state.
    """
    words: dict[int, list[int]] = {0: []}
    queue = collections.deque([0])
    while queue and len(words) < _MOST_STATES:
        state = queue.popleft()
        for token, after in enumerate(rounding.successors(moves, state)):
            if after not in words:
                words[after] = [*words[state], token]
                queue.append(after)
                if after not in seen:
                    table[after] = int(network(torch.tensor([words[after]]))[0, -1].argmax())
