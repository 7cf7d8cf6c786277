"""ConvLab-3's unified format, as a data set called `callroom`."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from random import Random

from dialogue.acts import BOUND_KINDS, DONTCARE, NAME, THIS, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.glossary import read_toml
from dialogue.domains.wishes import amend, in_fields, is_plain
from trial_site.exports.dstc2_format import FACTS, WELCOME, acts_of, labelled_acts, task_wishes
from trial_site.exports.folder import Folder, json_of
from trial_site.exports.records import Record

_DATASET, _SPLIT, _SAMPLE = "callroom", "train", 10
# As many as ConvLab's own data sets have.
_ORDERS = 10
_KINDS = ("categorical", "non-categorical", "binary")
_INTENTS = read_toml(Path(__file__).with_name("intents.toml"))
_PREPROCESS = b'"""Callroom wrote this data set ready to use."""\n\n\ndef preprocess():\n    pass\n'


def write_convlab(folder: Folder, calls: Iterable[Record], domain: Domain) -> None:
    # From a kind of act, an intent and a slot to the speakers who use them.
    used: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    sample, count = [], 0
    with zipfile.ZipFile(folder.path("data.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("data/dialogues.json", "w", force_zip64=True) as file:
            file.write(b"[")
            for index, call in enumerate(calls):
                dialogue = _dialogue(index, call, domain)
                file.write(b",\n" * bool(index) + json_of(dialogue))
                for turn in dialogue["turns"]:
                    for kind, acts in turn["dialogue_acts"].items():
                        for act in acts:
                            used[kind, act["intent"], act["slot"]].add(turn["speaker"])
                sample += [dialogue] * (index < _SAMPLE)
                count += 1
            file.write(b"]")
        archive.writestr("data/ontology.json", json.dumps(_ontology(domain, used), indent=1))
    folder.add("data.zip")
    folder.json("dummy_data.json", sample)
    orders = [{_SPLIT: Random(seed).sample(range(count), count)} for seed in range(_ORDERS)]
    folder.json("shuffled_dial_ids.json", orders)
    # ConvLab's checker looks for one.
    folder.write("preprocess.py", _PREPROCESS)


def _ontology(domain: Domain, used: dict[tuple[str, str, str], set[str]]) -> Record:
    slots = {
        slot: {
            "description": wording.label,
            "is_categorical": slot in domain.informable,
            "possible_values": list(domain.informable.get(slot, ())),
        }
        for slot, wording in domain.slots.items()
    }
    for _, intent, slot in sorted(used):
        # Such as a count, or what it is that the system cannot do.
        other = {"description": f"of '{intent}'", "is_categorical": False, "possible_values": []}
        slots |= {slot: other} if slot and slot not in slots else {}
    acts: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for (kind, intent, slot), speakers in sorted(used.items()):
        by = {speaker: speaker in speakers for speaker in ("user", "system")}
        # ConvLab reads each as a Python literal.
        acts[kind].append(str(by | {"intent": intent, "domain": domain.name, "slot": slot}))
    return {
        "domains": {domain.name: {"description": f"find {domain.describe({})}", "slots": slots}},
        "intents": {name: {"description": text} for name, text in _INTENTS.items()},
        "dialogue_acts": acts,
        "state": {domain.name: dict.fromkeys((*domain.wishable, NAME), "")},
    }


def _dialogue(index: int, call: Record, domain: Domain) -> Record:
    def turn(speaker: str, text: str, acts: Acts, **more: object) -> Record:
        described = {"dialogue_acts": _acts(acts, text, domain), **more}
        return {"speaker": speaker, "utterance": text, "utt_idx": len(turns), **described}

    turns: list[Record] = []
    turns.append(turn("system", call["greeting"], WELCOME, db_results={}))
    for each in call["turns"]:
        acts, source = labelled_acts(each)
        wishes = {b["slot"]: b["value"] for b in each["belief"] if b["probability"] >= 0.5}
        state = dict.fromkeys((*domain.wishable, NAME), "") | _values(domain, wishes)
        said = each["heard"] if each["transcription"] is None else each["transcription"]
        about = {name: each[name] for name in ("typed", "redacted", "file_name")}
        about |= {"label_source": source, "wishes": in_fields(wishes)}
        turns.append(turn("user", said or "", acts, state={domain.name: state}, **about))
        turns.append(turn("system", each["reply"], acts_of(each["system_acts"]), db_results={}))
    goal = {
        "description": call["task"],
        "inform": {domain.name: _values(domain, task_wishes(call))},
        "request": {domain.name: dict.fromkeys(call["task_requests"], "")},
    }
    facts = (*FACTS, "participant", "rating", "rating_is_unbiased", "answers")
    return {
        "dataset": _DATASET,
        "data_split": _SPLIT,
        "dialogue_id": f"{_DATASET}-{_SPLIT}-{index}",
        "original_id": call["call"],
        "domains": [domain.name],
        "goal": goal,
        "wishes": in_fields(task_wishes(call)),
        **{name: call[name] for name in facts},
        "turns": turns,
    }


def _values(domain: Domain, wishes: dict[str, str]) -> dict[str, str]:
    """A categorical slot takes only its own values, so a wider wish lists those that meet it."""
    written = dict(wishes)
    for slot, text in wishes.items():
        if slot in domain.informable and not is_plain(text):
            meeting = {domain.entities[row][slot] for row in domain.matching({slot: text})}
            written[slot] = "|".join(sorted(meeting))
    return written


def _acts(acts: Acts, text: str, domain: Domain) -> dict[str, list[Record]]:
    kinds: dict[str, list[Record]] = {kind: [] for kind in _KINDS}
    for act in acts:
        slot = "" if act.slot == THIS else act.slot
        intent = DONTCARE if (act.kind, act.slot) == ("inform", THIS) else act.kind
        written: Record = {"intent": intent, "domain": domain.name, "slot": slot}
        value = act.value
        if slot in domain.informable and value not in (DONTCARE, *domain.informable[slot]):
            wish = amend("", (act,)) if act.kind in BOUND_KINDS else value
            value = "" if is_plain(wish) else _values(domain, {slot: wish})[slot]
        if not (slot and value):
            kinds["binary"].append(written)
        elif slot in domain.informable:
            kinds["categorical"].append(written | {"value": value})
        else:
            start = text.find(act.value) if act.value != DONTCARE else -1
            span = {"start": start, "end": start + len(act.value)} if start >= 0 else {}
            kinds["non-categorical"].append(written | {"value": act.value} | span)
    return kinds
