"""Writing an export from one snapshot. It appears whole, or not at all."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from django.template.defaultfilters import pluralize

from dialogue.errors import InputError
from trial_site.exports import loading
from trial_site.exports.both_sides import with_stereo_folder
from trial_site.exports.card import data_card
from trial_site.exports.convlab_format import write_convlab
from trial_site.exports.dstc2_format import write_dstc2
from trial_site.exports.folder import Folder
from trial_site.exports.labels import write_labels
from trial_site.exports.plain_formats import write_csv, write_jsonl
from trial_site.exports.preferences import write_preferences
from trial_site.exports.questionnaires import write_questionnaires
from trial_site.exports.recordings import with_audio_folder
from trial_site.exports.records import Record, call_records, closing_answers
from trial_site.exports.selection import Selection
from trial_site.privacy.held_exports import erasures
from trial_site.store.database import snapshot
from trial_site.store.spreadsheets import row_writer
from trial_site.store.unfinished import unfinished_folder
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned

_PLAIN = {"jsonl": write_jsonl, "csv": write_csv}
_OF_A_TABLE = {"dstc2": write_dstc2, "convlab": write_convlab}
_COUNTED = ("calls", "turns", "participants", "rated calls", "calls by bots", "recordings")


class Erased(InputError):
    """Someone withdrew, or a turn was redacted, after the snapshot was taken."""

    def __init__(self) -> None:
        super().__init__("Data was erased while this export ran, so it was dropped. Run it again.")


def export(
    study: Study, selection: Selection, out: Path, progress: Callable[[float], None]
) -> Counter[str]:
    """`out` is a new folder; or a .jsonl or .csv file, with the other files beside it."""
    selection.check(study)
    if study.is_rehearsal:
        # It has no other calls, so to name it is to ask for them.
        selection = selection.model_copy(update={"include_bots": True})
    as_file = out.suffix.lower() == f".{selection.format}" and selection.format in ("jsonl", "csv")
    if out.exists() and (out.is_file() or as_file or any(out.iterdir())):
        raise InputError(f"{out} exists already. Choose another name, or remove it.")
    out.parent.mkdir(parents=True, exist_ok=True)
    before = erasures(study)
    with unfinished_folder(out.parent) as scratch:
        names = {f"calls.{selection.format}": out.name} if as_file else {}
        folder = Folder(scratch / "export", names, f"{out.stem}." if as_file else "")
        if as_file and selection.format == "jsonl":
            folder.json(loading.TYPES, loading.features(loading.records_of(study)))
        try:
            with snapshot():
                counts = _write(
                    Study.objects.get(pk=study.pk), selection, folder, out.resolve().name, progress
                )
        except FileNotFoundError as error:
            if erasures(study) != before:
                raise Erased from error
            raise InputError(f"The recording {error.filename} is missing. Run `verify`.") from error
        if erasures(study) != before:
            raise Erased
        if as_file:
            _move_beside(folder.root, out)
        else:
            folder.root.rename(out)
    return counts


def summary(counts: Counter[str]) -> str:
    sizes = {noun: counts[f"{noun}s"] for noun in ("call", "recording")}
    sizes |= {"stereo recording": size} if (size := counts["stereo recordings"]) else {}
    return ", ".join(f"{size:,} {noun}{pluralize(size)}" for noun, size in sizes.items())


def _move_beside(root: Path, out: Path) -> None:
    parts = sorted(root.iterdir(), key=lambda part: part.name == out.name)
    if taken := [part.name for part in parts if out.with_name(part.name).exists()]:
        raise InputError(f"{out.with_name(taken[0])} exists already. Choose another name.")
    for part in parts:
        part.rename(out.with_name(part.name))


def _write(
    study: Study, selection: Selection, folder: Folder, name: str, progress: Callable[[float], None]
) -> Counter[str]:
    counts = Counter(dict.fromkeys(_COUNTED, 0))
    behaviours, callers = Counter[int](), set[str]()
    calls = _counted(call_records(study, selection, progress), counts, behaviours, callers)
    # DSTC2's layout has a place of its own for recordings.
    if selection.audio and selection.format != "dstc2":
        calls = with_audio_folder(calls, folder)
    if selection.audio and study.plan.streams:
        calls = with_stereo_folder(calls, folder)
    if selection.format in _OF_A_TABLE:
        _OF_A_TABLE[selection.format](folder, calls, Pinned(study).domain())
    else:
        _PLAIN[selection.format](folder, calls)
    answers = closing_answers(study, selection, callers)
    if first := list(islice(answers, 1)):
        with folder.text("answers.csv") as file:
            write = row_writer(file)
            write(first[0].keys())
            for answer in chain(first, answers):
                write(answer.values())
    write_questionnaires(folder, study, selection)
    write_preferences(folder, study, selection, words=True)
    write_labels(folder, study, selection)
    card = data_card(study, selection, counts, behaviours, folder, name)
    folder.path("README.md").write_text(card, encoding="utf-8")
    return counts


def _counted(
    calls: Iterable[Record], counts: Counter[str], behaviours: Counter[int], callers: set[str]
) -> Iterator[Record]:
    for call in calls:
        callers.add(call["participant"])
        recordings = sum(bool(turn["file_name"]) for turn in call["turns"])
        own = (1, len(call["turns"]), 0, call["rating"] is not None, call["bot"], recordings)
        counts.update(dict(zip(_COUNTED, own, strict=True)) | {f"calls in {call['arm']}": 1})
        if call["stereo_file"]:
            counts["stereo recordings"] += 1
        counts["participants"] = len(callers)
        behaviours[call["behaviour_version"]] += 1
        yield call
