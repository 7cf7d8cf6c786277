"""The recording of both sides of a call, with its timed turns, on its way into an export."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from trial_site.calls.models import Call
from trial_site.exports.folder import Folder, json_of
from trial_site.exports.recordings import whole_recording
from trial_site.recordings.facts import BY_SOUND, COUNTS, TURN_TAKING
from trial_site.recordings.models import Recording

Record = dict[str, Any]
STEREO = "stereo/metadata.jsonl"
CONTENTS = (
    "Both sides of each call were recorded on one clock, as the caller heard them. One recogniser "
    "then transcribed every arm, and `speech` has the result. In every arm, a call's `turn_count` "
    "and `reply_secs` come from that sound. A voice agent's `turns` do too; those of other arms "
    "are as the system took them, and may differ in number. If this export has the recordings, "
    f"`{STEREO}` lists them with their timed turns. The caller is on the left channel."
)
MEASURES = (*TURN_TAKING, *COUNTS)
# Of a call in a study that does not record both sides.
NOT_RECORDED: Record = dict.fromkeys(
    (*MEASURES, "stereo_file", "stereo_start_secs", "stereo_secs")
) | {"stereo_gaps": [], "transcribed_by": None, "speech": []}


def both_sides_of(calls: Sequence[UUID]) -> dict[UUID, Record]:
    """The columns that come from the sound. `stereo_file` is still a name in the storage."""
    facts = BY_SOUND | TURN_TAKING | {name: f"recording__{name}" for name in COUNTS}
    rows = Call.objects.filter(pk__in=calls).values_list("pk", "started_at", *facts.values())
    recordings, found = Recording.objects.in_bulk(calls), {}
    for pk, started_at, *values in rows:
        found[pk] = dict(zip(facts, values, strict=True))
        if own := recordings.get(pk):
            found[pk] |= {
                # Until a recording has turns, nobody can read it through or redact it.
                "stereo_file": own.audio if own.audio and own.method else None,
                "stereo_start_secs": round((own.created_at - started_at).total_seconds(), 3),
                "stereo_secs": own.secs,
                "stereo_gaps": [{"start_secs": start, "end_secs": end} for start, end in own.gaps],
                "transcribed_by": own.method or None,
                "speech": own.transcript(),
            }
    return found


def time_by_sound(call: Record) -> None:
    """Give the turns that were cut from the recording their exact times."""
    offset, speech = call["stereo_start_secs"], call["speech"]
    replies = [each for each in speech if each["speaker"] == "system"]
    for turn in call["turns"]:
        own = [each for each in speech if each["turn"] == turn["number"]]
        said = [each for each in own if each["kind"] == "speech" and each not in replies]
        # Its first stretch may be a "yes" that was said over the question.
        start, end = own[0]["start_secs"], (said or own[:1])[-1]["end_secs"]
        reply = next((each["start_secs"] for each in own if each in replies), end)
        times = {"start_secs": start, "end_secs": end, "reply_start_secs": reply}
        turn |= {name: round(offset + secs, 3) for name, secs in times.items()}
        turn["interrupted"] = any(r["start_secs"] <= start < r["end_secs"] for r in replies)


def with_stereo_folder(calls: Iterable[Record], folder: Folder) -> Iterator[Record]:
    """`stereo/` is a folder that Hugging Face's `audiofolder` loads."""
    with folder.text(STEREO) as listing:
        for call in calls:
            if call["stereo_file"]:
                name, mend = f"{call['call'][:2]}/{call['call']}.wav", "redact a turn"
                folder.write(f"stereo/{name}", whole_recording(call["stereo_file"], call, mend))
                call["stereo_file"] = folder.name(f"stereo/{name}")
                about = {"file_name": name, "synthetic_caller": call["bot"]}
                about |= {key: call[key] for key in ("call", "participant", "arm", "speech")}
                print(json_of(about | {"gaps": call["stereo_gaps"]}).decode(), file=listing)
            yield call
