from tests.trial_site.in_german import CARD, need_espeak
from tests.trial_site.scenario_calls import LAB, kept
from trial_site.design.lifecycle import revise
from trial_site.prolific import drafts
from trial_site.prolific.api import Prolific
from trial_site.prolific.mock.account import PROJECT
from trial_site.prolific.syncing import read
from trial_site.prolific.terms import differences, shared_settings
from trial_site.review.models import Listing


def test_a_german_draft_asks_for_speakers_and_follows_an_edit(
    paid_study, mock, models, monkeypatch
):
    need_espeak()
    monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", "http://127.0.0.1:9/v1")
    plan = {"language": "de", "voice": "espeak", "scenarios": kept(CARD), "arms": [{"agent": LAB}]}
    study = paid_study(**plan, calls_per_worker=1, minutes=1)
    listing = Listing.objects.create(study=study, address=mock.url)
    with Prolific() as api:
        drafts.create_draft(api, listing, PROJECT, 5)
        (draft,) = mock.account.studies.values()
        german = api.choices_of("fluent-languages")["German"]
        fluent = {"filter_id": "fluent-languages", "selected_values": [german]}
        assert draft["filters"] == [fluent]
        draft["filters"].append(own := {"filter_id": "age", "selected_range": {"lower": 30}})
        revise(study, study.plan.model_copy(update={"minutes": 12}))
        drafts.update_draft(api, listing, api.study(listing.prolific_id))
        read(api, listing)
    assert draft["filters"] == [own, fluent]
    assert "Sprachassistenten. Es dauert etwa 12 Minuten.</p>" in draft["description"]
    assert not [each for each in differences(listing) if "description" in each]

    draft["description"] += "<p>Bring a pen.</p>"
    revise(study, study.plan.model_copy(update={"language": "en"}))
    with Prolific() as api:
        for _ in range(2):
            drafts.update_draft(api, listing, api.study(listing.prolific_id))
    assert draft["filters"] == [own]
    assert draft["description"] == shared_settings(study)["description"] + "<p>Bring a pen.</p>"
