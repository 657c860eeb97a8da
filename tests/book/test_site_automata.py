"""The figures of the two chapters on automata, against PyTorch."""

import math

import pytest
import torch

from lrnn_core import compile_language

pytestmark = pytest.mark.site


@pytest.mark.parametrize(
    ("regex", "word"), [("(ab|ba)*", "abbabaabaab"), ("(a|b)*abb", "babbababbb"), ("(ab|ba)*", "")]
)
def test_the_page_rules_out_the_states_that_the_compiled_model_does(revisit, regex, word):
    widget = revisit("notebooks/06_regular_languages").locator("[data-widget=cascade]")
    widget.locator("select").select_option(
        index=[regex in x for x in widget.locator("option").all_inner_texts()].index(True)
    )
    widget.locator("input[type=text]").fill(word)
    run = compile_language(regex, "ab")
    held = run.model.trace(torch.tensor([run.task.encode(word)], dtype=torch.long))[0][0].long().tolist()
    shown = widget.locator("[data-layer]").evaluate_all("all => all.map(x => [+x.dataset.layer, +x.textContent])")
    assert shown == [[state, column.index(state) + 1] for column in held for state in sorted(column)]
    assert run.predict(word) in widget.locator(".status").inner_text()
    for text, message in [("a<b>", "\u201c<\u201d is not a letter"), ("a" * 100_000, "at most 24")]:
        widget.locator("input[type=text]").fill(text)
        assert message in widget.locator(".status").inner_text()


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_the_page_rounds_as_pytorch_does(revisit, name):
    widget = revisit("notebooks/07_how_long").locator("[data-widget=lifetime]")
    widget.locator("select").select_option(name)
    for nines in (2, 3, 4):
        widget.locator("input").fill(str(-nines))
        size = torch.tensor(1 - 10**-nines, dtype=getattr(torch, name)).item()
        wanted = "for ever" if size == 1 else f"lasts {math.ceil(math.log(0.25) / math.log(size)):,} flips"
        assert wanted in widget.locator(".status").inner_text()
