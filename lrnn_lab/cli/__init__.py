"""The `lrnn` command, a thin shell over the library: it finds the subcommand, and turns errors into messages."""

import argparse
import contextlib
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator

from . import commands
from .commands import INTERRUPTED, TERMINATED

COMMANDS = [
    "bench",
    "chess",
    "compile",
    "doctor",
    "eval",
    "grade",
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
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure") and stream.errors == "strict":  # a path may not fit the console's encoding
            stream.reconfigure(errors="backslashreplace")
    with _sigterm_as_ctrl_c() as terminated:
        status = _run(args)
    return TERMINATED if status == INTERRUPTED and terminated.is_set() else status


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[threading.Event]:
    """So that whatever a command saves on Ctrl-C, it saves when a scheduler or `kill` stops it."""
    terminated = threading.Event()

    def interrupt(*_: object) -> None:
        if not terminated.is_set():  # `timeout` sends two, and the second must not cut the saving short
            terminated.set()
            raise KeyboardInterrupt

    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, interrupt)
    try:
        yield terminated
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run(args: argparse.Namespace) -> int:
    try:
        return args.action(args)
    except KeyboardInterrupt:
        print("lrnn: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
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
