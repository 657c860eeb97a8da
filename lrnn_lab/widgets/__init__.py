"""Figures that compute in the page, so that they work both in Jupyter and on the static site.

A widget is a file NAME.js here that defines `draw(root, options)`, using the helpers of `common.js`, and of
the files in `lib` that it names in a line `// uses: NAME ...`.
"""

import json
import re
import uuid
from pathlib import Path
from typing import Any

import traitlets
from IPython.display import display

from lrnn_core.names import choose
from lrnn_lab.widgets.colours import COLOURS, OTHER_COLOURS

_HERE = Path(__file__).parent


def _script_literal(value: Any) -> str:
    """JSON that cannot close the script element around it."""
    return json.dumps(value).replace("<", "\\u003c")


def _read(file: str) -> str:
    return (_HERE / file).read_text(encoding="utf-8")


def source(name: str) -> str:
    """The widget's JavaScript, ending in a function `mount(element, options)`."""
    name = choose("widget", name, sorted(path.stem for path in _HERE.glob("*.js") if path.stem != "common"))
    own = _read(f"{name}.js")
    constants = {"NAME": name, "STYLE": _read("widgets.css"), "COLOURS": COLOURS, "OTHER_COLOURS": OTHER_COLOURS}
    declarations = [f"const {key} = {_script_literal(value)};\n" for key, value in constants.items()]
    used = " ".join(re.findall(r"^// uses: (.*)", own, re.M)).split()
    libraries = [_read(f"lib/{library}.js") for library in used]
    return "".join([*declarations, _read("common.js"), *libraries, own])


def as_html(name: str, **options: Any) -> str:
    """The widget, for a page that has no kernel behind it."""
    slot = f"lrnn-{uuid.uuid4().hex}"
    call = f'mount(document.getElementById("{slot}"), {_script_literal(options)});'
    return f'<div id="{slot}"></div><script type="module">{source(name)}\n{call}</script>'


def widget(name: str, **options: Any) -> None:
    """Display the widget in NAME.js. `options` must be plain JSON values."""
    import anywidget  # here, since reports draw figures too, and need no live ones

    class Live(anywidget.AnyWidget):
        _esm = source(name) + '\nexport default { render: ({ model, el }) => mount(el, model.get("options")) };'
        options = traitlets.Dict().tag(sync=True)

    bundle: Any = Live(options=options)._repr_mimebundle_()
    data, metadata = bundle
    display(data | {"text/html": as_html(name, **options)}, metadata=metadata, raw=True)


def quiz(question: str, right: tuple[str, str], *wrong: tuple[str, str]) -> None:
    """A question to answer before reading on. Each option is (answer, explanation), in plain text.

    The options appear in alphabetical order, so their place gives nothing away.
    """
    options = sorted([(*right, True), *((*option, False) for option in wrong)])
    widget("quiz", question=question, options=options)
