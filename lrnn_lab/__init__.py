"""What is built on `lrnn_core`, a folder for each job. book/manual/extending.md has the map."""

import sys

from ._moved import OldPaths

sys.meta_path.insert(0, OldPaths())  # first, or an old folder's leftover __pycache__ would pass for a package
