"""A world's definitions of its tools, and checking arguments against them."""

import re
from itertools import islice
from typing import Any

import orjson

from dialogue.errors import InputError
from dialogue.worlds.tools import Definition

MAX_TOOLS, _MISTAKES_TOLD = 100, 5


class Schemas:
    def __init__(self, tools: list[Definition]) -> None:
        from referencing import Registry

        # With a registry of its own, no `$ref` is ever fetched.
        self._validators = {
            each["name"]: _dialect(each["parameters"])(each["parameters"], registry=Registry())
            for each in tools
        }

    def mistake_in(self, name: str, arguments: dict[str, Any]) -> str:
        """In words; or "" if there is none."""
        errors = islice(self._validators[name].iter_errors(arguments), _MISTAKES_TOLD)
        places = ((".".join(map(str, each.absolute_path)), each.message[:300]) for each in errors)
        return " ".join(f"{place or 'The arguments'}: {cause}." for place, cause in places)


def _dialect(schema: dict[str, Any]) -> Any:
    # It is slow to load, and most commands have no world.
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for(schema, Draft202012Validator)


def checked_tools(tools: object, label: str) -> list[Definition]:
    from jsonschema import SchemaError

    if not (isinstance(tools, list | tuple) and 0 < len(tools) <= MAX_TOOLS):
        raise InputError(f"{label} must have a list of 1 to {MAX_TOOLS} tools.")
    found: dict[str, Definition] = {}
    for number, tool in enumerate(tools, start=1):
        match tool:
            case {"name": str(name), "description": str(about), "parameters": dict(schema)}:
                place = f"{label}, tool '{name}'"
            case _:
                wanted = "a dict of name, description and parameters"
                raise InputError(f"{label}, tool {number}: It must be {wanted}.")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) or name in (*found, "hang_up"):
            wanted = "up to 64 letters, digits, - and _, and is neither another's nor hang_up"
            raise InputError(f"{place}: A name has {wanted}.")
        try:
            _dialect(schema).check_schema(schema)
            # Endpoints refuse a schema that does not say that it is an object's.
            schema = orjson.loads(orjson.dumps({"type": "object", "properties": {}} | schema))
        except (SchemaError, TypeError) as error:
            cause = getattr(error, "message", error)
            raise InputError(f"{place}: Its parameters are no JSON Schema: {cause}.") from error
        if schema["type"] != "object":
            raise InputError(f'{place}: Its parameters must have the type "object".')
        found[name] = {"name": name, "description": about, "parameters": schema}
    return list(found.values())
