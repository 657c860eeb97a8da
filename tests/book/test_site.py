"""Every page of the built site, in Chromium."""

import functools
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import nbformat
import pytest
from chapters import output_of
from live_figures import CUT_OFF_OPTIONS

from support import CHAPTERS, PAGES, ROOT

pytestmark = pytest.mark.site
PHONE = 390
AXE = """async () => (await axe.run({ preload: false, resultTypes: ["violations"] })).violations
    .filter((v) => ["serious", "critical"].includes(v.impact))
    .map((v) => `${v.id}: ${v.nodes.length} like ${v.nodes[0].html.slice(0, 160)} ${v.nodes[0].failureSummary}`)"""
EVERY_COLUMN_SHOWS = """() => [...document.querySelectorAll("article tbody :is(td, th)")].every(
    (cell) => cell.getBoundingClientRect().right <= cell.closest("article").getBoundingClientRect().right + 1)"""
EVERY_ANSWER = """(quiz) => [...quiz.querySelectorAll("button")].map((button) => {
    button.click();
    return quiz.querySelector(".status").textContent;
})"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page(visit, name):
    """All in one visit, since loading a page takes longer than most of its checks."""
    page = visit(name, width=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert not page.evaluate(CUT_OFF_OPTIONS)
    check_that_every_column_shows(page)
    assert page.locator("mjx-container[tabindex]").count() == 0
    page.add_script_tag(path=ROOT / "node_modules/axe-core/axe.min.js")
    page.add_style_tag(content="* { transition: none !important }")
    assert not serious_barriers(page, "dark")
    page.set_viewport_size({"width": 1280, "height": 900})
    assert not serious_barriers(page, "light")
    check_that_every_column_shows(page)
    check_that_everything_is_drawn(page)

    assert page.locator(".lrnn-widget").count() or name not in (*CHAPTERS, "book/playground")
    for quiz in page.locator("[data-widget=quiz]").all():
        check_quiz(quiz)
    for widget in page.locator(".lrnn-widget:not([data-widget=quiz])").all():
        check_that_every_control_changes_the_widget(widget)

    figures = page.locator(".plotly-graph-div").all()
    assert len(figures) == (plotly_outputs(name) if name in CHAPTERS else 0)
    for figure in figures:
        assert figure.locator(".cartesianlayer .trace, .cartesianlayer .hm, .gl-container canvas").count()
        assert figure.locator(".slider-group, .updatemenu-button").count() == 0  # these answer only to a pointer


def check_that_every_column_shows(page):
    """A folded table is fitted once it is opened."""
    folded = page.locator("article details:has(table)")
    folded.evaluate_all("all => all.forEach((details) => { details.open = true })")
    page.wait_for_function(EVERY_COLUMN_SHOWS)


def serious_barriers(page, theme):
    """What axe finds in the way of a reader with a disability."""
    page.evaluate("theme => { document.documentElement.dataset.theme = theme }", theme)
    page.wait_for_timeout(200)
    return page.evaluate(AXE)


def plotly_outputs(chapter):
    """How many plotly figures the notebook drew, outside the cells whose outputs the site leaves out."""
    cells = nbformat.read(output_of(ROOT / f"{chapter}.ipynb"), as_version=4).cells
    shown = [cell for cell in cells if "live" not in cell.metadata.get("tags", [])]
    outputs = [output for cell in shown for output in cell.get("outputs", [])]
    return sum("application/vnd.plotly.v1+json" in output.get("data", {}) for output in outputs)


def check_that_everything_is_drawn(page):
    assert page.locator("article h1").count() == 1
    assert page.locator("article .math:not(:has(mjx-container svg)), [data-mml-node=merror]").count() == 0
    assert "$" not in page.evaluate(
        "[...document.querySelectorAll('article p, article td')].map(p => p.textContent).join()"
    )
    assert not [text for text in page.locator("article p a").all_text_contents() if "**" in text or "`" in text]
    assert page.evaluate(
        "[...document.querySelectorAll('article img')].every(i => i.naturalWidth && /^[^/]* /.test(i.alt))"
    )
    assert (
        page.locator("div[id^=lrnn-]:not(:has(.lrnn-widget > *)), .plotly-graph-div:not(:has(.main-svg))").count() == 0
    )
    assert (page.locator("script[src*=plotly]").count() == 1) == (page.locator(".plotly-graph-div").count() > 0)
    assert (page.locator("script[src*=tex-svg]").count() == 1) == (page.locator("article .math").count() > 0)
    assert Path(url2pathname(urlparse(page.url).path)).stat().st_size < 1_500_000


def check_quiz(quiz):
    replies = quiz.evaluate(EVERY_ANSWER)
    assert len(set(replies)) == len(replies) > 1
    assert sum(reply.startswith("✓ Yes.") for reply in replies) == 1


def looks(figure):
    """What a figure shows, leaving out the controls' own read-outs."""
    figure.page.wait_for_timeout(150)
    if figure.locator("canvas").count() and figure.locator(".gl-container > *").count():
        return figure.locator(".gl-container").first.screenshot()
    parts = ".cartesianlayer, .polarlayer" if figure.locator(".main-svg").count() else "svg, .status, table"
    return figure.locator(parts).evaluate_all("nodes => nodes.map(node => node.outerHTML)")


def changes(figure, act, patience=20):
    before = looks(figure)
    act()
    return any(looks(figure) != before for _ in range(patience))


def use(control):
    kind = control.evaluate("c => c.tagName === 'INPUT' ? c.type : c.tagName.toLowerCase()")
    if kind == "range":
        control.press("Home" if control.evaluate("c => c.value - c.min > c.max - c.value") else "End")
    elif kind == "text":
        control.fill(control.input_value()[:-3])
    elif kind == "select":
        control.select_option(index=control.evaluate("c => (c.selectedIndex + 1) % c.length"))
    else:
        control.press("Enter")


def check_that_every_control_changes_the_widget(widget):
    """By keyboard. The buttons beside a slider only move it, and have tests of their own."""
    controls = widget.locator("input, select, button:not(.slider button)").all()
    assert controls or widget.get_attribute("data-widget") == "plot"
    # A control may do nothing in the opening state, as "reset" does, so those get a second and longer try.
    idle = [control for control in controls if not changes(widget, functools.partial(use, control), patience=5)]
    for control in idle:
        use(next(other for other in controls if other not in idle))
        assert changes(widget, functools.partial(use, control)), control.evaluate("c => c.outerHTML")


def test_a_quiz_answers_to_the_mouse(revisit):
    quiz = revisit("notebooks/01_parity").locator("[data-widget=quiz]").first
    for answer in quiz.get_by_role("button").all():
        assert changes(quiz, answer.click)


def test_the_opening_figure_computes_parity(revisit):
    widget = revisit("notebooks/01_parity").locator("[data-widget=eigenvalue]")
    widget.locator("input[type=text]").fill("1 1 0 1")
    assert "No threshold" in widget.locator(".status").inner_text()
    widget.locator("input[type=range]").fill("-1")
    heights = widget.locator("circle").evaluate_all("dots => dots.map(dot => +dot.getAttribute('cy'))")
    assert [int(y < heights[0]) for y in heights] == [0, 1, 0, 0, 1]
    assert len(set(heights)) == 2
    for text, message in [
        ("<img src=x>", "\u201c<\u201d is not a bit"),
        ("1" * 100_000, "at most 64"),
        ("", "at least one"),
    ]:
        widget.locator("input[type=text]").fill(text)
        assert message in widget.locator(".status").inner_text()


def test_solutions_and_proofs_start_folded(revisit):
    page = revisit("notebooks/01_parity")
    solution = page.get_by_text("a 0 keeps the sign and a 1 flips it")
    assert not solution.is_visible()
    assert not page.get_by_text("Every layer freezes").is_visible()
    page.get_by_text("Show the solution").first.click()
    assert solution.is_visible()


def test_the_menu_opens_on_a_phone(visit):
    page = visit("book/index", width=PHONE)
    page.locator("button.primary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Parity").click()
    assert page.url.endswith("01_parity.html")
