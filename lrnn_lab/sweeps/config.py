"""From a sweep's TOML file to its list of jobs. Every mistake in the file is found here, before anything trains."""

import dataclasses
import hashlib
import itertools
import json
import math
import os
import re
import tomllib
from importlib import metadata
from pathlib import Path
from typing import Any

from lrnn_core import ops, presets, settings
from lrnn_core.names import choose, unknown
from lrnn_core.planning import Parent, open_parent, plan
from lrnn_core.text import read_text

from .imports import find_functions, find_model, find_task, is_table, named_functions, source_digest

CONFIGS = Path(__file__).parent / "configs"
MAX_RUNS, MAX_BYTES = 10_000, 1_000_000
_OWN: dict[str, Any] = {
    "task": None, "model": None, "seed": 0, "preset": "laptop", "start_from": "", "label": "", "ship": False,
}  # fmt: skip
_PLURALS = {f"{name}s": name for name in ("task", "model", "seed", "learning_rate")}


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
    settings: dict[str, Any]
    sources: list[str]
    """Checksums of the user's own modules and tables, and of the weights that the run starts from."""
    paths: list[str]
    device: str
    threads: int
    start_from: str = ""

    @property
    def eigenvalues(self) -> str | None:
        return self.settings["layer"].get("eigenvalues")

    @property
    def folder(self) -> str:
        """A name with a digest of all that decides the result, so that a change never finds an old run."""
        decisive = [self.task, self.model, self.settings, self.sources, self.device, self.threads]
        digest = hashlib.sha256(json.dumps([*decisive, metadata.version("lrnn")], sort_keys=True).encode()).hexdigest()
        return re.sub(r"[^\w-]", "-", f"{self.task[:40]}_{self.model[:40]}_{digest[:12]}_seed{self.seed}", flags=re.A)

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


def _tidy(table: dict[str, Any]) -> dict[str, Any]:
    """Standard spellings of the keys. A key of the user's own layer may have capitals, so `_options` looks again."""
    known = {*_OWN, *settings.setting_defaults(), "eigenvalues", "grid"}
    tidy: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        name = _PLURALS.get(name, name if name in known else key.strip().replace("-", "_"))
        if name in tidy:
            raise ValueError(f"{name} is given twice; keep one")
        tidy[name] = value
    return tidy


def _axes(grid: dict[str, Any]) -> dict[str, list[Any]]:
    axes = {name: value if isinstance(value, list) else [value] for name, value in (_OWN | grid).items()}
    if axes.get("eigenvalues") in ([0, 1], [-1, 1]):  # a range without its quotes
        axes["eigenvalues"] = [axes["eigenvalues"]]
    if any(isinstance(value, int) for value in axes.get("length_schedule", [])):  # one schedule, not several
        axes["length_schedule"] = [axes["length_schedule"]]
    for name, values in axes.items():
        if not values or values == [None]:
            raise ValueError(f'{name} is missing or empty; write it as in task = ["parity"] or model = "deltanet"')
        for value in values if name in _OWN else []:
            kind = str if _OWN[name] is None else type(_OWN[name])
            if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**63):
                wanted = {str: "text in quotes", int: "a whole number from 0 up", bool: "true or false"}[kind]
                raise ValueError(f"{name} must be {wanted}, not {value!r}")
    if "eigenvalues" in axes:
        axes["eigenvalues"] = [ops.eigenvalue_range(str(span)) for span in axes["eigenvalues"]]
    return axes


def _options(model: settings.Model, point: dict[str, Any]) -> dict[str, tuple[str, Any]]:
    """For each key that applies to this model, the model's own spelling of it, and the value."""
    names = {name.lower(): name for name in (*settings.setting_defaults(), *settings.layer_defaults(model))}
    return {key: (names[key.lower()], x) for key, x in point.items() if key not in _OWN and key.lower() in names}


def _check_used(table: dict[str, Any], grids: list[dict[str, list[Any]]], paths: list[str]) -> None:
    """Each key of the table must apply to some model of the grids that it covers."""
    models = [find_model(name, paths) for axes in grids for name in axes["model"]]
    for key in table.keys() - _OWN.keys() - {key for model in models for key in _options(model, table)}:
        if key == "eigenvalues":
            settings.resolve(models[0], {}, {key: None})  # says why there is no range
        valid = [*_OWN, *settings.setting_defaults(), *(k for model in models for k in settings.layer_defaults(model))]
        raise unknown("option", key, dict.fromkeys(valid))


def _parent(name: str, paths: list[str]) -> Parent:
    return open_parent(next((Path(path, name) for path in paths if Path(path, name).exists()), name))


def _jobs(axes: dict[str, list[Any]], paths: list[str], device: str, threads: int) -> list[Job]:
    tasks = {name: find_task(name, paths) for name in axes["task"]}
    models = {name: find_model(name, paths) for name in axes["model"]}
    parents = {name: _parent(name, paths) for name in axes["start_from"] if name}
    functions = [name for key in axes for x in axes[key] for name in named_functions({key: x}).values()]
    sources = {name: task.name for name, task in tasks.items() if is_table(name)}  # a digest of the automaton
    own = [name for name in (*tasks, *models, *functions) if ":" in name and name not in sources]
    sources |= {name: source_digest(name, paths) for name in own}
    planned: dict[str, dict[str, Any]] = {}  # seeds share their settings, and matching a width takes a moment
    jobs = []
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        task, model, parent = tasks[point["task"]], models[point["model"]], parents.get(point["start_from"])
        options, preset = dict(_options(model, point).values()), choose("preset", point["preset"], presets.PRESETS)
        if (cell := repr(point | {"seed": 0})) not in planned:
            planned[cell] = settings.as_json(plan(task, model, preset, find_functions(options, paths), parent))
        label = point["label"]
        for key, value in point.items():
            label = label.replace(f"{{{key}}}", str(value))
        named = (point["task"], point["model"], *named_functions(options).values())
        jobs.append(
            Job(
                task=point["task"] if point["task"] in sources else task.name,
                model=model if isinstance(model, str) else point["model"],
                seed=point["seed"],
                preset=preset,
                label=label,
                ship=point["ship"],
                options=options,
                settings=planned[cell],
                sources=[sources[name] for name in named if name in sources]
                + ([parent.about["weights"]] if parent else []),
                paths=paths,
                device=device,
                threads=threads,
                start_from=parent.about["folder"] if parent else "",
            )
        )
    return jobs


def read_config(config: str | os.PathLike[str], device: str = "auto", threads: int = 1) -> list[Job]:
    """The distinct runs that a file asks for. Its `module:name` entries are imported: trust it as a script."""
    path = locate(config)
    text, paths = read_text(path, MAX_BYTES), [str(path.resolve().parent), str(Path.cwd())]
    try:
        shared = _tidy(tomllib.loads(text))
        tables = shared.pop("grid", [{}])
        tables = tables if isinstance(tables, list) else [tables]
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise ValueError("begin each grid with the line [[grid]]")
        grids = [_axes(shared | _tidy(table)) for table in tables]
        if (count := sum(math.prod(map(len, axes.values())) for axes in grids)) > MAX_RUNS:
            raise ValueError(f"it asks for {count:,} runs, and the limit is {MAX_RUNS:,}; split it")
        _check_used(shared, grids, paths)
        for table, axes in zip(tables, grids, strict=True):
            _check_used(_tidy(table), [axes], paths)
        jobs = [job for axes in grids for job in _jobs(axes, paths, device, threads)]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f'{path} is not valid TOML: {error}. Lines look like task = ["parity", "Z3"]') from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error
    return list({(job.folder, job.label): job for job in jobs}.values())
