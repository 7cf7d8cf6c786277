"""A researcher's transcription and acts for a turn."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from rapidfuzz.distance import Levenshtein

from dialogue.acts import TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.languages.scripts import units_of
from dialogue.pipeline.state import State
from dialogue.pipeline.understanding.teaching.lessons import Example
from dialogue.pipeline.written_acts import parse_acts
from dialogue.words import words
from trial_site.calls.models import Transcript, Turn
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned

MAX_CHARACTERS = 1000


@transaction.atomic
def correct(turn: Turn, transcription: str, acts: str) -> None:
    if max(len(transcription), len(acts)) > MAX_CHARACTERS or "\0" in transcription:
        raise InputError(f"Each may hold {MAX_CHARACTERS:,} characters of text.")
    domain = Pinned(turn.call.participant.study).table()
    if acts.strip() and not domain:
        raise InputError("A study with scenarios has no acts. Correct only the words.")
    parsed = parse_acts(domain, acts) if domain else ()
    turn.transcription = " ".join(transcription.split())
    turn.corrected_acts = [{"kind": a.kind, "slot": a.slot, "value": a.value} for a in parsed]
    if not Turn.objects.filter(pk=turn.pk, redacted=False).update(
        transcription=turn.transcription, corrected_acts=turn.corrected_acts
    ):
        raise InputError("This turn has been redacted.")
    Transcript.refresh(turn.call)


def corrected_turns(study: Study) -> QuerySet[Turn]:
    turns = Turn.objects.filter(transcription__isnull=False).order_by()
    # As a list, so that the database starts from the few corrected turns.
    calls = list(turns.values_list("call", flat=True).distinct())
    return turns.filter(call__in=calls, call__participant__study=study)


def fully_transcribed(study: Study) -> QuerySet[Turn]:
    """Turns of calls that were checked throughout. Chosen turns would mostly be the wrong ones."""
    turns = corrected_turns(study)
    spoken = Turn.objects.filter(typed=False, redacted=False)
    unchecked = spoken.filter(call=OuterRef("call"), transcription=None)
    return turns.exclude(Exists(unchecked))


def error_unit(language: Language) -> str:
    return "word" if language.spaces_words else "character"


def word_errors(turns: QuerySet[Turn], language: Language = ENGLISH) -> tuple[int, int, int]:
    """Errors, words or characters, and turns, over those spoken turns that have a transcription."""
    split = words if language.is_english else units_of
    spoken = turns.filter(typed=False, transcription__isnull=False)
    pairs = [
        (split(said or ""), split(heard[0]["text"] if heard else ""))
        for said, heard in spoken.values_list("transcription", "heard")
    ]
    errors = sum(Levenshtein.distance(said, heard) for said, heard in pairs)
    return errors, sum(len(said) for said, _ in pairs), len(pairs)


def corrected_examples(study: Study, domain: Domain) -> list[Example]:
    """Each corrected turn as it was heard, and again as it was said."""
    if study.domain != domain.name:
        raise InputError(f"'{study}' is a study of {study.subject}, not of {domain.name}.")
    examples = []
    for turn in corrected_turns(study).select_related("call__participant").order_by("pk"):
        before = turn.call.turns.filter(number=turn.number - 1).first()
        context = (before.next_state() if before else State()).system_acts
        heard = turn.hypotheses()
        for hypotheses in dict.fromkeys([heard, (TextHypothesis(turn.transcription or "", 1.0),)]):
            acts, caller = turn.correction() or (), turn.call.participant.pseudonym
            examples.append(Example(context, hypotheses, acts, caller=caller))
    if not examples:
        raise InputError(f"'{study}' has no corrected turns. Correct some on its calls' pages.")
    return examples
