"""A call's two channels, on its page in a real browser."""

from playwright.sync_api import expect

from tests.browser.test_paid_study import assert_usable
from tests.conftest import eventually
from tests.trial_site.recorded_calls import STREAMED, recorded_call, sound_of
from trial_site.recordings.models import Recording
from trial_site.web.sign_in import sign_in_path


def test_a_stretch_on_the_timeline_plays_from_its_start(
    site, context, admin_user, make_study, voice
):
    study = make_study(arms=["subjective"], starting_policy="empty", **STREAMED)
    call = recorded_call(study, sound_of(voice), transcribed=False)
    # The sweep and a real worker do it.
    recording = eventually(Recording.objects.filter(state="done").first, secs=90)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(site + sign_in_path(admin_user))
    page.goto(f"{site}/staff/calls/{call.pk}/")
    page.get_by_role("combobox", name="Hear").select_option("the caller")
    page.get_by_role("button", name="Caller: korean food").click()
    expect(player := page.get_by_label("Recording of both sides")).to_have_js_property(
        "paused", False
    )
    assert player.evaluate("each => each.currentTime") > recording.stretches[3]["start_secs"] - 0.2
    assert_usable(page)
    assert errors == []
