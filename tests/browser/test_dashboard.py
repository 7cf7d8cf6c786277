"""The dashboard and the report, at a real browser."""

import io
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.trial_site.calling import process, typed_call
from trial_site.dashboard import large_studies
from trial_site.learning.rebuilding import set_exclusion
from trial_site.report.bundle import bundle
from trial_site.studies.models import Study
from trial_site.web.sign_in import sign_in_path

CUT_OFF = """[...document.querySelectorAll('.scrolls, .table, html')]
    .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.innerText)"""


@pytest.fixture
def page(site_without_workers, context, admin_user):
    opened = context.new_page()
    opened.goto(site_without_workers + sign_in_path(admin_user))
    return opened


def test_the_controls_follow_the_study_and_keep_what_was_typed(page, make_study):
    study = make_study(arms=["hand_written"], evaluation_quota=5)
    first, _ = (process(typed_call(study, "thai")) for _ in range(2))
    page.goto(f"{page.url}studies/trial/")
    expect(page.locator("#live")).to_have_text("Live", timeout=30_000)
    page.get_by_label("Moving average over").fill("7")
    set_exclusion(first.participant, "Silent")
    Study.objects.update(evaluating=True)
    study.arms.get().learners.update(rebuilds_wanted=0)
    process(typed_call(Study.objects.get(), "thai"), rating=True)
    expect(page.get_by_label("Phase")).to_have_value("evaluation", timeout=30_000)
    expect(page.get_by_label("Leave out 1 excluded")).to_be_visible()
    expect(page.get_by_label("Moving average over")).to_have_value("7")


def test_a_large_study_shows_its_latest_figures_but_none_from_before_an_exclusion(
    page, make_study, monkeypatch
):
    monkeypatch.setattr(large_studies, "MOST_CALLS_AT_ONCE", 1)
    ease = {"name": "ease", "after": "call", "scale": 5, "questions": [{"text": "It was easy."}]}
    study = make_study(arms=["hand_written"], questionnaires=[ease])
    first, _ = (process(typed_call(study, "thai")) for _ in range(2))
    address, calls = f"{page.url}studies/trial/", page.locator("dl.figures dd").first
    assert "Working out the figures" in page.request.get(address).text()
    page.goto(address)
    expect(page.locator("#age")).to_contain_text("These figures are of")
    expect(calls).to_have_text("2")
    process(typed_call(study, "thai"))
    expect(calls).to_have_text("3", timeout=30_000)

    page.goto(f"{address}questionnaires/")
    expect(page.get_by_text("Filled in 0 times")).to_be_visible()
    set_exclusion(first.participant, "Silent")
    for each in (address, page.url):
        assert "Working out the figures" in page.request.get(each).text()
    page.reload()
    expect(page.get_by_text("Leave out 1 excluded")).to_be_visible()


def test_no_table_is_cut_off_on_a_small_laptop_or_on_paper(page, make_study, tmp_path):
    names = ("active_gp_paper", "language_model", "subjective", "offline_rnn")
    arms = [{"name": name, "policy": "eager"} for name in names]
    study = make_study(arms=arms, quota=2, spot_check_rate=1, microphone_check=True)
    for number in range(8):
        process(typed_call(study, *["thai"] * (1 + number % 3)), rating=number > 3)
    ZipFile(io.BytesIO(bundle(study)[0])).extractall(tmp_path)
    report = (tmp_path / "trial-report" / "report.html").as_uri()
    for width, url in ((900, f"{page.url}studies/trial/"), (700, report)):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(url)
        assert page.locator("table").count() > 3
        assert page.evaluate(CUT_OFF) == []
