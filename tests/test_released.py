"""What release 0.1.0 offered still works.

The fixture was read from the release itself, and is never edited. It has every module of `lrnn_core` and `lrnn_lab`;
every public name of `lrnn_core` and of the operators; each other name that the README, the manual or a notebook
used; and a command line for each flag and choice. The other files in `fixtures` are runs that the release stored, which
the tests of their readers open.
"""

import ast
import functools
import importlib
import inspect
import json
import pickle

import pytest

from lrnn_lab import cli
from lrnn_lab._moved import MODULES
from lrnn_lab.chapters.exercises import check
from support import ROOT

RELEASED = json.loads((ROOT / "tests/fixtures/interface-0.1.0.json").read_bytes())


def require_same_calls(released, function):
    """Make the calls that the released signature, such as "(a, b=..., *, c=...)", allowed. Each passes a as "a"."""
    old = ast.parse(f"def f{released}: pass").body[0].args
    positional = [argument.arg for argument in old.posonlyargs + old.args]
    keywords = {argument.arg: argument.arg for argument in old.kwonlyargs}
    required = positional[: len(positional) - len(old.defaults)]
    required_keywords = {name: name for name, default in zip(keywords, old.kw_defaults, strict=True) if default is None}
    new = inspect.signature(function)

    new.bind(*required, **required_keywords)
    for name, value in new.bind(*positional, **keywords).arguments.items():
        assert value == name or isinstance(value, tuple | dict), f"{name} would now be given {value}"
    only_by_position = len(old.posonlyargs)
    new.bind(*positional[:only_by_position], **{name: name for name in positional[only_by_position:]}, **keywords)
    if old.vararg:
        new.bind(*positional, "one more", **keywords)
    if old.kwarg:
        new.bind(*positional, **keywords, one_more=None)


@pytest.mark.parametrize(
    "changed",
    [
        lambda a, *, c=0: None,
        lambda b, a=0, *, c=0: None,
        lambda a, b, *, c=0: None,
        lambda a, b=0, /, *, c=0: None,
        lambda a, *, b=0, c=0: None,
        lambda a, b=0, *, renamed=0: None,
        lambda a, b=0, *, c=0, added: None,
    ],
)
def test_a_changed_signature_is_noticed(changed):
    require_same_calls("(a, b=..., *, c=...)", lambda a, b=0, more=0, c=0: None)
    with pytest.raises((TypeError, AssertionError)):
        require_same_calls("(a, b=..., *, c=...)", changed)


@pytest.mark.parametrize("name", RELEASED["modules"])
def test_a_module_has_its_names_and_they_take_the_same_arguments(name):
    module = importlib.import_module(name)
    for dotted, signature in RELEASED["modules"][name].items():
        value = functools.reduce(getattr, dotted.split("."), module)
        if signature:
            try:
                require_same_calls(signature, value)
            except (TypeError, AssertionError) as error:
                pytest.fail(f"{name}.{dotted}{signature}: {error}")


def test_commands_take_the_same_flags():
    parser = cli.parser()
    for line in RELEASED["commands"]:
        _, unknown = parser.parse_known_args(line.split())
        assert not unknown, line


def test_exercises_keep_their_keys():
    assert {check(key, None).verdict for key in RELEASED["exercises"]} == {"unanswered"}
    assert check("applied.maybe_beta", lambda p: 2 * p).verdict == "right"


def test_experiments_and_sweeps_keep_their_names():
    from lrnn_lab import experiments, sweeps

    for name in RELEASED["experiments"]:
        assert experiments.cells(name) or experiments.trials(name)
    assert set(RELEASED["sweeps"]) <= set(sweeps.shipped_configs())


def test_a_moved_module_is_the_same_object_at_both_paths():
    from lrnn_lab import stack
    from lrnn_lab.chapters import reproduction

    assert stack is reproduction.stack
    assert pickle.loads(b"clrnn_lab.stack\nLoopedStack\n.") is stack.LoopedStack  # as the release pickled the class
    with pytest.raises(ModuleNotFoundError, match="lrnn_lab.experiments.nothing"):
        importlib.import_module("lrnn_lab.experiments.nothing")


def test_no_stub_stands_at_an_old_path():
    old = [ROOT.joinpath("lrnn_lab", *name.split(".")) for name in MODULES]
    assert not [path for path in old if path.with_suffix(".py").exists() or (path / "__init__.py").exists()]
