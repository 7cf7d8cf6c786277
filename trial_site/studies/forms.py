from typing import Any

from django import forms

from dialogue.errors import InputError
from dialogue.speech.models import RECOGNISERS
from reward.arms import ARMS, DEFAULT_ARM
from trial_site import catalogue
from trial_site.studies.models import Study


def _domains() -> list[tuple[str, str]]:
    return [(name, name) for name in catalogue.domain_names()]


def _embeddings() -> list[tuple[str, str]]:
    return [(name, name) for name in catalogue.embedding_names()]


def _recognisers() -> list[tuple[str, str]]:
    return [(name, name) for name in RECOGNISERS if catalogue.speech_models().has(name)]


class NewStudyForm(forms.ModelForm):
    """Its fields are those of a `StudyPlan`."""

    domain = forms.ChoiceField(choices=_domains, initial=catalogue.DEFAULT_DOMAIN)
    recogniser = forms.ChoiceField(choices=_recognisers, help_text="Of those that are installed.")
    arms = forms.MultipleChoiceField(
        choices=[(name, name) for name in ARMS],
        initial=[DEFAULT_ARM],
        widget=forms.CheckboxSelectMultiple,
    )
    embedding = forms.ChoiceField(choices=_embeddings, help_text="`train_embedding` makes more.")
    learners_per_arm = forms.IntegerField(min_value=1, max_value=20, initial=1)

    class Meta:
        model = Study
        fields = [
            "slug",
            "title",
            "domain",
            "recogniser",
            "starting_policy",
            "allow_typing",
            "spot_check_rate",
        ]

    def clean_domain(self) -> Any:
        name = self.cleaned_data["domain"]
        try:
            catalogue.find_understanding(catalogue.find_domain(name))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return name
