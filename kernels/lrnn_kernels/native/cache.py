"""Compiled kernels on disk, kept so that a stale, raced or damaged file is only ever a miss.

Numba's own cache has an index that points to numbered files, and it checks neither what such a file holds nor the
source of the helpers that a kernel inlines. After a full disk or a race, it can run one dtype's machine code on
another. Here each kernel and signature has one file, and there is no index. The file begins with a digest of its
content and of all that the machine code depends on, and nothing is read from a file whose digest is wrong.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import user_cache_dir

_PACKAGE = Path(__file__).parents[1]


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


@functools.cache
def _source(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


# Read on import, not at the first call, in case the package is upgraded while this process runs.
with contextlib.suppress(OSError):
    for _path in _PACKAGE.rglob("*.py"):
        _source(_path)


def _sources(function: Callable[..., None]) -> list[bytes]:
    """Of the kernel's file, of this folder, and of every file whose compiled helpers those can reach."""
    files, pending, seen = {Path(inspect.getfile(function)), *Path(__file__).parent.glob("*.py")}, [function], set()
    while pending:
        if (current := pending.pop()) not in seen:
            seen.add(current)
            files.add(Path(inspect.getfile(current)))
            pending += [x.py_func for x in current.__globals__.values() if numba.extending.is_jitted(x)]
    return sorted(map(_source, files))


class KernelCache(caching.NullCache):
    """Stands in for numba's cache of one `cfunc`."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for path in self._paths(sig, target_context.codegen()):
            with contextlib.suppress(OSError):
                stored = path.read_bytes()
                seal, content = stored[:32], stored[32:]
                if seal == self._seal(path, content):
                    caching._cache_log("[cache] data loaded from %r", str(path))
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """To the first folder that takes it. If none does, the next process compiles again."""
        if cres.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        content = serialize.dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            # Not tempfile: on Windows it retries for ever in a folder that it may not write to.
            partial = path.with_name(f"{uuid.uuid4().hex[:16]}.partial")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(self._seal(path, content) + content)
                os.replace(partial, path)
            except OSError:
                with contextlib.suppress(OSError):
                    partial.unlink()
            else:
                caching._cache_log("[cache] data saved to %r", str(path))
                return

    def _paths(self, sig: Any, codegen: Any) -> list[Path]:
        """Where the kernel may be, best first. The name leaves out the source, so an edit replaces the old file."""
        source = Path(inspect.getfile(self.function)).absolute()
        machine = codegen.magic_tuple(), sys.implementation.cache_tag
        captured = serialize.dumps([cell.cell_contents for cell in self.function.__closure__ or ()])
        variant = _digest(self.function.__qualname__, captured, str(sig), machine).hex()[:32]
        name = f"{source.stem}.{self.function.__name__}.{variant}.nbc"
        apart = f"{source.parent.name}_{_digest(str(source.parent)).hex()[:16]}"
        chosen = [Path(numba.config.CACHE_DIR, apart)] if numba.config.CACHE_DIR else []
        folders = [*(chosen or [source.parent / "__pycache__"]), Path(user_cache_dir("lrnn", False), apart)]
        return [folder / name for folder in folders]

    def _seal(self, path: Path, content: bytes) -> bytes:
        versions = numba.__version__, llvmlite.__version__
        key = _digest(path.name, versions, _sources(self.function))
        return hashlib.sha256(key + content).digest()
