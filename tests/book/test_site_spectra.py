"""The figures of the chapter on eigenvalue spectra show the right values."""

import re

import numpy as np
import pytest

pytestmark = pytest.mark.site
PAGE = "notebooks/03_eigenvalue_spectra"


def centres(circles):
    return np.array(circles.evaluate_all("dots => dots.map(dot => [+dot.getAttribute('cx'), +dot.getAttribute('cy')])"))


def numbers(text):
    return [float(found) for found in re.findall(r"-?\d+(?:\.\d+)?", text.replace("\N{MINUS SIGN}", "-"))]


def factor(beta, degrees):
    k = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    return np.eye(2) - beta * np.outer(k, k)


def test_two_factors_agree_with_numpy(revisit):
    widget = revisit(PAGE).locator("[data-widget=two_factors]")
    for first, second, degrees, words in [
        (0.6, 0.3, 60, "keep or fade"),
        (1, 1, 90, "keep or fade"),
        (0, 0, 0, "keep or fade"),
        (1.5, 0.4, 30, "flips as it fades"),
        (2, 0, 45, "flips for ever"),
        (2, 2, 90, "flips for ever"),
        (1.9, 1.6, 50, "turns as it fades"),
        (2, 2, 60, "size 1.00, angle 120°. The state turns and never fades"),
    ]:
        for slider, value in zip(widget.locator("input").all(), (first, second, degrees), strict=True):
            slider.fill(str(value))
        product = factor(second, degrees) @ factor(first, 0)
        values, states = ((centres(widget.locator(name)) - 150) / [112, -112] for name in (".eigenvalue", ".state"))
        assert np.allclose(np.sort_complex(values @ [1, 1j]), np.sort_complex(np.linalg.eigvals(product)), atol=1e-6)
        assert np.allclose(states[1:], states[:-1] @ product.T)
        assert words in widget.locator(".status").inner_text()


@pytest.mark.parametrize("width", [1280, 390])
def test_dragging_turns_the_second_key(visit, width):
    page = visit(PAGE, width)
    widget = page.locator("[data-widget=two_factors]")
    plane = widget.locator("svg.draggable")
    plane.evaluate("plane => plane.scrollIntoView({block: 'center'})")
    box = plane.bounding_box()

    def move_to(degrees):
        x, y = 150 + 112 * np.cos(np.radians(degrees)), 150 - 112 * np.sin(np.radians(degrees))
        page.mouse.move(box["x"] + x * box["width"] / 300, box["y"] + (y + 14) * box["width"] / 300)

    move_to(60)
    page.mouse.down()
    move_to(20)
    page.mouse.up()
    move_to(80)
    assert abs(int(widget.locator("input").last.input_value()) - 20) <= 1


def test_the_regions_open_with_the_number_of_matrices(revisit):
    widget = revisit(PAGE).locator("[data-widget=regions]")

    def dots(family, matrices):
        widget.locator("input").fill(str(matrices - 1))
        path = widget.locator(f"svg[aria-label^='{family}'] .samples").get_attribute("d")
        return (np.array(re.findall(r"M([^,]+),([^h]+)h", path), dtype=float) - 110) / 76 @ [1, -1j]

    assert not dots("DeltaNet [0, 1]", 2).imag.any()
    assert dots("DeltaNet [0, 1]", 2).real.min() == 0
    assert dots("DeltaNet [0, 1]", 3).real.min() == pytest.approx(-1 / 8, abs=0.011)
    assert not dots("DeltaNet [\N{MINUS SIGN}1, 1]", 1).imag.any()
    assert dots("DeltaNet [\N{MINUS SIGN}1, 1]", 2).imag.max() > 0.95
    assert not dots("Mamba [\N{MINUS SIGN}1, 1]", 4).imag.any()
    assert dots("RWKV-7", 1).real.min() == pytest.approx(np.exp(-np.exp(-0.5)) - 1, abs=0.05)
    assert abs(dots("RWKV-7", 4)).max() > 1.05


def test_the_replay_shows_the_heads_of_the_chosen_run_and_step(revisit):
    widget = revisit(PAGE).locator("[data-widget=training_spectrum]")
    for run, count in [("Mamba, seed 1", 64), ("DeltaNet, seed 0", 4), ("Diagonal, seed 0", 32)]:
        widget.locator("select").select_option(label=run)
        for step in (1, 40, 200):
            widget.locator("input").fill(str(step))
            heads = (centres(widget.locator(".head")) - [166, 136]) / [116, -116]
            shown, _, lowest = numbers(widget.locator(".status").inner_text())
            assert (shown, len(heads)) == (step, count)
            assert heads[:, 1].min() == pytest.approx(lowest, abs=0.005)
    assert abs(heads - [1, -1]).max(axis=1).min() < 0.02
