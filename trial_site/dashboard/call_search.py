"""The filters of the calls list."""

import re
import unicodedata

from django import forms
from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Replace
from django.db.models.lookups import Contains

from trial_site.analysis.counting import WALK_OUTS
from trial_site.calls.models import COUNTED_STAGES, Call, EndReason, Stage, Turn
from trial_site.studies.models import Learner, Study

_KINDS = {
    "missed": ("Missed the task", Q(objective_success=False)),
    "met": ("Met the task", Q(objective_success=True)),
    "no": ("Rated no", Q(rating__success=False)),
    "yes": ("Rated yes", Q(rating__success=True)),
    "failure": ("Verdict of failure", Q(verdict__success=False)),
    "asked": ("Asked by the arm", Q(verdict__asked=True)),
    "wrong": (
        "Verdict against the rating",
        Q(verdict__success__lt=F("rating__success")) | Q(verdict__success__gt=F("rating__success")),
    ),
    "walked_out": (
        "Walked out, with no rating",
        Q(end_reason__in=WALK_OUTS, stage__in=COUNTED_STAGES, rating=None),
    ),
    "failed": ("The arm failed", Q(stage=Stage.FAILED)),
    "open": ("In progress", Q(stage=Stage.OPEN)),
    "set_aside": ("Set aside", Q(stage=Stage.SET_ASIDE)),
}
_TURNS = Turn.objects.filter(call=OuterRef("pk"))
_SPOKEN = Q(Exists(_TURNS.filter(typed=False)))
_CHECKED = Q(Exists(_TURNS.filter(transcription__isnull=False)))
# As for the word error rate, it is spoken turns that need checking.
_UNCHECKED = Q(Exists(_TURNS.filter(typed=False, redacted=False, transcription=None)))
_MODES = {"spoken": ("Spoken", _SPOKEN), "typed": ("Only typed", ~_SPOKEN & Q(Exists(_TURNS)))}
_TRANSCRIBED = {
    "yes": ("Fully", _CHECKED & ~_UNCHECKED),
    "partly": ("Partly", _CHECKED & _UNCHECKED),
    "no": ("Not at all", ~_CHECKED),
}
_CONDITIONS = {"kind": _KINDS, "mode": _MODES, "transcribed": _TRANSCRIBED}
# Its first eight characters, as pages show it, or more.
_CALL_ID = re.compile(r"(?:call )?([0-9a-f]{8}[0-9a-f-]*)")
_STRAIGHT = {"’": "'", "‘": "'", "ʼ": "'", "“": '"', "”": '"'}


def _choice(name: str, label: str) -> forms.ChoiceField:
    choices = [(key, title) for key, (title, _) in _CONDITIONS[name].items()]
    return forms.ChoiceField(label=label, required=False, choices=[("", "Any"), *choices])


def _holds_words(text: str) -> Q:
    """A phone types curly quotes, a model may write them, and a recogniser gives straight ones."""
    words: Combinable = F("transcript__text")
    text = text.translate(str.maketrans(_STRAIGHT))
    for curly, straight in _STRAIGHT.items():
        if straight in text:
            words = Replace(words, Value(curly), Value(straight), output_field=TextField())
    return Q(Contains(words, text))


class CallFilters(forms.Form):
    q = forms.CharField(label="Words, pseudonym or call id", required=False, max_length=200)
    arm = forms.CharField(required=False, widget=forms.Select)
    kind = _choice("kind", "Outcome")
    mode = _choice("mode", "Spoken or typed")
    transcribed = _choice("transcribed", "Transcribed")
    ended = forms.ChoiceField(required=False, choices=[("", "In any way"), *EndReason.choices])

    def apply(self, study: Study) -> QuerySet[Call]:
        self.fields["arm"].widget.choices = [("", "Any"), *study.arms.values_list("name", "name")]
        self.is_valid()
        given, learners = self.cleaned_data, Learner.objects.filter(arm__study=study)
        learners = learners.filter(arm__name=given["arm"]) if given.get("arm") else learners
        calls = Call.objects.filter(learner__in=list(learners))
        if text := unicodedata.normalize("NFC", given.get("q", "")).casefold():
            whose = study.participants.filter(pseudonym=text).first()
            found = Q(participant=whose) if whose else _holds_words(text)
            if call_id := _CALL_ID.fullmatch(text):
                found |= Q(pk__istartswith=call_id[1])
            calls = calls.filter(found)
        if given.get("ended"):
            calls = calls.filter(end_reason=given["ended"]).exclude(stage=Stage.OPEN)
        chosen = (each[given[name]][1] for name, each in _CONDITIONS.items() if given.get(name))
        return calls.filter(*chosen)
