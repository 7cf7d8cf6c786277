"""Workers' preferences, in every format of export: all pairs, and the chosen with the rejected."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from trial_site.calls.models import Call
from trial_site.exports.folder import Folder, json_of
from trial_site.exports.selection import Selection
from trial_site.listening.speech import lines_of, with_speech
from trial_site.preferences.choices import Pair
from trial_site.preferences.pairs import Made, pairs_with_calls
from trial_site.store.spreadsheets import row_writer
from trial_site.studies.models import Study

CONTENTS = (
    "`preferences/pairs.csv` has a row for each pair of arms that a worker began, with their "
    "`choice`, or why it is `missing`. `preferences/chosen_rejected.jsonl` has the pairs in which "
    "they chose an arm, with the messages of the `chosen` side and of the `rejected` one. The two "
    "sides had different tasks."
)
_BATCH, _ROLES = 100, ("assistant", "user")
_Taken = tuple[Pair, list[list[Made]], bool]


def write_preferences(folder: Folder, study: Study, selection: Selection, words: bool) -> None:
    """Without `words`, as in a report, there is only the table of pairs."""
    if not study.plan.asks_preference:
        return
    taken = list(_taken(study, selection))
    with folder.text("preferences/pairs.csv") as file:
        write = row_writer(file)
        write((*Pair._fields, "bot"))
        for pair, _, is_bot in taken:
            write((*pair, is_bot))
    if words:
        with folder.text("preferences/chosen_rejected.jsonl") as file:
            sided = [each for each in taken if each[0].choice in ("first", "second")]
            for batch in (sided[start : start + _BATCH] for start in range(0, len(sided), _BATCH)):
                keys = [made.id for _, sides, _ in batch for side in sides for made in side]
                calls = {str(e.pk): e for e in with_speech(Call.objects.filter(pk__in=keys))}
                for pair, sides, is_bot in batch:
                    own = [[calls[made.id] for made in side] for side in sides]
                    record = _chosen_and_rejected(pair, own, study.plan.streams) | {"bot": is_bot}
                    print(json_of(record).decode(), file=file)


def _taken(study: Study, selection: Selection) -> Iterator[_Taken]:
    """A pair goes with both of its arms, and with the day on which it began."""
    people = {each.pseudonym: each for each in selection.participants(study).values()}
    for source in selection.studies(study):
        calls = Call.objects.filter(participant__study=source).values_list("pk", "started_at")
        days = {str(pk): at.date() for pk, at in calls}
        for pair, sides in pairs_with_calls(source):
            day = min((days[call.id] for side in sides for call in side), default=date.min)
            who = people.get(pair.participant)
            if who and selection.takes_day(day) and all(map(selection.takes_arm, pair.arms)):
                yield pair, sides, who.is_bot or source.is_rehearsal


def _chosen_and_rejected(pair: Pair, sides: list[list[Call]], streams: bool) -> dict[str, Any]:
    """The words are as a listener gets them, so that their form does not tell the arm."""
    record: dict[str, Any] = {"participant": pair.participant, "pair": pair.pair}
    record |= {"excluded": pair.excluded, "chosen_came_first": pair.choice == "first"}
    chosen = int(pair.choice == "second")
    for name, side in (("chosen", chosen), ("rejected", 1 - chosen)):
        lines = (line for call in sides[side] for line in lines_of(call, streams) if line.text)
        record |= {
            name: [{"role": _ROLES[each.by_caller], "content": each.text} for each in lines],
            f"{name}_arm": pair.arms[side],
            f"{name}_calls": [str(call.pk) for call in sides[side]],
            f"{name}_tasks": [" ".join(call.task.steps) for call in sides[side]],
        }
    return record
