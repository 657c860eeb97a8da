"""The shell game and the solids show what the group's own table says."""

import numpy as np
import pytest

from lrnn_core import make_task

pytestmark = pytest.mark.site
PAGE = "notebooks/04_permutation_tracking"


def shown(widget, name):
    return np.array(widget.locator(f"text.{name}").all_text_contents(), dtype=int).reshape(5, 5)


def test_the_state_is_the_product_of_the_swaps(visit):
    widget = visit(PAGE).locator("[data-widget=shell_game]")
    forwards = backwards = np.eye(5)
    for i, j in [(0, 1), (1, 2), (4, 0), (3, 2)]:
        for place in (i, j):
            widget.get_by_role("button", name=f"place {place + 1}").click()
        k = np.eye(5)[i] - np.eye(5)[j]
        A = np.eye(5) - np.outer(k, k)
        forwards, backwards = A @ forwards, backwards @ A
        assert (shown(widget, "transition") == A).all()
        assert (shown(widget, "state") == forwards).all()
    assert f"ball is in place {forwards[:, 2].argmax() + 1}" in widget.locator(".status").inner_text()
    widget.get_by_role("button", name="last first").click()
    assert (shown(widget, "state") == backwards).all()
    assert "The other order gave" in widget.locator(".status").inner_text()


def test_the_cups_themselves_can_be_picked_up_and_put_down(visit):
    widget = visit(PAGE).locator("[data-widget=shell_game]")
    for cup in (3, 3, 0, 1, 0, 2):
        widget.locator(".cup").nth(cup).click()
    assert "After 2 swaps the cups read 23145" in widget.locator(".status").inner_text()


def marks(picture):
    """Rows of label, x and y."""
    return np.array(
        picture.locator(".mark").evaluate_all(
            "marks => marks.map(mark => [+mark.textContent, +mark.getAttribute('x'), +mark.getAttribute('y')])"
        )
    )


@pytest.mark.parametrize(("solid", "group"), [(0, "S4"), (1, "A5")])
def test_each_turn_rearranges_the_labels_as_its_token_says(revisit, solid, group):
    widget = revisit(PAGE).locator("[data-widget=solids]")
    choice, tokens = widget.locator("select").all()
    choice.select_option(index=solid)
    assert tokens.locator("option").all_text_contents() == make_task(group).tokens[1:]
    for token in make_task(group).tokens[1:]:
        tokens.select_option(token)
        before, after = map(marks, widget.locator("svg").all())
        distances = np.linalg.norm(before[:, None, 1:] - after[:, 1:], axis=-1)
        assert distances.min(axis=1).max() < 0.01
        assert set(before[:, 0]) == set(range(1, len(token) + 1))
        assert after[distances.argmin(axis=1), 0].tolist() == [int(token[int(i) - 1]) for i in before[:, 0]]


def test_dragging_turns_the_view_until_the_button_is_released(visit):
    page = visit(PAGE)
    frame = page.locator("[data-widget=solids] .panels")
    frame.hover()
    box, start = frame.bounding_box(), frame.inner_html()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 60, box["y"] + box["height"] / 2 + 20, steps=3)
    page.mouse.up()
    dragged = frame.inner_html()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    assert start != dragged == frame.inner_html()
