"""Rounding a trained `stochastic` layer to a model that never drifts.

Each column of each token's matrix keeps its largest entry, which makes every head an automaton. Most heads hold noise,
and the trained MLP leans on soft values. So a few heads are chosen, and the read-out becomes a table from their joint
state to the commonest label there. Only the weights, training words and their labels decide all this. Whether the
result is right is for `lrnn_lab.analysis.proof` to say.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from lrnn_core import Run, analysis
from lrnn_core.evaluation import stream
from lrnn_core.hardened import MAX_TABLE, HardenedNetwork
from lrnn_core.models import Network, Stochastic
from lrnn_core.run import HARDENED, describe_parent, fingerprint, new_run_record, plain_weights
from lrnn_core.sizing import count_weights
from lrnn_core.tasks import IGNORE, Task

_TOKENS_AT_ONCE = 8192
_TOKENS_A_LABEL = 64  # at most, so that a task with few labels still ends


class Examples(NamedTuple):
    """N labelled prefixes of training words."""

    places: np.ndarray  # [N, H]: where each rounded head is
    labels: np.ndarray  # [N]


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
    rng = stream("train", run.record["seed"])
    fitting, judging = (_examples(moves, run.task, settings, examples, rng) for _ in range(2))
    heads, accuracy = _choose_heads(fitting, judging, n)
    both = Examples(*map(np.concatenate, zip(fitting, judging, strict=True)))

    model = HardenedNetwork(tokens, len(run.task.answers), len(heads), n)
    model.A.copy_(torch.nn.functional.one_hot(torch.from_numpy(moves[:, heads]), n).mT)
    model.table.copy_(torch.from_numpy(_table(both, heads, n)))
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


def _examples(
    moves: np.ndarray, task: Task, settings: dict[str, Any], wanted: int, rng: np.random.Generator
) -> Examples:
    """From words of the training lengths, with only the labels that training saw."""
    lengths = task.require_lengths(settings["min_length"], settings["max_length"])
    heads = np.arange(moves.shape[1])
    found: list[tuple[np.ndarray, np.ndarray]] = []
    count = tokens = 0
    while count < wanted and tokens < _TOKENS_A_LABEL * wanted:
        T = lengths[rng.integers(len(lengths))]
        ids, labels = (x.numpy() for x in task.sample(max(1, _TOKENS_AT_ONCE // T), T, rng))  # [B, T]
        due = labels != IGNORE
        if settings["labels"] == "last":
            due &= due.cumsum(1) == due.sum(1, keepdims=True)
        places = np.zeros((len(ids), len(heads)), dtype=moves.dtype)  # [B, H]
        if settings["labels"] == "all" and task.empty_label != IGNORE:
            found.append((places[:1], np.array([task.empty_label])))
        for t in range(T):
            places = moves[ids[:, t, None], heads, places]
            found.append((places[due[:, t]], labels[due[:, t], t]))
        count += int(due.sum())
        tokens += ids.size
    if not count:
        raise ValueError(f"the training words of {task.name} have no labels to fit; train on longer ones")
    return Examples(*map(np.concatenate, zip(*found, strict=True)))


def _joint(places: np.ndarray, heads: list[int], n: int) -> np.ndarray:
    """These heads' places, as the digits of one number."""
    return places[:, heads] @ n ** np.arange(len(heads))


def _table(examples: Examples, heads: list[int], n: int) -> np.ndarray:
    """The commonest label in each joint state, or 0 where there was none."""
    classes = examples.labels.max() + 1
    pairs, counts = np.unique(_joint(examples.places, heads, n) * classes + examples.labels, return_counts=True)
    states, labels = np.divmod(pairs[np.argsort(-counts, kind="stable")], classes)  # the commonest first
    seen, first = np.unique(states, return_index=True)
    table = np.zeros(n ** len(heads), dtype=np.int32)
    table[seen] = labels[first]
    return table


def _choose_heads(fitting: Examples, judging: Examples, n: int) -> tuple[list[int], float]:
    """Add the head that helps most, while one does; then drop any that the others have made needless."""

    def accuracy(heads: list[int]) -> float:
        return float((_table(fitting, heads, n)[_joint(judging.places, heads, n)] == judging.labels).mean())

    chosen: list[int] = []
    best = -1.0  # so that one head is always taken
    while best < 1 and n ** (len(chosen) + 1) <= MAX_TABLE:
        scores = {head: accuracy([*chosen, head]) for head in range(fitting.places.shape[1]) if head not in chosen}
        if not scores or max(scores.values()) <= best:
            break
        chosen.append(max(scores, key=scores.__getitem__))
        best = scores[chosen[-1]]
    for head in list(chosen):
        others = [other for other in chosen if other != head]
        if others and (score := accuracy(others)) >= best:
            chosen, best = others, score
    return sorted(chosen), best
