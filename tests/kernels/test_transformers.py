"""`speed_up` against transformers' own code, on tiny models with random weights."""

import copy
import json
import types

import pytest
import torch
import transformers

from lrnn_kernels import ops
from lrnn_kernels.transformers import restore, speed_up
from lrnn_lab.cli import main

SHARED = {"vocab_size": 50, "hidden_size": 24, "num_hidden_layers": 3, "pad_token_id": 0, "eos_token_id": None}
HYBRID = SHARED | {
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 6,
    "linear_value_head_dim": 10,
    "initializer_range": 0.2,
}
CONFIGS = {
    "mamba": lambda: transformers.MambaConfig(**SHARED, initializer_range=0.5, tie_word_embeddings=False),
    "qwen": lambda: transformers.Qwen3_5TextConfig(**HYBRID, head_dim=16),
    "olmo": lambda: transformers.OlmoHybridConfig(**HYBRID),
}
TOKENS = torch.randint(1, 50, (2, 19), generator=torch.Generator().manual_seed(0))
MASK = (torch.arange(19) >= torch.tensor([[0], [5]])).long()  # padded on the left


@pytest.fixture(params=CONFIGS)
def model(request):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(CONFIGS[request.param]())
    for name, parameter in model.named_parameters():
        if name.endswith("A_log"):  # slow decays, so that a wrong state would show
            torch.nn.init.uniform_(parameter, -4, 0)
        if name.endswith(("conv1d.bias", ".D")):
            torch.nn.init.normal_(parameter)
    return model.eval()


@pytest.fixture
def calls(monkeypatch):
    """The names of our operators, as they are called."""
    found = []

    def spy(operator):
        return lambda *arguments, **options: found.append(operator.__name__) or operator(*arguments, **options)

    for name in ("delta_rule", "selective_scan"):
        monkeypatch.setattr(ops, name, spy(getattr(ops, name)))
    return found


def close(got, wanted, tolerance=1e-4):
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    assert (got - wanted).abs().max() <= tolerance * wanted.abs().max()


@pytest.mark.parametrize("checkpointing", [False, True])
def test_the_same_outputs_and_gradients(model, calls, checkpointing):
    def train(model):
        if checkpointing:
            model.activation_checkpointing_enable()
        result = model.train()(TOKENS, attention_mask=MASK, labels=TOKENS, use_cache=False)
        result.loss.backward()
        return [result.logits, *(parameter.grad for parameter in model.parameters())]

    fast, wanted = speed_up(copy.deepcopy(model)), train(model)
    assert not calls
    for pair in zip(train(fast), wanted, strict=True):
        close(*pair)
    assert len(calls) == model.config.layer_types.count("linear_attention") * (1 + checkpointing)


@pytest.mark.parametrize(("length", "beams"), [(19, 1), (19, 2), (1, 1)])
def test_the_same_cached_generation(model, calls, length, beams):
    def generate():
        return model.generate(
            TOKENS[:, -length:], attention_mask=MASK[:, -length:], max_new_tokens=6, do_sample=False, num_beams=beams,
            use_cache=True, return_dict_in_generate=True, output_logits=True,
        )  # fmt: skip

    wanted = generate()
    speed_up(model)
    got = generate()
    assert calls
    assert torch.equal(got.sequences, wanted.sequences)
    close(torch.stack(got.logits), torch.stack(wanted.logits))


@pytest.mark.parametrize("model", ["qwen", "olmo"], indirect=True)
@torch.no_grad()
def test_a_prompt_continues_from_a_cache_that_transformers_filled(model):
    wanted, cache = model(TOKENS).logits, model(TOKENS[:, :8], use_cache=True).past_key_values
    close(speed_up(model)(TOKENS[:, 8:], cache=cache).logits, wanted[:, 8:])


@pytest.mark.parametrize("how", ["bfloat16", "autocast"])
@torch.no_grad()
def test_half_precision_is_no_further_from_float32_than_it_was(model, how):
    exact = model(TOKENS).logits
    model.to(torch.bfloat16 if how == "bfloat16" else torch.float32)
    with torch.autocast("cpu", enabled=how == "autocast"):
        before, after = model(TOKENS).logits, speed_up(model)(TOKENS).logits
    assert after.dtype == before.dtype
    assert (after - exact).norm() < 1.5 * (before - exact).norm()


@torch.no_grad()
def test_a_copy_keeps_it_and_restore_undoes_it(model, calls, tmp_path):
    wanted, weights = model(TOKENS).logits, list(model.state_dict())
    assert speed_up(speed_up(model)) is model
    assert list(model.state_dict()) == weights
    model.save_pretrained(tmp_path)
    twin = copy.deepcopy(model)
    for plain in (restore(restore(model)), type(model).from_pretrained(tmp_path)):
        assert torch.equal(plain(TOKENS).logits, wanted)
    assert not calls
    close(twin(TOKENS).logits, wanted)
    assert calls


@pytest.mark.parametrize("model", ["qwen"], indirect=True)
def test_packed_sequences_are_still_refused(model):
    """The convolution would mix them."""
    with pytest.raises(ValueError, match="packed sequences"):
        speed_up(model)(TOKENS[:1], cu_seq_lens_q=torch.tensor([0, 7, 19]), use_cache=False)


@pytest.mark.parametrize("model", ["mamba"], indirect=True)
def test_other_devices_are_left_to_transformers(model, calls):
    assert speed_up(model).to("meta")(TOKENS.to("meta"), use_cache=False).logits.shape == (2, 19, 50)
    assert not calls


@pytest.mark.parametrize("model", ["mamba"], indirect=True)
def test_a_refusal_changes_nothing(model, calls, monkeypatch):
    for version in ("5.28.0", "5.2.7", "4.57.1"):
        with monkeypatch.context() as patch, pytest.raises(RuntimeError, match=f"{version} is installed; run `pip"):
            patch.setattr("transformers.__version__", version)
            speed_up(model)
    last = model.backbone.layers[-1].mixer
    for slot in last._kernel_funcs.values():
        slot.forward = types.MethodType(lambda slot, *a, **k: type(slot).forward(slot, *a, **k), slot)
    with pytest.raises(ValueError, match="another kernel already replaces"):
        speed_up(model)
    model(TOKENS)
    assert not calls
    del last._kernel_funcs
    with pytest.raises(RuntimeError, match="USE_HUB_KERNELS"):
        speed_up(model)


def test_an_unknown_model_is_refused():
    with pytest.raises(ValueError, match="FalconMambaModel has none"):
        speed_up(transformers.FalconMambaModel(transformers.FalconMambaConfig(**SHARED)))
    with pytest.raises(TypeError, match="loaded transformers model, not str"):
        speed_up("Qwen/Qwen3.5-0.8B")


@pytest.mark.slow
def test_the_benchmark_of_whole_models(tmp_path, capsys):
    assert main(["bench", "models", "--quick", "--device", "cpu", "--out", str(tmp_path / "models.json")]) == 0
    results = json.loads((tmp_path / "models.json").read_bytes())
    assert [row["operator"] for row in results["operators"]] == ["delta_rule"]
    assert len(results["models"]) == 6 == capsys.readouterr().out.count("shrunk")
    for row in results["models"]:
        assert row["ratio"] == row["peer"]["seconds"] / row["seconds"]
        assert row["difference"] < 1e-4
        assert 0 < row["projections"] < 1
