"""Every live figure on a page of its own: by keyboard, by finger, on a phone, and after Back."""

import contextlib
from pathlib import Path

import plotly
import pytest
from live_figures import CUT_OFF_OPTIONS, EXAMPLES, example

from lrnn_lab import widgets

pytestmark = pytest.mark.site
PHONE = {"width": 390, "height": 844}
PLOTLY = Path(plotly.__file__).parent / "package_data/plotly.min.js"
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>A figure</title>{scripts}<style>button, input, select {{ font-family: inherit }}</style>
<body style="margin: 16px 16px 200vh; font-family: sans-serif">{body}<a href="next.html">Next</a>"""
FIELDS = ".lrnn-widget :is(input, select)"
SHOWN = """() => [
    [...document.querySelectorAll(".lrnn-widget :is(input, select)")].map((field) => field.value),
    [...document.querySelectorAll(".lrnn-widget :is(output, .status)")].map((node) => node.textContent),
]"""
SEEDED = "{ let x = 1; Math.random = () => (x = (48271 * x) % 2147483647) / 2147483647; }"


@pytest.fixture
def show(browser, tmp_path):
    """Open an example from disk, on a phone. Any error in the page is a failure."""
    faults = []
    with contextlib.closing(browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True)) as context:
        context.add_init_script(SEEDED)

        def open_page(name, body=None):
            scripts = f'<script src="{PLOTLY.as_uri()}"></script>' * name.startswith("plot")
            (tmp_path / "next.html").write_text("<p>The next page")
            (file := tmp_path / "figure.html").write_text(
                PAGE.format(scripts=scripts, body=body or example(name)), encoding="utf-8"
            )
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.goto(file.as_uri())
            page.locator(".main-svg" if scripts else ".lrnn-widget > *").first.wait_for()
            return page

        yield open_page
    assert not faults


def status(page):
    return page.locator(".status").first.inner_text()


def next_frames(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def swipe(page, start, across, down):
    """With a finger, from a point of the screen."""
    screen = page.context.new_cdp_session(page)
    for step in range(7):
        point = {"x": start[0] + across * step / 6, "y": start[1] + down * step / 6}
        screen.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]})
        next_frames(page)
    screen.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})  # which does not fling
    next_frames(page)


def point_of(picture, x=0.5, y=0.5):
    box = picture.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def change_every_field(page):
    for field in page.locator(FIELDS).all():
        kind = field.get_attribute("type")
        if kind == "text":
            field.fill(field.input_value()[:5])
        elif kind == "range":
            field.press("End" if field.evaluate("f => f.value === f.min") else "Home")
        else:
            field.press("Home" if field.evaluate("f => f.selectedIndex") else "End")


def test_every_widget_has_an_example():
    files = {path.stem for path in Path(widgets.__file__).parent.glob("*.js")}
    assert {name.split()[0] for name in EXAMPLES} == files - {"common"}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_figure_on_a_phone(show, name):
    """All in one visit, since opening a page takes longer than its checks."""
    page = show(name)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not page.evaluate(CUT_OFF_OPTIONS)
    check_that_tab_reaches_every_control(page)
    check_that_a_swipe_up_only_scrolls(page)
    check_that_back_leaves_figure_and_controls_agreeing(page)


def check_that_tab_reaches_every_control(page):
    for control in page.locator(".lrnn-widget :is(input, select, button)").all():
        page.keyboard.press("Tab")
        assert control.evaluate("control => control === document.activeElement")


def check_that_a_swipe_up_only_scrolls(page):
    before = page.evaluate(SHOWN)
    for picture in page.locator(".lrnn-widget svg[role=img], .nsewdrag").all()[:2]:
        picture.evaluate("node => node.scrollIntoView({ block: 'center' })")
        top = page.evaluate("scrollY")
        swipe(page, point_of(picture, x=0.7), 0, -90)
        page.wait_for_function("top => scrollY > top + 30", arg=top)
    assert page.evaluate(SHOWN) == before


def check_that_back_leaves_figure_and_controls_agreeing(page):
    """A browser may keep the page as it was left, or draw it afresh, but not mix the two."""
    fresh = page.evaluate(SHOWN)
    change_every_field(page)
    left = page.evaluate(SHOWN)
    assert left != fresh or not page.locator(FIELDS).count()
    assert after_back(page) in (fresh, left)


def after_back(page):
    with page.expect_navigation():
        page.get_by_role("link", name="Next").press("Enter")
    page.go_back()
    next_frames(page)
    return page.evaluate(SHOWN)


def test_this_browser_does_restore_the_fields_that_allow_it(show):
    """Or else the check on Back would show nothing."""
    page = show("eigenvalue", example("eigenvalue").replace('autocomplete: "off"', 'autocomplete: "on"'))
    _, drawn = page.evaluate(SHOWN)
    change_every_field(page)
    fields, _ = page.evaluate(SHOWN)
    assert after_back(page) == [fields, drawn]


@pytest.mark.parametrize(
    ("name", "slider"), [("mirrors", "Mirror A"), ("two_factors", "Angle"), ("solids", "View from the side")]
)
def test_a_sideways_drag_moves_a_slider_that_the_keyboard_moves_too(show, name, slider):
    page = show(name)
    picture, control = page.locator(".draggable"), page.get_by_role("slider", name=slider)
    seen = [(control.input_value(), picture.inner_html())]
    swipe(page, point_of(picture, 0.75, 0.2), 36, 0)
    seen.append((control.input_value(), picture.inner_html()))
    control.press("Home")
    seen.append((control.input_value(), picture.inner_html()))
    assert [len(set(each)) for each in zip(*seen, strict=True)] == [3, 3]


def test_a_tap_moves_the_nearest_mirror(show):
    page = show("mirrors")
    page.touchscreen.tap(*point_of(page.locator(".draggable"), 0.8, 0.2))
    assert page.get_by_role("slider", name="Mirror A").input_value() == "45"


def test_plotlys_controls_work_by_keyboard(show):
    page = show("plot")
    assert page.locator(".updatemenu-container, .slider-container").count() == 0

    def expect(path, value):
        page.wait_for_function(f"x => document.querySelector('.plotly-graph-div').{path} === x", arg=value)

    page.get_by_role("button", name="dot").press("Enter")
    expect("data[0].line.dash", "dot")
    assert page.get_by_role("button", pressed=True).all_inner_texts() == ["dot"]
    page.get_by_role("combobox").press("ArrowDown")
    expect("data[0].line.shape", "hv")
    for scale in ("log", "linear"):
        page.get_by_role("button", name="log").press("Space")
        expect("layout.yaxis.type", scale)
    width = page.get_by_role("slider", name="width", exact=True)
    assert width.get_attribute("aria-valuetext") == "2"
    width.press("ArrowRight")
    expect("data[0].line.width", 8)
    assert width.get_attribute("aria-valuetext") == "8"


@pytest.mark.parametrize("name", ["solids", "two_factors"])
def test_both_pictures_and_their_controls_fit_one_screen(show, name):
    page = show(name)
    first, second = (picture.bounding_box() for picture in page.locator("svg").all())
    assert first["y"] == pytest.approx(second["y"], abs=1)
    assert page.locator(".lrnn-widget").bounding_box()["height"] < 650
    sizes = "all => all.map((text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
    assert min(page.locator("svg text").evaluate_all(sizes)) > 10


def test_the_buttons_beside_a_fine_slider_move_it_one_step(show):
    page = show("eigenvalue")
    for name, value in [("Increase", "1"), ("Decrease", "0.99"), ("Decrease", "0.98"), ("Increase", "0.99")]:
        page.get_by_role("button", name=name).tap()
        assert page.get_by_role("slider").input_value() == value


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_paritys_key_looks_like_its_dots(show, scheme):
    page = show("eigenvalue")
    page.add_style_tag(content=f":root {{ color-scheme: {scheme} }}")
    even, odd = page.locator("circle").evaluate_all("all => all.map((dot) => getComputedStyle(dot).fill)")[:2]
    key = "all => all.map((dot) => [dot.parentNode.textContent, getComputedStyle(dot).backgroundColor])"
    assert even == "none"
    assert page.locator(".swatch").evaluate_all(key) == [
        ["an even number of ones so far", "rgba(0, 0, 0, 0)"],
        ["an odd number", odd],
    ]


@pytest.mark.parametrize(("name", "good"), [("eigenvalue", "11"), ("cascade", "ab"), ("playground", "11")])
def test_a_refused_word_leaves_no_picture_of_the_last_one(show, name, good):
    page = show(name)
    page.get_by_role("textbox").fill("x")
    assert page.locator("svg:visible").count() == 0
    page.get_by_role("textbox").fill(good)
    assert page.locator("svg:visible").count() > 0


def test_the_distance_grows_to_the_right_and_no_two_steps_read_alike(show):
    page = show("lifetime")
    control, readings = page.get_by_role("slider"), []
    for tenths in range(-32, -18):
        control.fill(f"{tenths / 10:g}")
        readings.append(float(page.locator("output").inner_text().replace("\N{MINUS SIGN}", "-")))
    assert readings == pytest.approx([10 ** (tenths / 10) for tenths in range(-32, -18)], rel=0.005)


def test_the_shell_game_says_why_the_order_made_no_difference(show):
    page = show("shell_game")
    for swaps, reason in [
        ("", "at least two swaps"),
        ("12", "at least two swaps"),
        ("12 34", "share exactly one place"),
        ("12 21", "share exactly one place"),
        ("12 23 21", "read the same backwards"),
        ("12 23 23", "happen to give"),
        ("12 23", "The other order gave 23145"),
    ]:
        page.get_by_role("button", name="Start again").press("Enter")
        for place in swaps.replace(" ", ""):
            page.get_by_role("button", name=f"place {place}").press("Enter")
        page.get_by_role("button", name="last first").press("Enter")
        assert reason in status(page)


def test_each_row_of_hidden_actions_stays_on_one_line(show):
    for row in show("beliefs").get_by_role("group").all():
        assert len({button.bounding_box()["y"] for button in row.get_by_role("button").all()}) == 1


def test_chess_steps_through_a_game_with_coordinates(show):
    page = show("chess")
    assert page.locator("option").first.inner_text() == "Adams – Beliavsky, 1984"
    page.get_by_role("combobox", name="Eigenvalues").select_option("[0,1]")
    page.get_by_role("slider").press("Home")
    for name, count in [("Previous", 0), ("Next", 1), ("Next", 2), ("Previous", 1)]:
        page.get_by_role("button", name=f"{name} half-move").tap()
        assert page.get_by_role("slider").input_value() == str(count)
    assert "halved once;" in status(page)

    def nearest(names, axis, square):
        labels = {name: point_of(page.locator(".coordinate", has_text=name))[axis] for name in names}
        return min(labels, key=lambda name: abs(labels[name] - point_of(square)[axis]))

    lit = {nearest("abcdefgh", 0, s) + nearest("12345678", 1, s) for s in page.locator("[fill='#f0e442']").all()}
    assert lit == set(status(page).split(":")[0].split(" to "))


def test_the_playground_counts_in_english_and_opens_at_the_first_mistake(show):
    page = show("playground")
    page.get_by_role("textbox").fill("1")
    assert status(page).startswith("1 token. ")
    assert page.locator("[data-model]").all_inner_texts() == ["✓ The answer is right."] * 2
    page.get_by_role("textbox").fill("1" * 30)
    first = page.get_by_role("slider").input_value()
    assert f"First wrong at token {first};" in page.locator("[data-model='[0,1]']").inner_text()
    assert "✗" in page.locator(".chosen").nth(2).inner_text()


def test_only_the_hardened_model_lasts_for_a_long_word(show):
    page = show("playground S5")
    drifting, hardened = page.locator("[data-model]").all()
    page.get_by_role("textbox").fill("21345 23451 25")
    assert status(page) == "3 tokens. The right answer at the end is 12453."
    assert drifting.inner_text() == hardened.inner_text() == "✓ All 3 answers are right."
    page.get_by_role("button", name="A long random word").tap()
    assert drifting.inner_text().startswith("✗ First wrong at token")
    assert hardened.inner_text() == "✓ All 1,000 answers are right."
    page.get_by_role("textbox").fill("12345 11345")
    assert "“11345”, token 2, is not a shuffle" in status(page)
