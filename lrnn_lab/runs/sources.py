"""Digests of source code, so that a job whose code has changed does not find its old result.

They are of what the code says. Its place, layout, comments, docstrings and annotations do not count.
"""

import ast
import functools
import hashlib
import importlib.util
import inspect
import json
import sys
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .once import digest

OUR_PACKAGES = ("lrnn_core", "lrnn_lab", "lrnn_kernels")
_JOB_LISTS = ("CELLS", "TRIALS")  # one more job in a list changes no other job's result
_IGNORED_FIELDS = ("annotation", "returns", "type_comment", "kind")


def imported_files(modules: Iterable[ModuleType], ours: Collection[str] = ()) -> set[Path]:
    """These modules' files, and those that they import, directly or not, at the top or inside a function.

    The search covers the user's own modules, and those of our packages that `ours` names. It does not enter any other
    installed package, and imports nothing.
    """
    files: set[Path] = set()
    to_read = [
        (Path(file), module.__package__ or "")
        for module in modules
        if (file := getattr(module, "__file__", None)) and _is_followed(module.__name__, Path(file), ours)
    ]
    while to_read:
        file, package = to_read.pop()
        if file in files:
            continue
        files.add(file)
        for name in _imported_names(file.read_bytes(), package):
            imported = _module_file(name)
            if imported and _is_followed(name, imported, ours):
                to_read.append((imported, name if imported.stem == "__init__" else name.rpartition(".")[0]))
    return files


def _is_followed(module: str, file: Path, ours: Collection[str]) -> bool:
    package = module.partition(".")[0]
    if file.suffix != ".py" or not file.is_file() or package in sys.stdlib_module_names:
        return False
    if package in OUR_PACKAGES:
        return package in ours
    return not {"site-packages", "dist-packages"} & set(file.parts)


def _module_file(name: str) -> Path | None:
    package, *inner = name.split(".")
    try:
        spec = importlib.util.find_spec(package)  # for a dotted name it would import the package
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    if not inner:
        return Path(spec.origin) if spec.origin else None
    for folder in spec.submodule_search_locations or []:
        path = Path(folder, *inner)
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return file
    return None


def _syntax_tree(source: bytes) -> ast.AST:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # a file that is imported only in a branch that is never taken may be anything
        return ast.Constant(source)


@functools.cache
def _imported_names(source: bytes, package: str) -> list[str]:
    """`from a import b` gives both a and a.b, since b may be a module."""
    names = []
    for node in ast.walk(_syntax_tree(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            try:
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:
                continue
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


def code_digest(files: Iterable[Path]) -> str:
    """Of the code in these files, whatever their names and order."""
    return digest(sorted({_source_digest(file.read_bytes()) for file in files} - {_source_digest(b"")}))


@functools.cache
def _source_digest(source: bytes) -> str:
    return digest(_essence(_syntax_tree(source)))


def _essence(node: Any) -> Any:
    """A syntax tree as JSON. Empty fields are left out, because new versions of Python add some."""
    if isinstance(node, list):
        return [_essence(child) for child in node if not _is_incidental(child)]
    if not isinstance(node, ast.AST):
        return None if node is None else repr(node)
    fields = {name: _essence(value) for name, value in ast.iter_fields(node) if name not in _IGNORED_FIELDS}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _is_incidental(node: Any) -> bool:
    """A docstring, an import that says where a module of ours lies, or an experiment's list of jobs."""
    match node:
        case ast.Expr(value=ast.Constant()):
            return True
        case ast.ImportFrom(module=module, level=level):
            return level > 0 or (module or "").startswith(OUR_PACKAGES)
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name in _JOB_LISTS
    return False


def function_digest(function: Callable[..., Any], ours: Collection[str] = ()) -> str:
    """Of a function or class: its module, what that imports, and for a function also its code as loaded.

    Args:
        ours: Those of our packages whose code counts.
    """
    if isinstance(function, functools.partial):
        return digest(function_digest(function.func, ours), _plain([function.args, function.keywords]))
    function = inspect.unwrap(function)
    module = inspect.getmodule(function)
    files = imported_files([module] if module else [], ours)
    return digest(code_digest(files), _as_loaded(function) if inspect.isfunction(function) else None)


def constants_digest(module: ModuleType) -> str:
    """Of the values that a module's names in capitals have now."""
    return digest({name: _plain(value) for name, value in vars(module).items() if name.isupper()})


def _as_loaded(function: Any) -> list[Any]:
    """What no file shows: a body typed into a notebook, and constants or enclosed numbers that were set as it ran."""
    codes = _nested_code(function.__code__)
    bodies = [[code.co_code.hex(), code.co_names, _plain(code.co_consts)] for code in codes]
    names = {name for code in codes for name in code.co_names}
    constants = {name: function.__globals__.get(name) for name in sorted(names) if name.isupper()}
    enclosed = inspect.getclosurevars(function).nonlocals
    fixed = {name: value for name, value in enclosed.items() if isinstance(value, int | float | str)}
    return [bodies, _plain([constants, fixed, function.__defaults__, function.__kwdefaults__])]


def _nested_code(code: CodeType) -> list[CodeType]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [code, *(nested for child in inner for nested in _nested_code(child))]


def _plain(value: Any) -> str:
    """As JSON. Any other object stands as its type's name, since its `repr` may hold an address."""
    return json.dumps(value, skipkeys=True, default=lambda other: type(other).__name__)


def data_digest(folder: Path) -> str:
    """Of the names and contents of the files in a folder of data."""
    contents = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            contents[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(contents)
