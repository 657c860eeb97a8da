"""Ctrl-C and SIGTERM wait for the end of a step, so that no update is cut in half and there is time to save."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """Either signal sets an event, at which the block should save and end.

    A second Ctrl-C acts at once. SIGTERM takes its course after the block: it ends the process, unless the program
    has a handler of its own. Only the main thread gets signals, so in any other the event is never set.
    """
    event = threading.Event()
    terminated = False
    if threading.current_thread() is not threading.main_thread():
        yield event
        return

    def defer(number: int, _: Any) -> None:
        nonlocal terminated
        event.set()
        if number == signal.SIGTERM:
            terminated = True
        else:
            signal.signal(number, previous[number])

    handlers = {int(number): signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    previous = {n: h for n, h in handlers.items() if callable(h) or (n, h) == (signal.SIGTERM, signal.SIG_DFL)}
    for number in previous:
        signal.signal(number, defer)
    try:
        yield event
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if terminated:
            signal.raise_signal(signal.SIGTERM)
