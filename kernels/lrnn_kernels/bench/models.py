"""Whole transformers models, head included, with and without `speed_up`. The sizes are real and the weights random."""

import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..transformers import restore, speed_up
from .measure import Job

MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "Mamba-130M": ("MambaConfig", {"num_hidden_layers": 24, "hidden_size": 768, "vocab_size": 50_280}),
    "Qwen3.5-0.8B": (  # its language model; three layers in four are recurrent
        "Qwen3_5TextConfig",
        {
            "num_hidden_layers": 24,
            "hidden_size": 1024,
            "intermediate_size": 3584,
            "vocab_size": 248_320,
            "tie_word_embeddings": True,
            "num_attention_heads": 8,
            "num_key_value_heads": 2,
            "head_dim": 256,
            "linear_num_key_heads": 16,
            "linear_num_value_heads": 16,
            "linear_key_head_dim": 128,
            "linear_value_head_dim": 128,
        },
    ),
}
TOKENS, NEW_TOKENS, ROUNDS = 256, 8, 3
_QUICK = {"num_hidden_layers": 4, "hidden_size": 32, "vocab_size": 100}


def _seconds(job: Job) -> float:
    """On one thread, CPU time, which a busy machine disturbs less."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    started = clock()
    job()
    return clock() - started


def _passes(model: Any, tokens: torch.Tensor) -> dict[str, Job]:
    """Each returns logits."""

    @torch.no_grad()
    def forward() -> torch.Tensor:
        return model(tokens, use_cache=False).logits

    def train() -> torch.Tensor:
        result = model(tokens, labels=tokens, use_cache=False)
        result.loss.backward()
        model.zero_grad()
        return result.logits.detach()

    def generate() -> torch.Tensor:
        options = {"max_new_tokens": NEW_TOKENS, "min_new_tokens": NEW_TOKENS, "do_sample": False}
        return torch.stack(
            model.generate(tokens[:, :1], output_logits=True, return_dict_in_generate=True, **options).logits
        )

    return {"forward": forward, "forward + backward": train, "generation": generate}


def _peers(model: Any, name: str) -> dict[str, Callable[[], Any]]:
    """The ways in which transformers can run a pass, each as a function that sets the model up for it."""

    def scan_with(mambapy: bool) -> None:
        for layer in restore(model).backbone.layers:
            layer.mixer.use_mambapy = mambapy

    if model.config.model_type != "mamba":
        return {"transformers": lambda: restore(model)}
    parallel = {"transformers, use_mambapy": lambda: scan_with(True)}
    # The backward pass of Mamba's default loop takes time quadratic in the length, and is no fair peer.
    return parallel if name == "forward + backward" else parallel | {"transformers": lambda: scan_with(False)}


def _projections(job: Job) -> float:
    """The share of a pass that goes to the linear layers' products, which no recurrence can shorten."""
    with torch.autograd.profiler.profile() as profile:
        job()
    times = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
    return (times.get("aten::mm", 0) + times.get("aten::addmm", 0)) / sum(times.values())


def compare(name: str, quick: bool = False) -> Iterator[dict[str, Any]]:
    """A row for each kind of pass. The same model takes turns with our kernels and without them."""
    if not all(map(importlib.util.find_spec, ("transformers", "mambapy"))):
        raise ValueError("the benchmark of models needs other libraries; run `pip install '.[bench]'`")
    transformers, (kind, sizes) = importlib.import_module("transformers"), MODELS[name]
    transformers.logging.set_verbosity_error()  # it would remark that this is its slow path
    torch.manual_seed(0)
    config = getattr(transformers, kind)(**sizes | (_QUICK if quick else {}))
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    tokens = torch.randint(1, config.vocab_size, (1, 16 if quick else TOKENS))

    for title, job in _passes(model, tokens).items():
        peers = _peers(model, title)
        arms = {"ours": lambda: speed_up(model)} | peers
        times: dict[str, list[float]] = {arm: [] for arm in arms}
        # Random gates decay fast, and transformers' chunks then crawl through denormals, which would flatter us.
        torch.set_flush_denormal(True)
        try:
            next(iter(peers.values()))()
            theirs = job()  # untimed, as our first call is: it compiles, or takes fresh memory from the system
            speed_up(model)
            ours, share = job(), _projections(job)
            for _ in range(1 if quick else ROUNDS):
                for arm, set_up in arms.items():
                    set_up()
                    times[arm].append(_seconds(job))
        finally:
            torch.set_flush_denormal(False)
        medians = {arm: statistics.median(found) for arm, found in times.items()}
        peer = min(peers, key=medians.__getitem__)
        yield {
            "model": name + ", shrunk" * quick,
            "parameters": model.num_parameters(),
            "layers": config.num_hidden_layers,
            "pass": title,
            "tokens": NEW_TOKENS if title == "generation" else tokens.shape[1],
            "seconds": medians["ours"],
            "peer": {"name": peer, "seconds": medians[peer]},
            "ratio": medians[peer] / medians["ours"],
            "turns": times,
            "projections": share,
            "difference": ((ours - theirs).abs().max() / theirs.abs().max()).item(),
        }
