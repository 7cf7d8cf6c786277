"""The data card: what an export holds, how it was made, and what its fields mean."""

from collections import Counter
from typing import Any

import tomli_w
from django.db.models import Count
from django.utils import timezone

from callroom.home import VERSION
from trial_site.analysis.standings import STANDINGS, count_standings
from trial_site.calls.hold import changes_of
from trial_site.exports import both_sides, labels, loading, preferences, questionnaires
from trial_site.exports.folder import CHECKSUMS, Folder
from trial_site.exports.records import FIELDS
from trial_site.exports.selection import Selection
from trial_site.studies.models import Study
from trial_site.studies.plan import PRIVATE

_FOR_PUBLICATION = "**For publication:** only voices whose owners agreed, and no free-text answers."
_NOT_FOR_PUBLICATION = "**Private:** it may hold voices and answers that must not be published."
_LAYOUTS = {
    "jsonl": "`calls.jsonl` has one call on each line, with its turns inside it.",
    "csv": "`calls.csv` has a row for each call, and `turns.csv` one for each turn. Text that a "
    "spreadsheet would run as a formula has an apostrophe put before it.",
    "dstc2": "`data/` has a folder for each call in DSTC2's layout, and `calls.flist` lists them. "
    "`feedback.success` is the rating, or null. Where a turn's `label-source` is `decoder`, its "
    "labels are the system's own guesses: a score against those measures agreement, not accuracy. "
    "Where it is `none`, as for a voice agent, the turn has no acts. "
    "A recording lies beside its `log.json`. Times are the server's, and a prompt is taken to last "
    "until the caller begins. The fields below stand under DSTC2's names.",
    "convlab": "`data.zip` is a data set called `callroom` in ConvLab-3's unified format. Put this "
    "folder in `data/unified_datasets/` under that name. A user turn's words and acts are the "
    "system's own guesses unless its `label_source` is `researcher`; its state is the tracker's. "
    "`shuffled_dial_ids.json` has ten orders for the loader's `dial_ids_order`.",
}


def data_card(
    study: Study,
    selection: Selection,
    counts: Counter[str],
    behaviours: Counter[int],
    folder: Folder,
    name: str,
) -> str:
    is_jsonl = selection.format == "jsonl"
    listings = [name for name, (count, *_) in loading.LISTINGS.items() if counts[count]]
    settings = study.plan.model_dump(mode="json", exclude=PRIVATE, exclude_none=True)
    versions = {"callroom": VERSION, "voice": study.voice or "the browser's own"}
    versions |= study.fingerprints | study.components
    for arm in study.arms.all():
        own = arm.components.items()
        versions |= {f"{arm.name}: {k}": v for k, v in own if v != study.components.get(k)}
    consents = study.participants.exclude(consent_text="").filter(withdrawn_at=None)
    texts = [text for text, _ in consents.values_list("consent_text").annotate(Count("pk"))]
    main = ("calls.jsonl", "calls.csv", "turns.csv", "calls.flist", "data.zip", CHECKSUMS)
    standings = count_standings(study.participants.all())
    parts = {
        "Contents": _LAYOUTS[selection.format]
        + " `answers.csv`, if there is one, has the answers to the closing questions."
        + " `audio/metadata.jsonl`, if there is one, lists the recordings.\n\n"
        + _table(("Of", "Count"), counts),
        "Workers": "All who entered the study, whatever this export selects.\n\n"
        + _table(("Workers who", "Count"), {STANDINGS[e]: n for e, n in standings.items()}),
        "Labels": study.rounds.exists() and labels.CONTENTS,
        "Both sides": study.plan.streams and both_sides.CONTENTS,
        "Preferences": study.plan.asks_preference and preferences.CONTENTS,
        "Questionnaires": study.plan.questionnaires
        and "\n\n".join(
            [
                questionnaires.CONTENTS,
                *(_block(e.credit) for e in study.plan.questionnaires if e.credit),
            ]
        ),
        "Loading": is_jsonl
        and counts["calls"] > 0
        and f"From the folder that holds `{name}`:\n\n" + loading.example(folder, name, listings),
        "Selection": "One snapshot of the database. Participants who withdrew are in no export. "
        "Ratings that an arm chose to ask for are a biased sample: see `rating_chance`.\n\n"
        + _block(selection.model_dump_json(indent=1)),
        "Study settings": _block(tomli_w.dumps(settings | {"turn_taking": study.turn_settings})),
        "Parts": _table(
            ("Arm", "Kind", "Part", "Package"),
            {
                f"{arm.name} | {kind}": f"{part['name']} | {part['package']} {part['version']}"
                for arm in study.arms.all()
                for kind, part in arm.parts.items()
            },
        ),
        "Component versions": _table(("Component", "Version or SHA-256"), versions),
        "Behaviour versions": "A study pins its components, but not the code that runs them. "
        "Calls on different versions may not be comparable.\n\n"
        + _table(
            ("`behaviour_version`", "Calls", "What changed"),
            {
                str(n): f"{behaviours[n]} | {text}"
                for n, text in changes_of(sorted(behaviours)).items()
            },
        ),
        "Consent": "\n\n".join(
            map(_block, texts or [study.plan.consent_in_full or "None was asked for."])
        ),
        "Fields of a call": _table(("Field", "Meaning"), _meanings("call")),
        "Fields of a turn": _table(("Field", "Meaning"), _meanings("turn")),
        "Fields of a stretch of speech": study.plan.streams
        and _table(("Field", "Meaning"), _meanings("stretch")),
        "Checksums": f"`sha256sum -c {folder.name(CHECKSUMS)}` checks all {folder.files} files.\n\n"
        + _table(
            ("File", "SHA-256"),
            {folder.name(each): folder.digest(each) for each in main if folder.path(each).exists()},
        ),
    }
    heading = (
        f"# Calls of the study `{study.slug}`\n\nExported {timezone.now():%Y-%m-%d %H:%M} UTC. "
        f"{_FOR_PUBLICATION if selection.for_publication else _NOT_FOR_PUBLICATION}\n"
    )
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in parts.items() if text)
    records = loading.records_of(study)
    return (loading.front_matter(folder, listings, records) if is_jsonl else "") + heading + body


def _meanings(record: str) -> dict[str, str]:
    return {f"`{name}`": meaning for name, (_, meaning) in FIELDS[record].items()}


def _table(headings: tuple[str, ...], rows: dict[str, Any]) -> str:
    lines = (
        " | ".join(map(str, row)) for row in (headings, ["---"] * len(headings), *rows.items())
    )
    return "\n".join(f"| {line} |" for line in lines)


def _block(text: str) -> str:
    """Indented, so that nothing in it is taken for markup."""
    return "\n".join(f"    {line}".rstrip() for line in text.strip().splitlines())
