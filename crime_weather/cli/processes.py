"""Run Python modules in processes that end when this one does, even if it is killed."""

import multiprocessing
import runpy
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import Any, Self

from crime_weather.lib.errors import DataError

STOP_SECONDS = 30


class Processes:
    def __init__(self) -> None:
        self._context = multiprocessing.get_context("spawn")
        # Nothing is ever sent. The children wait for it to close, as it does when we die.
        self._lifeline, self._held = self._context.Pipe(duplex=False)
        self._children: list[BaseProcess] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
        for child in self._children:
            child.join(STOP_SECONDS)
            child.kill()

    def start(self, name: str, module: str, *arguments: str) -> None:
        command = (self._lifeline, module, arguments)
        child = self._context.Process(target=_run_module, args=command, name=name)
        child.start()
        self._children.append(child)

    def watch(self, seconds: float) -> None:
        """Wait this long, and stop if a process has ended."""
        ended = wait([child.sentinel for child in self._children], seconds)
        for child in self._children:
            if child.sentinel in ended:
                raise DataError(f"{child.name} has ended. Its reason is above.")


def _run_module(lifeline: Any, module: str, arguments: tuple[str, ...]) -> None:
    def interrupt_when_closed() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        signal.raise_signal(signal.SIGINT)

    # A shell's background job ignores SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    Thread(target=interrupt_when_closed, daemon=True).start()
    sys.argv = [module, *arguments]
    with suppress(KeyboardInterrupt):
        runpy.run_module(module, run_name="__main__")
