"""The figures of the chapter on modular counting, against numpy."""

import itertools

import numpy as np
import pytest

pytestmark = pytest.mark.site
PAGE = "notebooks/02_modular_counting"


def set_sliders(widget, *values):
    for slider, value in zip(widget.locator("input[type=range]").all(), values, strict=True):
        slider.fill(f"{value:g}")


def mirror(degrees):
    k = np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    return np.eye(2) - 2 * np.outer(k, k)


def orbit(widget):
    """The drawn states, on the unit circle."""
    dots = np.array(
        widget.locator(".state").evaluate_all("ds => ds.map(d => [d.cx.baseVal.value, d.cy.baseVal.value])")
    )
    points = (dots - 180) * [1, -1]
    return points / points[0, 0]


@pytest.mark.parametrize(
    ("m", "first", "second", "verdict"),
    [
        (5, 55, 87, "misses home by 40°"),
        (3, 170, 50, "counts mod 3"),
        (5, 100, 28, "counts mod 5"),
        (6, 10, 70, "too soon, after 3"),
        (4, 30, 30, "nothing moves"),
    ],
)
def test_the_orbit_is_that_of_two_householder_matrices(revisit, m, first, second, verdict):
    widget = revisit(PAGE).locator("[data-widget=mirrors]")
    set_sliders(widget, m, first, second)
    step = mirror(second) @ mirror(first)
    np.testing.assert_allclose(orbit(widget), [np.linalg.matrix_power(step, k)[:, 0] for k in range(m + 1)], atol=1e-5)
    assert verdict in widget.locator(".status").inner_text()


def test_every_modulus_can_be_closed(revisit):
    widget = revisit(PAGE).locator("[data-widget=mirrors]")
    for m in range(2, 13):
        set_sliders(widget, m, 160, 0)
        widget.get_by_role("button", name="Close the orbit").click()
        assert f"counts mod {m}." in widget.locator(".status").inner_text()
        np.testing.assert_allclose(orbit(widget)[m], [1, 0], atol=1e-5)


def test_the_keyboard_closes_the_orbit(visit):
    widget = visit(PAGE).locator("[data-widget=mirrors]")
    for _ in range(4):
        widget.get_by_role("slider", name="Mirror B").press("ArrowRight")
    assert "counts mod 5" in widget.locator(".status").inner_text()


@pytest.mark.parametrize("width", [1280, 390])
def test_a_drag_keeps_its_mirror_when_it_crosses_the_other(visit, width):
    page = visit(PAGE, width=width)
    widget = page.locator("[data-widget=mirrors]")
    widget.locator("svg").evaluate("node => node.scrollIntoView({block: 'center'})")
    box = widget.locator("svg").bounding_box()

    def drag(*path):
        for i, angle in enumerate(np.radians(path)):
            x, y = 0.5 + 0.45 * np.cos(angle), 0.5 - 0.45 * np.sin(angle)
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if i == 0:
                page.mouse.down()
        page.mouse.up()
        return [int(widget.get_by_role("slider", name=name).input_value()) for name in ("Mirror A", "Mirror B")]

    assert drag(55, 80, 90, 110) == [110, 87]
    assert drag(267, 260, 255) == [110, 74]  # by its far end, and drawn in to the nearest closing angle
    assert "counts mod 5" in widget.locator(".status").inner_text()


@pytest.mark.parametrize("lambdas", [(-1, -1, -1), (-0.9, -1, -1), (-1, -1, 1), (-1, 0.8, -1), (0.9, 1, 0)])
def test_the_stack_of_signs(revisit, lambdas):
    widget = revisit(PAGE).locator("[data-widget=periods]")
    set_sliders(widget, *lambdas)
    rows, active = [], np.arange(1000) > 0
    for eigenvalue in lambdas:
        rows.append(np.floor(10 * np.where(active, eigenvalue, 1.0).cumprod() + 0.5))
        active &= rows[-1] >= 0
    states = np.array(rows).T
    period = next(p for p in itertools.count(1) if (states[500 + p :] == states[500:-p]).all())
    early, late = next((j, k) for k in range(1000) for j in range(k) if (k - j) % 3 and (states[j] == states[k]).all())
    assert f"period is {period}. The counts {early} and {late} " in widget.locator(".status").inner_text()
    heights = np.reshape(widget.locator(".bar").evaluate_all("bars => bars.map(b => b.height.baseVal.value)"), (3, -1))
    np.testing.assert_allclose(heights / heights[0, 0], abs(states[: heights.shape[1]].T) / 10, atol=1e-5)
