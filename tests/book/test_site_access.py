"""Every reader can find things and use them."""

import json

import pytest

from support import CHAPTERS, ROOT

pytestmark = pytest.mark.site


def test_search_the_glossary_and_the_bibliography(visit):
    page = visit("search")
    page.goto(f"{page.url}?q=Householder")
    page.locator("#search-results").get_by_role("link", name="Parity").first.click()
    assert "01_parity" in page.url
    page = visit("book/playground")
    page.locator("article").get_by_role("link", name="range").click()
    assert page.locator(":target").inner_text().startswith("range")
    page = visit("book/bibliography")
    page.locator("article p a").first.click()
    assert "Negative Eigenvalues".lower() in page.locator(":target").inner_text().lower()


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


def test_each_chapter_can_be_downloaded(visit):
    site = ROOT / "_build/html"
    link = visit(CHAPTERS[1]).locator("a.btn-download-source-button").get_attribute("href")
    for name in CHAPTERS:
        own = link.replace(CHAPTERS[1], name)
        assert f'href="{own}"' in (site / f"{name}.html").read_text(encoding="utf-8")
        downloaded, source = (
            (folder / file).read_bytes() for folder, file in [(site / "notebooks", own), (ROOT, f"{name}.ipynb")]
        )
        assert json.loads(downloaded)["cells"][2:] == json.loads(source)["cells"][2:]  # after the install cell
