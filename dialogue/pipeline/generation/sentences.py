"""The sentences for each kind of system turn."""

from dialogue.acts import NAME, Act, Acts
from dialogue.domains.wishes import read_wish
from dialogue.domains.wording import listed
from dialogue.pipeline.generation.writer import Writer
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.state import Situation
from dialogue.speech.aloud.spelling import letter_by_letter

_PLAIN_REPLIES = {
    "welcomemsg": "welcome",
    "repeat": "pardon",
    "reqmore": "anything_else",
    "restart": "restart",
    "wait": "wait",
    "bye": "bye",
}
_NAMES_RECALLED, _ITEMS_OFFERED = 3, 3


def notice(writer: Writer, act: Act) -> str:
    domain = writer.domain
    if act.kind == "note":
        source = writer.say(act.slot, count=str(len(domain.entities)))
        return f"{source} {domain.notice}".strip() if act.slot == "source" else source
    if act.value:
        return writer.say("cannot_value", label=domain.slots[act.value].label)
    return writer.say(f"cannot_{act.slot}")


def sentences(writer: Writer, exchange: Exchange) -> list[str]:
    domain, acts = writer.domain, exchange.system.acts
    first = acts[0]
    match first.kind:
        case "request" | "expl-conf" | "select":
            return [writer.question(acts)]
        case "canthelp" if first.slot == NAME and read_wish(first.value).any_of:
            return [writer.say("no_such_name", name=first.value)]
        case "canthelp" | "canthelp.exception":
            key = "no_other" if _values(acts, "canthelp.exception") else "no_match"
            bare = domain.describe(_values(acts, "canthelp"), article=False)
            return [writer.say(key, bare_description=bare)]
        case "help":
            wishes = _values(acts, "so_far")
            so_far = [writer.say("so_far", description=domain.describe(wishes))] if wishes else []
            return [*so_far, writer.help(exchange.state)]
        case "affirm" | "negate":
            return [
                writer.say("yes" if first.kind == "affirm" else "no"),
                *_about(writer, exchange),
            ]
        case "offer":
            return _about(writer, exchange)
        case "count":
            return _count(writer, acts)
        case "choices" | "range":
            said, wishes = _choices(writer, acts), _values(acts, "went_by")
            scope = domain.describe(wishes, plural=True)
            return [writer.say("among", wishes=scope, answer=said) if wishes else said]
        case "spell":
            return [_spelt(writer, act.value) for act in acts if act.kind == "spell"]
        case "compare":
            return _compared(writer, acts)
        case "only":
            names = [act.value for act in acts if act.kind == "only" and act.value]
            if len(names) > _NAMES_RECALLED or not names:
                return [writer.say("which_offer" if names else "no_offer_yet")]
            return [writer.say("only_offered", names=listed(names))]
    return [writer.say(_PLAIN_REPLIES[first.kind])]


def _about(writer: Writer, exchange: Exchange) -> list[str]:
    """An offer, the facts that were asked for, or both."""
    domain, acts, situation = writer.domain, exchange.system.acts, exchange.situation
    name, facts = _values(acts, "offer")[NAME], _values(acts, "inform", "unknown")
    described = {s: value for s, value in facts.items() if s in domain.informable and value}
    said = []
    is_another = exchange.decision.action.kind == "inform_alternative" and situation.current_fits
    unchanged = _values(situation.state.system_acts, "went_by") == _values(acts, "went_by")
    if (wishes := _values(acts, "went_by")) and not (is_another and unchanged):
        said.append(writer.say("went_by", description=domain.describe(wishes)))
    if set(described) - set(situation.requested) or not facts:
        key = "offer"
        if situation.named or exchange.system.row in situation.state.offered:
            key = "describe"
        elif is_another:
            key = "offer_another"
        shortened = {slot: _shortened(situation, slot, cell) for slot, cell in described.items()}
        said.append(writer.say(key, name=name, description=domain.describe(shortened)))
        rest = {slot: value for slot, value in facts.items() if slot not in described}
        return said + writer.details(name, rest, named=True)
    return said + writer.details(name, facts)


def _shortened(situation: Situation, slot: str, cell: str) -> str:
    """Of a long list that was not asked for, an offer names what was wished for, or its start."""
    wording, wish = situation.domain.slots[slot], read_wish(situation.constraints.get(slot, ""))
    items = wording.items(cell)
    if len(items) <= _ITEMS_OFFERED or slot in situation.requested:
        return cell
    wished = [item for item in items if item in (*wish.any_of, *wish.all_of)]
    return wording.separator.join(wished or items[:_ITEMS_OFFERED])


def _count(writer: Writer, acts: Acts) -> list[str]:
    wishes, count = _values(acts, "went_by"), acts[0].value
    description = writer.domain.describe(wishes, article=False, plural=count != "1")
    said = [writer.say("count_one" if count == "1" else "count", count=count, wishes=description)]
    if names := [act.value for act in acts if act.kind == "list"]:
        key = "list_some" if len(names) < int(count) else "list_all" if names[1:] else "list_one"
        said.append(writer.say(key, names=listed(names)))
    return said


def _choices(writer: Writer, acts: Acts) -> str:
    kind, wording = acts[0].kind, writer.domain.slots[acts[0].slot]
    values = [act.value for act in acts if act.kind == kind]
    if kind == "range":
        low, high = map(wording.say, values)
        return writer.say("range", label=wording.label, low=low, high=high)
    if wording.yes_no:
        facts = listed([f"one that {wording.say(value)}" for value in values], "or")
        return writer.say("choices_whether", values=facts)
    said = list(map(wording.shown, values))
    if (more := _values(acts, "count")["more"]) != "0":
        said.append(writer.say("more_choices", count=more))
    return writer.say("choices", label=wording.label, values=listed(said, "or"))


def _spelt(writer: Writer, words: str) -> str:
    return writer.say("spelt", words=words, letters=letter_by_letter(words))


def _compared(writer: Writer, acts: Acts) -> list[str]:
    verdict, name = acts[0], _values(acts, "offer")[NAME]
    rows = [(name, _values(acts, "inform", "unknown"))]
    for act in (act for act in acts if act.kind == "versus"):
        if act.slot == NAME:
            rows.append((act.value, {}))
        else:
            rows[-1][1][act.slot] = act.value
    said = []
    if verdict.slot == NAME:
        said.append(writer.say("alike"))
    elif verdict.value == "same":
        said.append(writer.say("same", label=writer.domain.slots[verdict.slot].label))
    elif verdict.value:
        end = verdict.value if len(rows) > 2 else verdict.value.replace("est", "er")
        label = writer.domain.slots[verdict.slot].label
        said.append(writer.say("compared", name=name, end=end, label=label))
        said += writer.details(*rows.pop(0), named=True)
    return said + [sentence for row in rows for sentence in writer.details(*row)]


def _values(acts: Acts, *kinds: str) -> dict[str, str]:
    return {act.slot: act.value for act in acts if act.kind in kinds}
