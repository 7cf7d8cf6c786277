"""Running a part so that whatever goes wrong in it is that part's own failure."""

import ctypes
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dialogue.errors import Outage, PartFailure

_Result = TypeVar("_Result")
_DETAIL_CHARACTERS = 300


@dataclass(frozen=True)
class Guard:
    # Such as "The policy 'eager'".
    label: str
    limit_secs: float | None = None

    def run(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        try:
            return self._in_time(work, arguments) if self.limit_secs else work(*arguments)
        except (PartFailure, Outage):
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(error) from error

    def failure(self, error: BaseException) -> PartFailure:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        detail = str(error)[:_DETAIL_CHARACTERS].replace("\0", "")
        return PartFailure(f"{self.label} raised {type(error).__name__} in {where}.", detail)

    def overrun(self) -> PartFailure:
        return PartFailure(f"{self.label} took longer than {self.limit_secs:g} s.")

    def require(self, holds: object, wanted: str) -> None:
        if not holds:
            raise PartFailure(f"{self.label} must give {wanted}.")

    def _in_time(self, work: Callable[..., _Result], arguments: tuple[Any, ...]) -> _Result:
        result: Future[_Result] = Future()

        def run() -> None:
            try:
                result.set_result(work(*arguments))
            except BaseException as error:
                result.set_exception(error)

        # Not in a pool, where a part that never returns would keep its thread from the others.
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        if not wait([result], self.limit_secs).done:
            interrupt(thread)
            raise self.overrun()
        return result.result()


def interrupt(thread: threading.Thread, error: type[SystemExit] = SystemExit) -> None:
    """End it at its next line of Python. An endless loop would slow every other call."""
    if thread.ident and thread.is_alive():
        stop = ctypes.py_object(error)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), stop)
