"""Every reader can find things and use them."""

import json
import re
import zipfile
from urllib.parse import quote

import pytest

from support import CHAPTERS, PAGES, ROOT, SITE

pytestmark = pytest.mark.site
PHONE = 390


def results_for(visit, query):
    page = visit("search")
    page.goto(f"{page.url}?q={quote(query)}")
    page.locator("#search-results [role=status]:not(:empty)").wait_for()
    return page, page.locator("#search-results li")


def is_in_view(locator):
    locator.page.wait_for_function(
        "node => { const { top } = node.getBoundingClientRect(); return top >= 0 && top < innerHeight }",
        arg=locator.element_handle(),
    )
    return locator.is_visible()


@pytest.mark.parametrize(
    ("query", "term"),
    [("Householder", "Householder matrix"), ("deltaproduct", "DeltaProduct"), (" Sweeps ", "sweep")],
)
def test_search_finds_the_definition_first_and_opens_at_it(visit, query, term):
    page, results = results_for(visit, query)
    assert results.first.locator("mark").count()
    page.wait_for_function(r"!document.querySelector('#search-results').innerText.includes('\\(')")  # typeset
    assert not [text for text in results.all_inner_texts() if "households" in text]
    results.first.get_by_role("link").click()
    page.wait_for_url("**/glossary.html#*")
    assert page.locator(":target").inner_text().startswith(term)
    assert is_in_view(page.locator(":target"))


def test_search_opens_a_folded_proof_at_the_paragraph(visit):
    page, results = results_for(visit, "Every layer freezes")
    results.get_by_role("link", name="Parity").first.click()
    page.wait_for_url("**/01_parity.html#*")
    assert "freezes" in page.locator(":target").text_content()
    assert is_in_view(page.locator(":target"))


@pytest.mark.parametrize(
    ("query", "reply"), [("", "Type a word"), ("(*", "Type a word"), ("<img src=qqq>", "No passage")]
)
def test_a_search_that_finds_nothing_says_so(visit, query, reply):
    page, results = results_for(visit, query)
    assert reply in page.locator("#search-results").inner_text()
    assert results.count() == 0


def test_search_is_in_view_far_down_a_chapter(revisit):
    page = revisit("notebooks/12_chess")
    page.mouse.wheel(0, 3000)
    assert is_in_view(page.locator(".article-header-buttons .search-button"))


def test_the_glossary_and_the_bibliography(visit):
    page = visit("book/playground")
    page.locator("article").get_by_role("link", name="range").first.click()
    assert page.locator(":target").inner_text().startswith("range")
    page = visit("book/bibliography")
    page.locator("article p a").first.click()
    assert "Negative Eigenvalues".lower() in page.locator(":target").inner_text().lower()


@pytest.mark.parametrize("name", CHAPTERS)
def test_each_chapter_links_to_its_terms_its_sources_and_the_way_to_run_it(name):
    article = re.search("<article.*</article>", (SITE / f"{name}.html").read_text(encoding="utf-8"), re.S)[0]
    for address in ("glossary.html#term-", "bibliography.html#", "running.html"):
        assert f'href="../book/{address}' in article
    assert "✓ Right" not in article


def test_every_link_within_the_site_has_its_target():
    pages = {path: path.read_text(encoding="utf-8") for path in (SITE / f"{name}.html" for name in PAGES)}
    for path, text in pages.items():
        for file, anchor in re.findall(r'<a [^>]*href="([^":#?]*)(?:#([^"]+))?"', text):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), (path.name, file)
            assert not anchor or target not in pages or f'id="{anchor}"' in pages[target], (path.name, file, anchor)


def test_tab_reaches_the_landing_pages_figure_and_keys_work_it(visit):
    page = visit("book/index")
    widget = page.locator("article [data-widget=playground]")
    assert widget.bounding_box()["y"] < 500
    for _ in range(100):
        if page.evaluate("document.activeElement.matches('.lrnn-widget input')"):
            break
        page.keyboard.press("Tab")
    page.keyboard.type("111")
    assert widget.locator(".status").first.inner_text() == "3 tokens. The right answer at the end is 1."


def test_each_chapter_has_its_notebook():
    for name in CHAPTERS:
        source = json.loads((ROOT / f"{name}.ipynb").read_bytes())
        for copy in (SITE / f"{name}.ipynb", SITE / "_sources" / f"{name}.ipynb"):
            assert json.loads(copy.read_bytes())["cells"][2:] == source["cells"][2:]  # after the install cell


def saved_by(link):
    with link.page.expect_download() as event:
        link.evaluate("link => link.click()")  # one of them is in a closed menu
    return event.value


@pytest.mark.parametrize("link", ["a.btn-download-source-button", ".how-to-run a[download]"])
def test_a_download_from_a_disk_saves_the_notebook(revisit, link):
    download = saved_by(revisit("notebooks/12_chess").locator(link))
    assert download.suggested_filename == "12_chess.ipynb"
    assert json.loads(download.path().read_bytes()) == json.loads((SITE / "notebooks/12_chess.ipynb").read_bytes())


def test_the_site_carries_the_wheel(visit):
    page = visit("book/running")
    download = saved_by(page.get_by_role("link", name="Download lrnn-"))
    assert f"./{download.suggested_filename}[notebooks]" in page.locator("article pre").first.inner_text()
    with zipfile.ZipFile(download.path()) as wheel:
        assert wheel.read("lrnn_core/__init__.py") == (ROOT / "lrnn_core/__init__.py").read_bytes()


def test_a_prediction_hides_what_follows_until_it_is_answered_or_passed(visit):
    page = visit("notebooks/01_parity")
    for which, button in enumerate(["[data-widget=quiz] button", "button.pass"]):
        cell = page.locator(".cell:has([data-widget=quiz])").nth(which)
        blur = "cell => getComputedStyle(cell.nextElementSibling).filter"
        assert "blur" in cell.evaluate(blur)
        cell.locator(button).first.press("Enter")
        assert cell.evaluate(blur) == "none"


def test_on_a_phone_a_figure_enlarges_and_the_contents_close_after_a_tap(visit):
    page = visit("notebooks/08_reproduction", width=PHONE)
    page.locator("button.enlarge").first.click()
    assert page.locator("dialog.enlarged img").bounding_box()["width"] > 2 * PHONE
    page.get_by_role("button", name="Close").click()
    page.locator("dialog.enlarged").wait_for(state="detached")

    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Exercises").click()
    assert page.locator("dialog[open]").count() == 0
    assert is_in_view(page.locator("#exercises"))


def test_the_generated_index_fits_a_phone(visit):
    assert visit("genindex", width=PHONE).evaluate("document.documentElement.scrollWidth") <= PHONE
