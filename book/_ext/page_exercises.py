"""Turns an exercise's stub into a box in which the reader can type and check an answer."""

import functools
import html
import re
from pathlib import Path
from typing import Any

import nbformat
import python_runtime

MARK = "lrnn-exercise"
_NEEDS = {"needs-triton": "Triton", "needs-torch": "PyTorch's modules"}
_STUB = re.compile(r'(?P<code>.*?)\s*check\("(?P<key>[\w.]+)", (?P<name>\w+)\)\s*', re.S)
_BOX = """<div class="{mark} tex2jax_ignore mathjax_ignore" data-key="{key}" data-name="{name}">
<textarea aria-label="Your answer for {name}, in Python" rows="{rows}" wrap="off" spellcheck="false"
 autocapitalize="off" autocorrect="off" autocomplete="off">{code}</textarea>
<div class="controls"><button type="button" class="check">Check</button>
<button type="button" class="stop" hidden>Stop</button>
<button type="button" class="reset">Start again</button>
<small>NumPy is here as <code>np</code>.</small></div>
<progress aria-label="Loading Python" hidden></progress>
<p class="verdict" role="status"></p>
<pre class="printed" hidden></pre>
</div>"""


@functools.cache
def _missing(cache: Path) -> str:
    """What keeps Python out of this build, if anything."""
    try:
        python_runtime.fetch(cache)
    except python_runtime.Missing as reason:
        # Not a warning, since those fail the build.
        print(f"The site's exercises cannot be checked in the page: {reason}. Build again, or put it in {cache}.")
        return str(reason)
    return ""


def outputs_for(stub: Any, cache: Path) -> list[Any]:
    """What the site shows for a stub: the box in place of the code or, below the code, why there is no box."""
    tags = stub.metadata.tags
    if needs := [name for tag, name in _NEEDS.items() if tag in tags]:
        return _note(f"This exercise needs {needs[0]}, which a browser cannot run. Do it in the notebook.")
    if reason := _missing(cache):
        return _note(f"This copy of the site was built without Python, because {reason}. Do this in the notebook.")
    parts = _STUB.fullmatch(stub.source)
    if not parts:
        raise ValueError(f'an exercise must end in check("FOLDER.CHECKER", answer), and this does not:\n{stub.source}')
    tags.append("remove-input")
    code = parts["code"]
    box = _BOX.format(
        mark=MARK, key=parts["key"], name=parts["name"], rows=code.count("\n") + 4, code=html.escape(code)
    )
    return [nbformat.v4.new_output("display_data", {"text/html": box})]


def _note(text: str) -> list[Any]:
    return [nbformat.v4.new_output("display_data", {"text/markdown": f"*{text}*"})]


def add_runtime(site: Path, cache: Path) -> None:
    """If any page has a box."""
    if any(MARK in page.read_text(encoding="utf-8") for page in site.glob("notebooks/*.html")):
        python_runtime.write(cache, Path(__file__).with_name("python_worker.mjs"), site / "_static" / "python")
