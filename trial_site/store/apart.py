"""Work on a user's file, in a process of its own that is ended if it takes too much.

A parser or a regular expression can hold the interpreter's lock for as long as a file makes it,
and every live call would wait. Nor could a thread be stopped before it has used all the memory.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryFile
from typing import ParamSpec, TypeVar

from dialogue.errors import InputError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_NICENESS, _LOOK_SECS = 5, 0.005


class Allowance:
    """`secs` is processor time, so that a busy machine refuses no file."""

    def __init__(self, secs: int, megabytes: int, at_once: int) -> None:
        self.secs, self.megabytes = secs, megabytes
        self._turns = threading.Semaphore(at_once)

    def run(
        self,
        source: str,
        work: Callable[_Arguments, _Result],
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Result:
        """`source` names the file in a refusal. The work's own `InputError` comes back."""
        command = [sys.executable, "-P", "-m", __name__, str(self.secs)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with self._turns, TemporaryFile() as sent, TemporaryFile() as answer:
            pickle.dump((work, arguments, keywords), sent)
            sent.seek(0)
            with subprocess.Popen(command, stdin=sent, stdout=answer, env=environment) as process:
                try:
                    self._watch(source, process)
                finally:
                    process.kill()
            answer.seek(0)
            refusal, result = pickle.load(answer)
        if refusal:
            raise InputError(refusal)
        return result

    def _watch(self, source: str, process: subprocess.Popen[bytes]) -> None:
        import psutil

        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                if watched.memory_info().rss > self.megabytes * 1_000_000:
                    raise _too_much(source, f"{self.megabytes:,} MB of memory")
            time.sleep(_LOOK_SECS)
        if process.returncode == -signal.SIGXCPU:
            raise _too_much(source, f"{self.secs} s")
        if process.returncode:
            raise InputError(f"{source} could not be read. The server's log has the cause.")


def _too_much(source: str, amount: str) -> InputError:
    return InputError(
        f"{source} cannot be read within {amount}. Look for a very long line or cell in it."
    )


# A study file, a questionnaire, or a form's box.
READING_TEXT = Allowance(secs=3, megabytes=300, at_once=2)


def _work_for_parent() -> None:
    # The kernel ends it, even if the parent has died.
    resource.setrlimit(resource.RLIMIT_CPU, (secs := int(sys.argv[1]), secs + 2))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.nice(_NICENESS)
    # Whatever a library prints must not mix with the answer.
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        work, arguments, keywords = pickle.load(sys.stdin.buffer)
        try:
            pickle.dump(("", work(*arguments, **keywords)), answer)
        except InputError as error:
            pickle.dump((str(error), None), answer)


if __name__ == "__main__":
    _work_for_parent()
