"""From a sweep's TOML file to its list of jobs. Every mistake in the file is found here, before anything trains."""

import dataclasses
import functools
import itertools
import math
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from lrnn_core import ops, presets, settings
from lrnn_core.families import families, layer_defaults
from lrnn_core.names import choose, unknown
from lrnn_core.planning import open_parent, plan
from lrnn_core.text import read_text
from lrnn_lab.runs import once

from .digests import source, source_names
from .imports import beside, find_functions, find_model, find_task, is_table

CONFIGS = Path(__file__).parent / "configs"
MAX_RUNS = 10_000
MAX_BYTES = 1_000_000
# The keys that are not settings, with their defaults. The first two must be given.
_OWN: dict[str, Any] = {
    "task": None,
    "model": None,
    "seed": 0,
    "preset": "laptop",
    "start_from": "",
    "label": "",
    "ship": False,
}
_PLURALS = {f"{name}s": name for name in ("task", "model", "seed", "learning_rate")}
# In every digest. It is not the version of lrnn, though it began as that: a new value starts every stored sweep again,
# so change it only if a release makes earlier results wrong.
_RESULTS_VERSION = "0.1.0"

Axes = dict[str, list[Any]]
"""A grid: each key with the values that it takes."""


@dataclasses.dataclass(frozen=True)
class Job:
    """One run, as plain JSON values. `task` and `model` are names, or `module:name` to be looked for in `paths`."""

    task: str
    model: str
    seed: int
    preset: str
    label: str
    ship: bool
    options: dict[str, Any]
    """What the file gives `train`."""
    settings: dict[str, Any]
    """What those and the preset come to."""
    sources: list[str]
    """Digests of the user's own modules and tables, and of the weights that the run starts from."""
    paths: list[str]
    device: str
    threads: int
    start_from: str = ""
    released_sources: list[str] = dataclasses.field(default_factory=list)
    """What release 0.1.0 had for `sources`."""

    @property
    def eigenvalues(self) -> str | None:
        return self.settings["layer"].get("eigenvalues")

    @functools.cached_property
    def folder(self) -> str:
        """A name with a digest of all that decides the result, so that a change never finds an old run."""
        return self._folder_with(self.sources)

    @property
    def released_folder(self) -> str:
        return self._folder_with(self.released_sources)

    def _folder_with(self, sources: list[str]) -> str:
        digest = once.digest(self.task, self.model, self.settings, sources, self.device, self.threads, _RESULTS_VERSION)
        name = f"{self.task[:40]}_{self.model[:40]}_{digest[:12]}_seed{self.seed}"
        return re.sub(r"[^\w-]", "-", name, flags=re.ASCII)

    def __str__(self) -> str:
        return " ".join(filter(None, [self.model, self.eigenvalues, self.label, f"on {self.task}, seed {self.seed}"]))


def shipped_configs() -> list[str]:
    return sorted(path.stem for path in CONFIGS.glob("*.toml"))


def locate(config: str | os.PathLike[str]) -> Path:
    """A file, or the name of one of the book's sweeps."""
    if Path(config).is_file():
        return Path(config)
    if (name := str(config).strip().lower()) not in shipped_configs():
        raise FileNotFoundError(f"there is no file {config}, and the book's sweeps are {', '.join(shipped_configs())}")
    return CONFIGS / f"{name}.toml"


def _with_standard_keys(table: dict[str, Any]) -> dict[str, Any]:
    """A key of the user's own layer may have capitals, so an unknown one keeps them, and `_options` looks again."""
    known = {*_OWN, *settings.setting_defaults(), "eigenvalues", "grid"}
    standard: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().replace("-", "_")
        if name.lower() in known or name.lower() in _PLURALS:
            name = _PLURALS.get(name.lower(), name.lower())
        if name in standard:
            raise ValueError(f"{name} is given twice; keep one")
        standard[name] = value
    return standard


def _axes(grid: dict[str, Any]) -> Axes:
    axes = {name: value if isinstance(value, list) else [value] for name, value in (_OWN | grid).items()}
    if axes.get("eigenvalues") in ([0, 1], [-1, 1]):  # a range without its quotes
        axes["eigenvalues"] = [axes["eigenvalues"]]
    if any(isinstance(value, int) for value in axes.get("length_schedule", [])):  # one schedule, not several
        axes["length_schedule"] = [axes["length_schedule"]]
    # A list within the list of models is one network, with a layer for each block.
    axes["model"] = ["+".join(map(str, model)) if isinstance(model, list) else model for model in axes["model"]]
    for name, values in axes.items():
        if not values or values == [None]:
            raise ValueError(f'{name} is missing or empty; write it as in task = ["parity"] or model = "deltanet"')
        if name in _OWN:
            _check_kinds(name, values)
    if "eigenvalues" in axes:
        axes["eigenvalues"] = [ops.eigenvalue_range(str(typed)) for typed in axes["eigenvalues"]]
    return axes


def _check_kinds(name: str, values: list[Any]) -> None:
    kind = str if _OWN[name] is None else type(_OWN[name])
    for value in values:
        if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**63):
            wanted = {str: "text in quotes", int: "a whole number from 0 up", bool: "true or false"}[kind]
            raise ValueError(f"{name} must be {wanted}, not {value!r}")


def _options(model: settings.Model, table: dict[str, Any]) -> dict[str, str]:
    """The keys that apply to this model, each with the model's own spelling of it."""
    spellings = {name.lower(): name for name in (*settings.setting_defaults(), *layer_defaults(model))}
    return {key: spellings[key.lower()] for key in table if key not in _OWN and key.lower() in spellings}


def _check_used(table: dict[str, Any], grids: list[Axes], paths: list[str]) -> None:
    """Each key of the table must apply to some model of the grids that it covers."""
    models = [find_model(name, paths) for axes in grids for name in axes["model"]]
    used = {key for model in models for key in _options(model, table)}
    for key in table.keys() - _OWN.keys() - used:
        if key == "eigenvalues":
            settings.resolve(models[0], {}, {key: None})  # says why there is no range
        layer_options = [name for model in models for name in layer_defaults(model)]
        raise unknown("option", key, dict.fromkeys([*_OWN, *settings.setting_defaults(), *layer_options]))


class _Planner:
    """Makes jobs of the points of a file's grids. Whatever they name is opened once."""

    def __init__(self, paths: list[str], device: str, threads: int) -> None:
        self.paths = paths
        self.device = device
        self.threads = threads
        self.task = functools.cache(lambda name: find_task(name, paths))
        self.model = functools.cache(lambda name: find_model(name, paths))
        self.source = functools.cache(lambda name: source(name, paths))
        self.parent = functools.cache(lambda name: open_parent(beside(name, paths)))

    def jobs(self, axes: Axes) -> list[Job]:
        planned: dict[str, Job] = {}  # seeds share their settings, and matching a width takes a moment
        jobs = []
        for values in itertools.product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            cell = repr(point | {"seed": 0})
            if cell not in planned:
                planned[cell] = self._job(point)
            jobs.append(dataclasses.replace(planned[cell], seed=point["seed"], label=_label(point)))
        return jobs

    def _job(self, point: dict[str, Any]) -> Job:
        task = self.task(point["task"])
        model = self.model(point["model"])
        preset = choose("preset", point["preset"], presets.PRESETS)
        parent = self.parent(point["start_from"]) if point["start_from"] else None
        options = {name: point[key] for key, name in _options(model, point).items()}
        planned = plan(task, model, preset, find_functions(options, self.paths), parent)

        # Our own tasks and families get their standard names. A file or a `module:name` stays as it was typed.
        task_name = point["task"] if ":" in point["task"] or is_table(point["task"]) else task.name
        layers = zip(families(model), point["model"].split("+"), strict=True)
        model_name = "+".join(family if isinstance(family, str) else typed for family, typed in layers)

        sources = [self.source(name) for name in source_names(task_name, model_name, options)]
        first_weights = [parent.about["weights"]] if parent else []
        return Job(
            task=task_name,
            model=model_name,
            seed=point["seed"],
            preset=preset,
            label=_label(point),
            ship=point["ship"],
            options=options,
            settings=settings.as_json(planned),
            sources=[digest for each in sources for digest in each.digests] + first_weights,
            released_sources=[each.released for each in sources] + first_weights,
            paths=self.paths,
            device=self.device,
            threads=self.threads,
            start_from=parent.about["folder"] if parent else "",
        )


def _label(point: dict[str, Any]) -> str:
    label = point["label"]
    for key, value in point.items():
        label = label.replace(f"{{{key}}}", str(value))
    return label


def _grids(document: dict[str, Any], paths: list[str]) -> list[Axes]:
    """Each [[grid]] of the file, with the keys that stand above the first."""
    shared = _with_standard_keys(document)
    tables = shared.pop("grid", [{}])
    if not isinstance(tables, list):
        tables = [tables]
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise ValueError("begin each grid with the line [[grid]]")
    tables = [_with_standard_keys(table) for table in tables]
    grids = [_axes(shared | table) for table in tables]
    count = sum(math.prod(map(len, axes.values())) for axes in grids)
    if count > MAX_RUNS:
        raise ValueError(f"it asks for {count:,} runs, and the limit is {MAX_RUNS:,}; split it")
    _check_used(shared, grids, paths)
    for table, axes in zip(tables, grids, strict=True):
        _check_used(table, [axes], paths)
    return grids


def read_config(config: str | os.PathLike[str], device: str = "auto", threads: int = 1) -> list[Job]:
    """The distinct runs that a file asks for. Its `module:name` entries are imported: trust it as a script."""
    path = locate(config)
    text = read_text(path, MAX_BYTES)
    paths = [str(path.resolve().parent), str(Path.cwd())]
    planner = _Planner(paths, device, threads)
    try:
        jobs = [job for axes in _grids(tomllib.loads(text), paths) for job in planner.jobs(axes)]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f'{path} is not valid TOML: {error}. Lines look like task = ["parity", "Z3"]') from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error
    return list({(job.folder, job.label): job for job in jobs}.values())
