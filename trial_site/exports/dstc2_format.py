"""DSTC2's layout. There a turn is the system's output and then the caller's input."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

from dialogue.acts import NAME, Act, ActHypothesis, Acts, to_dstc2
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import in_fields, is_plain
from dialogue.pipeline.loop import standing_acts
from dialogue.pipeline.tracker import METHODS, Belief, Tracker
from trial_site.exports.both_sides import NOT_RECORDED
from trial_site.exports.folder import Folder
from trial_site.exports.recordings import copy_recording
from trial_site.exports.records import Record

WELCOME: Acts = (Act("welcomemsg"),)
# What a reader needs to choose a fair sample of calls.
FACTS = (
    "arm",
    "learner",
    "policy_calls",
    "evaluation",
    "bot",
    "participant_status",
    "end_reason",
    "behaviour_version",
    *("participant_standing", "left_out", "study_closed_early", "objective_success", "scorer"),
    *("note", "note_is_blank", "typed_turns", "reply_secs", "reply_limit", "cut_replies"),
    *("got_no_answer", "tokens_in", "tokens_out", "cost", "turn_count", *NOT_RECORDED),
)
# A study's calls use the same few acts again and again.
_act = lru_cache(maxsize=4096)(Act)


def write_dstc2(folder: Folder, calls: Iterable[Record], domain: Domain) -> None:
    informable = domain.informable | {NAME: domain.names}
    ontology = {"informable": informable, "requestable": domain.requestable, "method": METHODS[:-1]}
    folder.json("ontology.json", ontology)
    places = []
    for call in calls:
        if call["turns"]:
            places.append(place := f"{call['started_at'][:10]}/{call['call']}")
            for turn in (turn for turn in call["turns"] if turn["file_name"]):
                name = f"{call['call']}-{turn['number']:02}.wav"
                copy_recording(folder, call, turn, f"data/{place}/{name}")
            folder.json(f"data/{place}/log.json", _log(call))
            folder.json(f"data/{place}/label.json", _label(call))
    # DSTC2's scorers pair sessions by position, and `track` writes them in this order.
    with folder.text("calls.flist") as listing:
        listing.writelines(f"{place}\n" for place in sorted(places))


def acts_of(written: list[Record]) -> Acts:
    return tuple(_act(**act) for act in written)


def labelled_acts(turn: Record) -> tuple[Acts, str]:
    """The caller's acts, and who labelled them."""
    if (corrected := turn["corrected_acts"]) is not None:
        return acts_of(corrected), "researcher"
    return (acts_of(turn["acts"][0]["acts"]), "decoder") if turn["acts"] else ((), "none")


def task_wishes(call: Record) -> dict[str, str]:
    return {each["slot"]: each["value"] for each in call["task_constraints"]}


def _outputs(call: Record) -> list[tuple[str, Acts]]:
    replies = [(turn["reply"], acts_of(turn["system_acts"])) for turn in call["turns"]]
    return [(call["greeting"], WELCOME), *replies]


def _system_acts(acts: Acts) -> list[Record]:
    """It is the combination that has no match, so one `canthelp` holds all its constraints."""
    refused = [[act.slot, act.value] for act in acts if act.kind == "canthelp"]
    others = to_dstc2(act for act in acts if act.kind != "canthelp")
    return [{"act": "canthelp", "slots": refused}] * bool(refused) + others


def _output(text: str, acts: Acts, start_secs: float) -> Record:
    return {"transcript": text, "dialog-acts": _system_acts(acts), "start-time": start_secs}


def _audio_file(turn: Record) -> str:
    return (turn["file_name"] or "").rpartition("/")[2]


def _log(call: Record) -> Record:
    starts = [0.0, *(turn["reply_start_secs"] for turn in call["turns"])]
    *outputs, last = (_output(*said, at) for said, at in zip(_outputs(call), starts, strict=True))
    turns = [
        {
            "turn-index": index,
            # As in DSTC2's own logs, a prompt ends where the caller's turn starts.
            "output": output
            | {"end-time": turn["start_secs"], "aborted": bool(turn["interrupted"])},
            "input": {
                "start-time": turn["start_secs"],
                "end-time": turn["end_secs"],
                "audio-file": _audio_file(turn),
                "typed": turn["typed"],
                "live": {
                    "asr-hyps": [
                        {
                            "asr-hyp": each["text"],
                            "score": math.log(max(each["probability"], 1e-300)),
                        }
                        for each in turn["hypotheses"]
                    ],
                    "slu-hyps": [
                        {"slu-hyp": to_dstc2(acts_of(each["acts"])), "score": each["probability"]}
                        for each in turn["acts"]
                    ],
                },
            },
        }
        for index, (output, turn) in enumerate(zip(outputs, call["turns"], strict=True))
    ]
    return {
        "session-id": call["call"],
        "session-date": call["started_at"][:10],
        "session-time": call["started_at"][11:19],
        "caller-id": call["participant"],
        "system-specific": {name: call[name] for name in (*FACTS, "started_at")},
        "turns": turns,
        # The layout has no place for the reply to the caller's last words.
        "last-output": last,
    }


def _label(call: Record) -> Record:
    wishes = task_wishes(call)
    goal = {
        "text": call["task"],
        # The layout has one value for each slot. `wishes` has these and the wider ones.
        "constraints": [[slot, text] for slot, text in wishes.items() if is_plain(text)],
        "wishes": in_fields(wishes),
        "request-slots": call["task_requests"],
    }
    answers = [[each["question"], each["answer"]] for each in call["answers"]]
    feedback: Record = {"success": call["rating"], "comments": None, "questionnaire": answers}
    feedback["rating_is_unbiased"] = call["rating_is_unbiased"]
    return {
        "session-id": call["call"],
        "caller-id": call["participant"],
        "task-information": {"goal": goal, "feedback": feedback},
        "turns": list(_labelled_turns(call)),
    }


def _labelled_turns(call: Record) -> Iterator[Record]:
    """Goals follow from the corrected acts where there are some, and else from the decoder's."""
    belief, standing = Belief(), WELCOME
    for index, ((_, system), turn) in enumerate(zip(_outputs(call), call["turns"], strict=False)):
        acts, source = labelled_acts(turn)
        standing = standing_acts(standing, system) if system else ()
        belief = Tracker().update(belief, standing, [ActHypothesis(acts, 1.0)])
        said = turn["heard"] if turn["typed"] and source != "researcher" else turn["transcription"]
        method = belief.likeliest_method()
        yield {
            "turn-index": index,
            "audio-file": _audio_file(turn),
            "transcription": said or "",
            "label-source": source,
            "semantics": {"json": to_dstc2(acts), "cam": "|".join(map(str, acts)) or "null()"},
            "goal-labels": {s: value for s, value in belief.likeliest_goal().items() if s != NAME},
            "wish-labels": in_fields(belief.likeliest_wishes()),
            "method-label": "none" if method == "restart" else method,
            "requested-slots": [slot for slot, p in belief.requested.items() if p > 0.5],
        }
