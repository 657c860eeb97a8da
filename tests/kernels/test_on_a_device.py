"""Whole models on a CUDA card against the same weights on the CPU. Without a card, on the CPU against plain PyTorch."""

import copy
import warnings

import pytest
import torch

import lrnn_core
from lrnn_core.models import LAYERS, set_backend

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SHORT = {"steps": 3, "batch_size": 8, "test_words": 8, "device": DEVICE}


def logits_and_gradients(model, ids):
    model.train().zero_grad()  # cuDNN's LSTM has no backward pass in evaluation mode
    logits = model(ids)
    logits.square().mean().backward()
    return [x.detach().double().cpu() for x in (logits, *(p.grad for p in model.parameters() if p.grad is not None))]


@pytest.mark.slow
@pytest.mark.parametrize("family", LAYERS)
def test_a_family_trains_and_agrees_with_float64(family):
    with warnings.catch_warnings(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        warnings.filterwarnings("error", ".*failed its check")
        model = lrnn_core.train("parity", family, **SHORT).model
        ids = torch.randint(2, (3, 70))
        got = logits_and_gradients(model, ids)
    exact = set_backend(copy.deepcopy(model).cpu().double(), "reference")
    for x, wanted in zip(got, logits_and_gradients(exact, ids), strict=True):
        assert (x - wanted).abs().max() <= 1e-3 * wanted.abs().max() + 1e-6


@pytest.mark.slow
def test_a_run_saved_from_the_device_opens_with_the_same_answers(tmp_path):
    run = lrnn_core.train("parity", "deltanet", **SHORT)
    ids = torch.randint(2, (3, 70))
    run.save(tmp_path)
    with torch.no_grad():
        torch.testing.assert_close(lrnn_core.load(tmp_path).model.cpu()(ids), run.model(ids).cpu(), atol=1e-4, rtol=0)
