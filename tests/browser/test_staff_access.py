"""Signing in, adding a user, and a dashboard that stays live, under the content policy."""

import re

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from tests.browser.test_paid_study import assert_usable
from tests.trial_site.calling import spoken_call, typed_call
from trial_site.web.sign_in import sign_in_path


@pytest.fixture
def page(site_without_workers, context):
    """An admin who has no password, as at first. No page may break the content policy."""
    opened, errors = context.new_page(), []
    opened.on("pageerror", lambda error: errors.append(error))
    opened.on("console", lambda line: "Security Policy" in line.text and errors.append(line))
    admin = User.objects.create_superuser("admin", password=None)
    opened.goto(site_without_workers + sign_in_path(admin))
    yield opened
    assert [str(error) for error in errors] == []


def test_a_new_user_gets_in_sets_a_password_and_comes_back(page, site_without_workers):
    page.get_by_role("link", name="Admin").click()
    page.get_by_role("link", name="Users").click()
    page.get_by_role("link", name="Add user").click()
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Disabled").check()
    page.get_by_role("button", name="Save", exact=True).click()
    link = page.locator(".messagelist code").inner_text()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_text("callroom admin_link")).to_be_visible()
    assert_usable(page)

    page.goto(link)
    page.get_by_role("link", name="Set a password").click()
    for field in page.locator("[type=password]").all():
        field.fill("seven tall herons")
    page.get_by_role("button", name="Save the password").click()
    expect(page.get_by_text("Your password is saved")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{site_without_workers}/admin/")
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Password").fill("seven tall herons")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("link", name="New study")).to_be_visible()
    assert not User.objects.get(username="ann").is_superuser


def test_health_stays_live_while_a_control_has_the_focus(page, site_without_workers, make_study):
    study = make_study()
    page.clock.install()
    page.goto(f"{site_without_workers}/staff/studies/trial/")
    link = page.locator("#endings").get_by_role("link", name="CSV")
    link.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Shift+Tab")
    for count in ("1", "2"):
        typed_call(study)
        expect(page.locator(".figures dd").first).to_have_text(count, timeout=60_000)
    expect(link).to_be_focused()
    expect(page.locator("#chart-objective .legend")).to_contain_text("active_gp")
    expect(page.locator("#live")).to_have_text("Live")

    # A server that takes requests and answers none.
    page.route(page.url, lambda route: None)
    page.clock.fast_forward(26_000)
    expect(page.locator("#live")).to_contain_text("Not up to date")


def test_a_turn_is_redacted_from_beside_its_words(page, site_without_workers, make_study):
    call = spoken_call(make_study(), "i am zebediah")
    page.goto(f"{site_without_workers}/staff/calls/{call.pk}/")
    for words in ("i am zeb", "i am zebedee"):
        page.get_by_label("Words of turn 1").fill(words)
        with page.expect_response(re.compile("correction")) as saved:
            page.get_by_role("button", name="Save").click()
        assert saved.value.json().get("error") is None
        expect(page.locator("[name=shown]")).to_have_value(saved.value.json()["version"])
    page.get_by_role("link", name="Redact turn 1").click()
    expect(page.get_by_text("i am zebedee")).to_be_visible()
    assert_usable(page)
    page.get_by_role("button", name="for good").click()
    expect(page.get_by_text("Turn 1 is redacted")).to_be_visible()
    assert call.turns.get().redacted
