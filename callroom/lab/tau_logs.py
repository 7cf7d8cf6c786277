"""Calls as τ-bench logs them (Yao et al., 2024): a list of runs, each with its messages."""

import lzma
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from dialogue.errors import InputError, first_problem
from reward.arm import SpokenTurn, ToolResult

# Its simulated caller writes this to hang up.
_STOP = "###STOP###"


class _Function(BaseModel):
    arguments: str = ""


class _ToolCall(BaseModel):
    id: str = ""
    function: _Function


class _Message(BaseModel):
    role: str
    content: str | None = None
    name: str = ""
    tool_call_id: str = ""
    tool_calls: list[_ToolCall] | None = None


class TauRun(BaseModel):
    """The task's instructions and its own actions are never read."""

    task_id: int | str
    trial: int = 0
    reward: float
    traj: list[_Message]

    def turns(self) -> tuple[SpokenTurn, ...]:
        exchanges: list[list[_Message]] = []
        for message in self.traj:
            exchanges += [[]] * (message.role == "user")
            if exchanges:
                exchanges[-1].append(message)
        return tuple(map(_turn, exchanges))


def _turn(messages: list[_Message]) -> SpokenTurn:
    asked = {call.id: call.function.arguments for m in messages for call in m.tool_calls or ()}
    tools = (
        ToolResult(m.name, asked.get(m.tool_call_id, ""), answer, answer.startswith("Error"))
        for m in messages
        if m.role == "tool"
        for answer in [m.content or ""]
    )
    reply = " ".join(m.content for m in messages if m.role == "assistant" and m.content)
    return SpokenTurn((messages[0].content or "").replace(_STOP, ""), reply, tools=tuple(tools))


def read_runs(path: Path) -> list[TauRun]:
    """From a `.json` file, or a `.json.xz` one."""
    try:
        with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as file:
            return TypeAdapter(list[TauRun]).validate_json(file.read())
    except ValidationError as error:
        raise InputError(
            f"{path} is no log of τ-bench ({first_problem(error)}). A corpus in DSTC2's layout "
            "must be unpacked first."
        ) from error
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
