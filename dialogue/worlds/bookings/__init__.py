"""The shipped world: the restaurants, with tables to book, move and cancel.

Its tools refuse only what cannot be done. Keeping to the house rules is the agent's job.
"""

import json
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any
from zlib import crc32

from dialogue.domains.building import load_domain
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import Definition, ToolLog

_HERE = Path(__file__).parent
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_TIMES = [f"{hour}:{minutes}" for hour in range(17, 22) for minutes in ("00", "30")]
_ARGUMENTS = {
    "customer": {"type": "string", "description": "The caller's customer number, four digits"},
    "restaurant": {"type": "string", "description": "Its name"},
    "day": {"type": "string", "enum": _DAYS},
    "time": {"type": "string", "enum": _TIMES},
    "people": {"type": "integer", "minimum": 1, "maximum": 40},
}
# Each tool's description, the arguments that it needs, and those that it may have.
_TOOLS = {
    "get_customer": ("A customer's name and bookings.", "customer", ""),
    "free_times": ("When a restaurant has a table on a day.", "restaurant day", ""),
    "book": ("Book a table.", "customer restaurant day time people", ""),
    "move": ("Change a booking. Give only what changes.", "customer restaurant", "day time people"),
    "cancel": ("Cancel a booking.", "customer restaurant", ""),
}
_State = dict[str, Any]


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _definition(name: str, description: str, needed: str, optional: str) -> Definition:
    parameters = {
        "type": "object",
        "properties": {each: _ARGUMENTS[each] for each in f"{needed} {optional}".split()},
        "required": needed.split(),
        "additionalProperties": False,
    }
    return {"name": name, "description": description, "parameters": parameters}


class Bookings:
    def __init__(self) -> None:
        self._search = SearchTool(load_domain(_HERE.parents[1] / "domains" / "restaurants"))
        self.instructions = _read("instructions.txt").strip()
        own = (_definition(name, *about) for name, about in _TOOLS.items())
        self.tools = [*self._search.definitions, *own]

    @cached_property
    def scenarios(self) -> list[dict[str, Any]]:
        return tomllib.loads(_read("scenarios.toml"))["scenarios"]

    def start(self, scenario: dict[str, Any]) -> _State:
        state = tomllib.loads(_read("state.toml"))
        for customer in state["customers"].values():
            customer.setdefault("bookings", {})
        return state

    def act(self, state: _State, name: str, arguments: dict[str, Any]) -> str:
        if name == "search":
            return self._search.use(name, arguments, (), ToolLog()).answer
        if "restaurant" in arguments:
            arguments["restaurant"] = self._search.name_like(arguments["restaurant"])
        if "customer" in arguments:
            arguments["customer"] = number = "".join(filter(str.isdigit, arguments["customer"]))
            if number not in state["customers"]:
                raise ValueError("There is no customer with that number. Ask for it again.")
        return json.dumps(_ACTS[name](state, **arguments), ensure_ascii=False)


def _get_customer(state: _State, customer: str) -> object:
    own = state["customers"][customer]
    return {"name": own["name"], "bookings": [_told(state, customer, e) for e in own["bookings"]]}


def _free_times(state: _State, restaurant: str, day: str) -> list[str]:
    return [each for each in _TIMES if each not in state["full"].get(restaurant, {}).get(day, ())]


def _book(state: _State, customer: str, restaurant: str, **booking: Any) -> object:
    if restaurant in state["customers"][customer]["bookings"]:
        raise ValueError("This customer has a booking there already. Move that one instead.")
    return _keep(state, customer, restaurant, booking)


def _move(state: _State, customer: str, restaurant: str, **changes: Any) -> object:
    return _keep(state, customer, restaurant, _booking(state, customer, restaurant) | changes)


def _cancel(state: _State, customer: str, restaurant: str) -> object:
    _booking(state, customer, restaurant)
    told = _told(state, customer, restaurant)
    del state["customers"][customer]["bookings"][restaurant]
    return {"cancelled": told}


def _booking(state: _State, customer: str, restaurant: str) -> dict[str, Any]:
    if restaurant not in (bookings := state["customers"][customer]["bookings"]):
        raise ValueError(f"This customer has no booking at {restaurant}.")
    return bookings[restaurant]


def _keep(state: _State, customer: str, restaurant: str, booking: dict[str, Any]) -> object:
    if booking["time"] not in (free := _free_times(state, restaurant, booking["day"])):
        raise ValueError(f"It is full then. On that day it has: {', '.join(free) or 'nothing'}.")
    state["customers"][customer]["bookings"][restaurant] = booking
    return _told(state, customer, restaurant)


def _told(state: _State, customer: str, restaurant: str) -> dict[str, Any]:
    # It is in no state, so every way to the same booking leaves the same one.
    reference = str(1000 + crc32(f"{customer} {restaurant}".encode()) % 9000)
    booking = state["customers"][customer]["bookings"][restaurant]
    return {"restaurant": restaurant, **booking, "reference": reference}


_ACTS: dict[str, Any] = {
    "get_customer": _get_customer,
    "free_times": _free_times,
    "book": _book,
    "move": _move,
    "cancel": _cancel,
}
