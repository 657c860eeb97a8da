"""Whatever a command saves on Ctrl-C, it saves when a scheduler or `kill` stops it, or its terminal is closed."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def termination_as_ctrl_c() -> Iterator[threading.Event]:
    """The event is set by SIGTERM or SIGHUP. A signal that is ignored, as under `nohup`, or handled, is left so."""
    terminated = threading.Event()

    def interrupt(*_: object) -> None:
        if not terminated.is_set():  # `timeout` sends two, and the second must not cut the saving short
            terminated.set()
            raise KeyboardInterrupt

    def terminate(*_: object) -> None:
        signal.raise_signal(signal.SIGTERM)  # which training defers to the end of a step

    handlers: dict[int, Callable[..., None]] = {signal.SIGTERM: interrupt}
    if hasattr(signal, "SIGHUP"):
        handlers[signal.SIGHUP] = terminate
    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = [number for number in handlers if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, handlers[number])
    try:
        yield terminated
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
