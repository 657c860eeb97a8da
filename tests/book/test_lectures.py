"""The three lectures: their source, and the slides in the built site."""

import re

import lectures
import nbformat
import pytest

from support import ROOT

LECTURES = {path.stem: path for path in sorted(ROOT.glob("book/lectures/*.md"))}
FITS = """(page) => page.scrollHeight <= page.clientHeight && page.scrollWidth <= page.clientWidth
    && [...page.querySelectorAll(":scope > figure")].every((figure) => figure.clientHeight > 300)"""


@pytest.mark.parametrize("name", LECTURES)
def test_a_lecture_credits_the_paper_and_its_notes_add_up_to_its_stated_length(name):
    first, *_ = slides = lectures.slides(LECTURES[name])
    assert "Grazzi" in first.text
    assert all(slide.notes and slide.minutes for slide in slides)
    assert f"{sum(slide.minutes for slide in slides)} minutes" in first.text


@pytest.mark.site
@pytest.mark.parametrize("name", LECTURES)
def test_every_slide_is_drawn_fits_and_prints_on_a_page_of_its_own(visit, name):
    page = visit(f"lectures/{name}")
    page.wait_for_function("Reveal.isReady()")
    assert page.locator("[data-mml-node=merror], div[id^=lrnn-]:empty, .plotly-graph-div:empty").count() == 0
    count = len(lectures.slides(LECTURES[name]))
    for number in range(count):
        assert page.evaluate("Reveal.getIndices().h") == number
        slide = page.locator("section.present > .page")
        assert slide.evaluate(FITS), f"slide {number + 1}"
        assert "$" not in slide.inner_text()
        sliders = slide.locator("input[type=range]")
        if sliders.count():
            sliders.first.focus()  # a clicker must work then too
        page.keyboard.press("PageDown" if sliders.count() else "Space")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == count


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("LRNN_ALREADY_RUN", "1")
    result = nbformat.v4.new_output("display_data", {"text/markdown": "| a |\n|--|\n| 42 |"})
    cell = nbformat.v4.new_code_cell("", metadata={"name": "answer"}, outputs=[result], execution_count=1)
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "book/lectures").mkdir(parents=True)
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "notebooks/one.ipynb")
    return tmp_path


def test_a_lecturers_own_file_as_windows_saves_it(project):
    text = "# Mine & yours\n\n---\n\n![](one/answer#table)\n\nnote: Say this.\n\n---\n"
    (project / "book/lectures/mine.md").write_text(text, encoding="utf-8-sig", newline="\r\n")
    lectures.write(project, project / "site")
    page = (project / "site/lectures/mine.html").read_text(encoding="utf-8")
    assert page.count("<section") == 2
    assert all(part in page for part in ("<title>Mine &amp; yours<", "<td>42</td>", '"notes"><p>Say this.'))


@pytest.mark.parametrize(
    ("address", "message"),
    [("two/answer", "choose from one"), ("one/anser", "Choose from answer"), ("one/answer", "try #table")],
)
def test_a_wrong_figure_is_named(project, address, message):
    (project / "book/lectures/mine.md").write_text(f"![]({address})")
    with pytest.raises(ValueError, match=f"mine.md.*{message}"):
        lectures.write(project, project / "site")
