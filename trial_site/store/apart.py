"""Work on a user's file, in a process of its own that is ended if it takes too much.

A parser or a regular expression can hold the interpreter's lock for as long as a file makes it,
and every live call would wait. Nor could a thread be stopped before it has used all the memory.
"""

import atexit
import math
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, ParamSpec, TypeVar

import psutil

from dialogue.errors import InputError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_NICENESS, _LOOK_SECS = 5, 0.02
# Libraries take seconds to load, so a process stays for the next file, unless it has grown.
_STAYS_SECS, _STAYS_BELOW_MEGABYTES = 300, 250


class _Process:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )
        self.used_at = time.monotonic()
        atexit.register(self.end)

    @property
    def megabytes(self) -> float:
        with suppress(psutil.Error):
            return psutil.Process(self.child.pid).memory_info().rss / 1e6
        return 0

    @property
    def is_ready(self) -> bool:
        """It leaves by itself, but only well after this says no."""
        return self.child.poll() is None and time.monotonic() - self.used_at < _STAYS_SECS / 2

    def end(self) -> None:
        atexit.unregister(self.end)
        self.child.kill()
        self.child.wait()
        self.connection.close()


class Allowance:
    """`secs` is processor time, so that a busy machine refuses no file."""

    def __init__(self, secs: int, megabytes: int, at_once: int) -> None:
        self.secs, self.megabytes = secs, megabytes
        self._turns = threading.Semaphore(at_once)
        self._idle: list[_Process] = []

    def run(
        self,
        source: str,
        work: Callable[_Arguments, _Result],
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Result:
        """`source` names the file in a refusal. The work's own `InputError` comes back."""
        with self._turns:
            process = self._process()
            try:
                refusal, result = self._answer(source, process, (work, arguments, keywords))
            except BaseException:
                process.end()
                raise
            if process.megabytes < _STAYS_BELOW_MEGABYTES:
                process.used_at = time.monotonic()
                self._idle.append(process)
            else:
                process.end()
        if refusal:
            raise InputError(refusal)
        return result

    def _process(self) -> _Process:
        with suppress(IndexError):
            while not (process := self._idle.pop()).is_ready:
                process.end()
            return process
        return _Process()

    def _answer(self, source: str, process: _Process, job: object) -> tuple[str, Any]:
        try:
            process.connection.send((self.secs, job))
            while not process.connection.poll(_LOOK_SECS):
                if process.megabytes > self.megabytes:
                    raise _too_much(source, f"{self.megabytes:,} MB of memory")
            return process.connection.recv()
        except (EOFError, ConnectionError) as error:
            if process.child.wait() == -signal.SIGXCPU:
                raise _too_much(source, f"{self.secs} s") from error
            raise InputError(f"{source} could not be read. The log has the cause.") from error


def _too_much(source: str, amount: str) -> InputError:
    return InputError(
        f"{source} cannot be read within {amount}. Make it smaller, or look for a very long line."
    )


# A study file, a questionnaire, or a form's box.
READING_TEXT = Allowance(secs=3, megabytes=300, at_once=2)


def _work_for_parent(connection: Connection) -> None:
    os.nice(_NICENESS)
    # A stop is for the parent, which then ends this.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while connection.poll(_STAYS_SECS):
        secs, (work, arguments, keywords) = connection.recv()
        # The kernel ends it, even if the parent has died.
        _, most = resource.getrlimit(resource.RLIMIT_CPU)
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(time.process_time()) + secs, most))
        try:
            connection.send(("", work(*arguments, **keywords)))
        except InputError as error:
            connection.send((str(error), None))
        except OSError as error:
            connection.send((f"It failed. {error.strerror}.", None))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _work_for_parent(Connection(int(sys.argv[1])))
