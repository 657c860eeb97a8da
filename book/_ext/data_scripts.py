"""Data for a page that may be on a disk, where it can run a script but cannot fetch a file."""

import json
from typing import Any


def as_script(value: Any) -> str:
    """A script from which `loadData`, in `book.js`, gets `value`."""
    return f"document.currentScript.value = {json.dumps(value, separators=(',', ':'))};\n"
