"""Keeps the module paths and exercise keys of release 0.1.0 working. Nothing else in the project knows of them."""

import importlib
import sys
from collections.abc import Collection, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType

# The old path, and where its contents are now, both under lrnn_lab.
MODULES: dict[str, list[str]] = {
    "additive": ["chapters.concurvity.additive"],
    "beliefs": ["chapters.hidden_actions.beliefs"],
    "bench": ["cli.benchmark"],
    "chessboard": ["chapters.chess.board"],
    "commands": ["cli.commands"],
    "commands.bench": ["cli.commands.bench"],
    "commands.chess": ["cli.commands.chess"],
    "commands.compile": ["cli.commands.compile"],
    "commands.doctor": ["cli.commands.doctor"],
    "commands.eval": ["cli.commands.eval"],
    "commands.grade": ["cli.commands.grade"],
    "commands.lm": ["cli.commands.lm"],
    "commands.predict": ["cli.commands.predict"],
    "commands.record": ["cli.commands.record"],
    "commands.report": ["cli.commands.report"],
    "commands.sweep": ["cli.commands.sweep"],
    "commands.train": ["cli.commands.train"],
    "doctor": ["cli.doctor"],
    "endurance": ["analysis.lifetimes"],
    "exercises": ["teaching.exercises", "chapters.exercises"],
    "exercises.applied": [
        "chapters.code.exercises",
        "chapters.hidden_actions.exercises",
        "chapters.chess.exercises",
        "chapters.language.exercises",
    ],
    "exercises.counting": ["chapters.counting.exercises"],
    "exercises.kernels": ["chapters.kernels.exercises"],
    "exercises.languages": ["chapters.regular.exercises"],
    "exercises.lasting": ["chapters.how_long.exercises"],
    "exercises.layers": ["chapters.reproduction.exercises", "chapters.your_layer.exercises"],
    "exercises.neighbours": [
        "chapters.phases.exercises",
        "chapters.memory.exercises",
        "chapters.transport.exercises",
        "chapters.concurvity.exercises",
    ],
    "exercises.parity": ["chapters.parity.exercises"],
    "exercises.permutations": ["chapters.permutations.exercises"],
    "exercises.primer": ["chapters.primer.exercises"],
    "exercises.spectra": ["chapters.spectra.exercises"],
    "experiments": ["runs.recorded", "chapters.experiments"],
    "experiments.beliefs": ["chapters.hidden_actions.experiment"],
    "experiments.chess": ["chapters.chess.experiment"],
    "experiments.concurvity": ["chapters.concurvity.experiment"],
    "experiments.counting": ["chapters.counting.experiment"],
    "experiments.language": ["chapters.language.experiment"],
    "experiments.memory": ["chapters.memory.experiment"],
    "experiments.parity": ["chapters.parity.experiment"],
    "experiments.parity_tuning": ["chapters.parity.tuning"],
    "experiments.permutations": ["chapters.permutations.experiment"],
    "experiments.phases": ["chapters.phases.experiment"],
    "experiments.repair": ["chapters.how_long.experiment"],
    "experiments.traces": ["chapters.code.experiment"],
    "experiments.transport": ["chapters.transport.experiment"],
    "extraction": ["analysis.extraction"],
    "figures": ["teaching.figures"],
    "grading": ["cli.grading"],
    "layers": ["chapters.reproduction.layers"],
    "lesson": ["teaching.lesson"],
    "neighbours": [],
    "neighbours.deltaformer": ["chapters.memory.deltaformer"],
    "neighbours.distil": ["chapters.transport.distil"],
    "neighbours.hybrid": ["chapters.memory.hybrid"],
    "neighbours.positions": ["chapters.phases.positions"],
    "neighbours.tasks": ["chapters.phases.tasks", "chapters.memory.tasks", "chapters.transport.tasks"],
    "neighbours.transport": ["chapters.transport.layer"],
    "pgn": ["chapters.chess.pgn"],
    "playground": ["teaching.playground"],
    "plots": [],
    "plots.automata": ["teaching.diagrams", "chapters.how_long.plots"],
    "plots.counting": ["chapters.counting.plots"],
    "plots.kernels": ["chapters.kernels.plots"],
    "plots.permutations": ["chapters.permutations.plots"],
    "plots.spectra": ["chapters.spectra.plots"],
    "probes": ["runs.fitting", "analysis.scores"],
    "repair": ["analysis.repair"],
    "report.claims": ["report.verdicts", "chapters.reproduction.claims"],
    "report.later_claims": ["chapters.reproduction.ledger"],
    "report.records": ["runs.summaries"],
    "stack": ["chapters.reproduction.stack"],
    "traces": ["chapters.code.traces"],
    "trials": ["runs.trials"],
    "words": ["cli.words"],
}
# Names that changed, within an old package: each old name with today's.
RENAMED = {"experiments": {"Cell": "Configuration"}}


def _is_package(old: str) -> bool:
    return any(other.startswith(f"{old}.") for other in MODULES)


class OldPaths:
    """A finder and loader for `sys.meta_path`. It answers only for the paths in `MODULES`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "lrnn_lab" or old not in MODULES:
            return None
        return ModuleSpec(name, self, is_package=_is_package(old))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own empty module will do."""

    def exec_module(self, module: ModuleType) -> None:
        """A module that moved whole is that very module. One that was split, or a package, gets copies of the names."""
        old = module.__name__.removeprefix("lrnn_lab.")
        homes = [importlib.import_module(f"lrnn_lab.{new}") for new in MODULES[old]]
        if len(homes) == 1 and not _is_package(old):
            sys.modules[module.__name__] = homes[0]
            return
        for home in homes:
            vars(module).update({name: value for name, value in vars(home).items() if not name.startswith("__")})
        for old_name, new_name in RENAMED.get(old, {}).items():
            setattr(module, old_name, getattr(module, new_name))


def exercise_today(key: str, exercises: Mapping[str, Collection[str]]) -> str:
    """The key of an exercise, such as "code.swap_step" for "applied.swap_step". Any other key comes back as it is."""
    from lrnn_core.names import choose  # only now, as lrnn_core loads PyTorch and `lrnn --help` should not

    old, _, exercise = key.strip().lower().partition(".")
    chapters = [home.split(".")[1] for home in MODULES.get(f"exercises.{old.strip()}", [])]
    if not chapters:
        return key
    keys = {name: f"{chapter}.{name}" for chapter in chapters for name in exercises[chapter]}
    return keys[choose("exercise", exercise, keys)]
