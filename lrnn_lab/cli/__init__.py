"""The `lrnn` command, a thin shell over the library: it finds the subcommand, and turns errors into messages."""

import argparse
import importlib
import sys
import warnings

from . import commands
from .commands import INTERRUPTED, TERMINATED
from .signals import termination_as_ctrl_c
from .streams import discard, finish_output, standard_streams

COMMANDS = [
    "bench",
    "chess",
    "compile",
    "doctor",
    "eval",
    "grade",
    "handout",
    "harden",
    "lm",
    "predict",
    "record",
    "report",
    "sweep",
    "train",
]


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="lrnn", description="State tracking in linear RNNs.")
    subparsers = top.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        sub = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        sub.set_defaults(action=module.run, parser=sub)
        module.add_arguments(sub)
    return top


def main(argv: list[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if "--eigenvalues" in words[:-1]:  # argparse would take "-1,1" for a flag
        at = words.index("--eigenvalues")
        words[at : at + 2] = [f"--eigenvalues={words[at + 1]}"]
    args, extra = parser().parse_known_args(words)
    if extra:
        args.parser.error(f"unknown arguments: {' '.join(extra)}")  # its usage line lists the valid ones
    # A command that was given somewhere to write goes on under `| head`. One that only prints stops there.
    writes_files = any(getattr(args, flag, None) for flag in ("out", "work", "plot", "feedback"))
    with standard_streams(writes_files), termination_as_ctrl_c() as terminated, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"lrnn: {message}", file=sys.stderr)
        status = _run(args)
    return TERMINATED if status == INTERRUPTED and terminated.is_set() else status


def _run(args: argparse.Namespace) -> int:
    try:
        status = args.action(args)
        finish_output()
        return status
    except KeyboardInterrupt:
        print("lrnn: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        discard(sys.stdout)
        return 1
    except (ValueError, OSError, FloatingPointError) as error:
        print(f"lrnn: {error}", file=sys.stderr)
        return 1
    except (RuntimeError, MemoryError) as error:
        from lrnn_core.ops import BackendUnavailable

        if not isinstance(error, BackendUnavailable | MemoryError) and "memory" not in str(error):
            raise
        advice = "" if isinstance(error, BackendUnavailable) else "\nTry a smaller batch_size, width or max_length."
        print(f"lrnn: {str(error) or 'out of memory'}{advice}", file=sys.stderr)
        return 1
