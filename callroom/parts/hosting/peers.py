"""Questions in both directions while one request lasts, such as an agent's calls of its tools."""

import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from itertools import count
from typing import Any

from dialogue.errors import Unresponsive
from dialogue.worlds.tools import Definition, Tools, ToolUse

# It gets a question's name and arguments, and must not block.
Serve = Callable[[str, Sequence[Any]], Future[Any]]
_TOOL_THREADS = ThreadPoolExecutor(32, thread_name_prefix="tools")


class Peer:
    """One end. Any thread may use it."""

    serve: Serve

    def __init__(self, post: Callable[[bytes], None]) -> None:
        self._post, self._numbers, self._asked = post, count(), dict[int, Future[Any]]()

    def ask(self, name: str, *arguments: object) -> Future[Any]:
        answer = self._asked[number := next(self._numbers)] = Future[Any]()
        self._post(pickle.dumps((number, name, arguments)))
        return answer

    def receive(self, content: bytes) -> None:
        number, name, body = pickle.loads(content)
        if name not in ("result", "error"):
            self.serve(name, body).add_done_callback(partial(self._answer, number))
            return
        # Whoever asked may have stopped waiting.
        with suppress(InvalidStateError):
            asked = self._asked.pop(number)
            asked.set_result(body) if name == "result" else asked.set_exception(Unresponsive(body))

    def _answer(self, number: int, done: Future[Any]) -> None:
        if error := done.exception():
            answer = "error", f"Callroom met a {type(error).__name__} while it served a part."
        else:
            answer = "result", done.result()
        self._post(pickle.dumps((number, *answer)))


# In a part's process, that of the request which this thread answers.
SITE = ContextVar[Peer]("site")


def use_tools(tools: Tools, name: str, arguments: Sequence[Any]) -> Future[Any]:
    return _TOOL_THREADS.submit(lambda: getattr(tools, name)(*arguments))


class SitesTools(Tools):
    """A call's tools, as a part's process has them."""

    def __init__(self, instructions: str, definitions: list[Definition], changes: bool) -> None:
        self.instructions, self.definitions = instructions, definitions
        self.changes_things, self._site = changes, SITE.get()

    def run(self, name: str, arguments: object) -> str:
        return self._site.ask("run", name, arguments).result()

    def enter_turn(self, number: int) -> None:
        self._site.ask("enter_turn", number).result()

    def used(self) -> Sequence[ToolUse]:
        return self._site.ask("used").result()

    def address(self) -> str:
        return self._site.ask("address").result()
