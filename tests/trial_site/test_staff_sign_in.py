"""A worker's tab, in a browser where someone signs in to the staff pages or out of them."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.trial_site.calling import form_of, step, submit
from tests.trial_site.test_worker_path import PAGE, arrive
from trial_site.web.sign_in import sign_in_path


@pytest.fixture
def tab(paid_study):
    paid_study(starting_policy="empty")
    return arrive(browser=Client(enforce_csrf_checks=True))[1]


def sign_in(browser, name):
    return browser.get(sign_in_path(User.objects.create_superuser(name)), follow=True)


@pytest.mark.parametrize("admins", [["ada"], ["ada", "bea"]])
def test_it_goes_on_after_admin_links(tab, admins):
    for name in admins:
        sign_in(tab.client, name)
    assert step(submit(tab, "consent", agree="yes")) == "call"


def test_it_goes_on_after_signing_out(tab):
    submit(sign_in(tab.client, "ada"), "logout")
    assert tab.client.get("/staff/").status_code == 302
    assert step(submit(tab, "consent", agree="yes")) == "call"


def test_a_page_drawn_after_the_sign_in_works_too(tab):
    sign_in(tab.client, "ada")
    assert step(submit(tab.client.get(PAGE), "consent", agree="yes")) == "call"


def test_a_workers_page_still_needs_a_token_of_this_browser(tab):
    sign_in(tab.client, "ada")
    assert submit(tab, "consent", agree="yes", csrfmiddlewaretoken="x" * 64).status_code == 403


def test_its_token_is_no_good_on_a_staff_page(tab):
    sign_in(tab.client, "ada")
    fields = form_of(tab, "form")[1] | {"action": "pause"}
    assert tab.client.post("/staff/studies/paid/act/", fields).status_code == 403


def test_the_admin_is_not_signed_in_for_as_long_as_a_worker_is_remembered(tab, settings):
    sign_in(tab.client, "ada")
    assert tab.client.session.get_expiry_age() == settings.SESSION_COOKIE_AGE
