"""A setting is declared once, and the form, the locks and the reference follow from that."""

import re

from tests import settings_reference
from tests.trial_site.calling import joined, typed_call
from tests.trial_site.tabs import Tab
from trial_site.studies.models import Study
from trial_site.studies.plan import AGREED, UNLOCKED
from trial_site.studies.plan_settings import ARM_SETTINGS, SETTINGS, StudyPlan


def open_fields(page):
    """A list's rows go by its name."""
    tags = re.findall(r"<(?:input|select|textarea)[^>]*>", page.response.text)
    names = (re.search(r'name="([^"]+)"', tag)[1] for tag in tags if " disabled" not in tag)
    return {name.partition("-")[0] for name in names} & SETTINGS.keys()


def test_every_setting_is_declared():
    assert SETTINGS.keys() == StudyPlan.model_fields.keys()


def test_the_reference_is_not_stale():
    stored = settings_reference.PAGE.read_text(encoding="utf-8")
    assert stored == settings_reference.reference(), "Run: python -m tests.settings_reference"


def test_the_form_offers_every_setting(admin_client):
    assert open_fields(Tab(admin_client, "/staff/new-study/")) == SETTINGS.keys()


def test_the_form_offers_every_setting_of_an_arm(admin_client):
    page = Tab(admin_client, "/staff/new-study/")
    assert set(re.findall(r'name="arms-0-(\w+)"', page.text)) == {*ARM_SETTINGS, "options"}


def test_after_a_consent_the_form_does_not_offer_the_terms(paid_study, admin_client):
    joined(paid_study())
    offered = open_fields(Tab(admin_client, "/staff/studies/paid/edit/"))
    # The count of a list's rows is sent even so.
    assert SETTINGS.keys() - offered == {"name", *AGREED} - {"questionnaires"}


def test_a_study_with_locked_questionnaires_can_be_edited(paid_study, admin_client):
    joined(study := paid_study(questionnaires=[{"use": "sus"}]))
    Tab(admin_client, "/staff/studies/paid/edit/").press("Save", title="New")
    assert Study.objects.get().plan == study.plan.model_copy(update={"title": "New"})


def test_after_a_real_call_the_form_offers_only_what_never_locks(paid_study, admin_client):
    typed_call(paid_study())
    assert open_fields(Tab(admin_client, "/staff/studies/paid/edit/")) == set(UNLOCKED)
