"""The index that `search.js` reads: every paragraph of the book, with the address at which it stands."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup
from data_scripts import as_script
from docutils import nodes

_PASSAGES = "h1, h2, h3, h4, dt[id], p[id], tr"


def number_paragraphs(app: Any, doctree: Any, name: str) -> None:
    """So that a result can open at its paragraph."""
    for i, paragraph in enumerate(doctree.findall(nodes.paragraph)):
        paragraph["ids"].append(f"p{i}")


def _text(node: Any) -> str:
    return " ".join(node.get_text().split())


def _passages(article: Any) -> Iterator[dict[str, Any]]:
    """`names` is what a passage defines, and `kind` how it does so."""
    for unread in article.select("script, style, .headerlink"):
        unread.decompose()
    for node in article.select(_PASSAGES):
        section = node.find_parent("section")
        if section is None or node.find_parent("tr"):
            continue
        place = {"heading": _text(section.find(["h1", "h2", "h3", "h4", "h5"])), "anchor": node.get("id", "")}
        if node.name == "dt":
            is_term = node["id"].startswith("term-")
            meaning = node.find_next_sibling("dd").find("p")
            name = _text(node) if is_term else node["id"]
            text = f"{name}: {_text(meaning)}" if meaning else name
            yield place | {"kind": "term" if is_term else "api", "names": [name], "text": text}
        elif node.name.startswith("h"):
            opening = section.select_one("p[id]")
            text = _text(opening) if opening else ""
            yield place | {"kind": "heading", "anchor": section["id"], "names": [_text(node)], "text": text}
        elif node.name == "tr":
            if first := node.select_one("p[id]"):
                text = " · ".join(map(_text, node.find_all(["td", "th"])))
                yield place | {"kind": "text", "anchor": first["id"], "names": [], "text": text}
        elif not node.find_parent("dl", class_="glossary"):
            yield place | {"kind": "text", "names": list(map(_text, node.find_all("strong"))), "text": _text(node)}


def write_index(site: Path, names: list[str]) -> None:
    """For the pages with these names, in the book's order. It takes the place of Sphinx's own."""
    pages = []
    for name in names:
        article = BeautifulSoup((site / f"{name}.html").read_text(encoding="utf-8"), "html.parser").article
        found = list(_passages(article))
        pages.append({"address": f"{name}.html", "title": found[0]["heading"] if found else name, "passages": found})
    (site / "_static" / "passages.js").write_text(as_script(pages), encoding="utf-8")
