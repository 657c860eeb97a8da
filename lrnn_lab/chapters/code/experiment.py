"""Traces of swaps, with one token a line: a small model that is simple enough to open, and a pretrained one."""

from pathlib import Path
from typing import Any

import torch

from lrnn_core.evaluation import stream
from lrnn_lab.analysis.scores import late_accuracy, without_heads
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .traces import DIGITS, Traces

SPACINGS = [1, 2, 4, 8]
LENGTHS = [48, 96, 192]
WORDS = 256
RECIPE = SOAP | {
    "steps": 1500,
    "width": 48,
    "layers": 1,
    "mlp_ratio": 1,
    "batch_size": 96,
    "min_length": 8,
    "max_length": 48,
    "ramp": 0.5,
    "draw": "longest",
}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "DeltaNet [-1,1]": ("deltanet", {"eigenvalues": "[-1,1]", "heads": 4, "head_size": 8}),
    "DeltaNet [0,1]": ("deltanet", {"eigenvalues": "[0,1]", "heads": 4, "head_size": 8}),
    "Transformer": ("transformer", {"heads": 4, "head_size": 8}),
    "Transformer, 3 layers": ("transformer", {"heads": 4, "head_size": 8, "layers": 3}),
    "LSTM": ("lstm", {}),
}


def small(moves: str, model: str, seed: int, recipe: dict[str, Any], keep: Path) -> dict[str, Any]:
    family, options = MODELS[model]
    run = trained(Traces(5, moves, SPACINGS), family, seed, **recipe | options)
    accuracy = [[late_accuracy(run.model, Traces(5, moves, s), length, WORDS) for length in LENGTHS] for s in SPACINGS]
    result: dict[str, Any] = {
        "accuracy": accuracy,
        "score": accuracy[-1][-1],
        "parameters": run.record["cost"]["parameters"],
    }
    if (moves, model) == ("swaps", "DeltaNet [-1,1]"):
        result["without_head"] = []
        for layer in run.model.layers:
            for head in range(options["heads"]):
                with without_heads(layer, [head]):
                    result["without_head"].append(late_accuracy(run.model, Traces(), LENGTHS[-1], WORDS))
        if seed == 0:
            run.save(keep)
    return result


@torch.no_grad()
def pretrained(model: str, spacing: int, traces: int) -> dict[str, Any]:
    """The likeliest digit after each print, on the first of the test traces. The model reads its own tokens."""
    try:
        from transformers import AutoModelForCausalLM, AutoTokenizer
    except ImportError:
        raise ValueError('a pretrained model needs transformers: pip install ".[pretrained]"') from None
    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForCausalLM.from_pretrained(model).float()
    task = Traces(5, "swaps", spacing)
    digits = tokenizer.convert_tokens_to_ids([str(d) for d in range(DIGITS)])
    right, asked = torch.zeros(2, LENGTHS[0])  # counts, for each line
    all_ids, all_labels = task.sample(WORDS, LENGTHS[0], stream("test"))
    for ids, labels in zip(all_ids[:traces], all_labels[:traces], strict=True):
        lines = tokenizer([task.tokens[i] + "\n" for i in ids], add_special_tokens=False).input_ids
        text = torch.tensor([[token for line in lines for token in line]])
        line_ends = torch.tensor([len(line) for line in lines]).cumsum(0) - 1
        logits = network(text, logits_to_keep=line_ends).logits[0]  # [lines, vocabulary]
        asked += task.scored(ids)
        right += task.scored(ids) & (logits[:, digits].argmax(-1) == labels)
    late = LENGTHS[0] * 3 // 4
    return {
        "score": (right[late:].sum() / asked[late:].sum()).item(),
        "prints": int(asked[late:].sum()),
        "by_print": (right / asked)[asked > 0].tolist(),
    }


TRIALS = [
    *grid(small, moves="swaps", model="DeltaNet [-1,1]", seed=[0, 1, 2], recipe=RECIPE),
    *grid(pretrained, model="HuggingFaceTB/SmolLM2-135M", spacing=[1, 8], traces=48),
]
