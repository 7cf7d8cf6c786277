"""How two states differ, and what a state becomes with those changes.

A change is `["set", path, value]`, `["insert", path, value]` or `["remove", path]`, where a path is
a list of keys and places. No function here alters a state that it is given, so states share
whatever they have in common, and a call costs only the memory of what it has changed.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

Change = Sequence[Any]
_Path = tuple[str | int, ...]


def changes_between(before: Any, after: Any, path: _Path = ()) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        yield from (["remove", [*path, key]] for key in before if key not in after)
        for key, new in after.items():
            if key not in before:
                yield ["set", [*path, key], new]
            elif (old := before[key]) is not new and old != new:
                yield from changes_between(old, new, (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _between_lists(before, after, path)
    elif before != after:
        yield ["set", list(path), after]


def _between_lists(before: list[Any], after: list[Any], path: _Path) -> Iterator[Change]:
    """What both end with is left alone, so that one removal from a long list is one change."""
    old_end, new_end = len(before), len(after)
    while min(old_end, new_end) and before[old_end - 1] == after[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    for place in range(both := min(old_end, new_end)):
        if before[place] != after[place]:
            yield from changes_between(before[place], after[place], (*path, place))
    yield from (["remove", [*path, both]] for _ in range(both, old_end))
    yield from (["insert", [*path, place], after[place]] for place in range(both, new_end))


def changed(state: Any, changes: Iterable[Change]) -> Any:
    """A change to something that is not there is passed over: its maker may have been erased."""
    holder = [state]
    # The containers that were copied here, and so may be altered. Holding them keeps their ids.
    own = {id(holder): holder}
    for kind, path, *value in changes:
        route: list[Any] = [0, *path]
        *steps, last = route
        parent: Any = holder
        with suppress(LookupError, TypeError, AttributeError):
            for step in steps:
                if id(child := parent[step]) not in own:
                    child = parent[step] = child.copy()
                    own[id(child)] = child
                parent = child
            if kind == "remove":
                del parent[last]
            elif kind == "insert":
                parent.insert(last, *value)
            else:
                (parent[last],) = value
    return holder[0]


def copy_of(state: Any) -> Any:
    """It shares its texts and numbers, which also makes it quick to compare with its original."""
    if isinstance(state, dict):
        return {key: copy_of(each) for key, each in state.items()}
    return [copy_of(each) for each in state] if isinstance(state, list) else state


def recycled(copy: Any, original: Any, wanted: Any) -> Any:
    """A copy of `wanted`, made from the parts of a copy of `original` that the two share."""
    if original is wanted:
        return copy
    if isinstance(original, dict) and isinstance(wanted, dict):
        return {
            key: recycled(copy[key], original[key], each) if key in original else copy_of(each)
            for key, each in wanted.items()
        }
    if isinstance(original, list) and isinstance(wanted, list):
        spare = dict(zip(map(id, original), copy, strict=True))
        return [spare.pop(id(each)) if id(each) in spare else copy_of(each) for each in wanted]
    return copy_of(wanted)
