import numpy as np
import pytest
from scipy import stats

from dialogue.errors import InputError
from tests.trial_site.calling import process, spoken_call, typed_call
from trial_site.calls.corrections import parse_acts
from trial_site.dashboard.intervals import Sample, of_difference
from trial_site.dashboard.tables import Table
from trial_site.lab.benchmarks.intervals import WORLDS, coverage


@pytest.mark.parametrize("world", ["usual", "few_busy_callers"])
def test_intervals_cover_the_truth_about_95_times_in_100(world):
    shares = coverage(WORLDS[world], 400, np.random.default_rng(1))
    assert 0.92 < shares["mean"] < 0.985 and 0.92 < shares["difference"] < 0.985
    assert shares["difference_if_calls_were_independent"] < 0.9


def test_with_no_repeated_callers_a_difference_is_welchs_over_learners():
    means, learners = np.array([[1.0, 4, 6], [3, 9, 20]]), np.repeat([0, 1, 2], 2)
    samples = [
        Sample.of(np.repeat(own, 2), learners, np.arange(6) + 6 * n) for n, own in enumerate(means)
    ]
    low, high = stats.ttest_ind(*means, equal_var=False).confidence_interval()
    assert of_difference(*samples).half_width == pytest.approx((high - low) / 2)


def test_ratings_that_a_model_chose_are_never_shown_as_a_success_rate(make_study, admin_client):
    process(typed_call(make_study()), rating=True)
    page = admin_client.get("/staff/studies/trial/").text
    assert "There is no rated success for active_gp" in page and "spot checks</a>" in page
    assert 'id="chart-rated"' not in page and 'id="chart-objective"' in page


def test_trouble_is_stated_with_what_to_do(make_study, admin_client):
    study = make_study()
    for _ in range(10):
        typed_call(study, "thai", end="connection")
    page = admin_client.get("/staff/studies/trial/").text
    assert "Start `callroom worker`" in page and "10 of the last 10 calls lost" in page


def test_calls_are_found_by_their_words_and_outcome(make_study, admin_client):
    study = make_study()
    thai = process(typed_call(study, "Thai, 100%"), rating=False)
    process(typed_call(study, "greek"), rating=True)
    for query, count in (
        ("q=THAI,", 1),
        ("q=0%25", 1),
        ("kind=no", 1),
        ("", 2),
        (f"q={thai.participant}", 1),
    ):
        page = admin_client.get(f"/staff/calls/?study=trial&{query}").text
        assert page.count('<td><a href="/staff/calls/') == count and str(thai.pk) in page


def test_a_correction_keeps_the_original_and_gives_the_word_error_rate(make_study, admin_client):
    turn = spoken_call(make_study(), "i want tie food").turns.get()
    fields = {"transcription": "I want Thai food.", "acts": "inform(food=thai)"}
    assert admin_client.post(f"/staff/turns/{turn.pk}/correction/", fields).status_code == 200
    turn.refresh_from_db()
    assert (turn.said, turn.transcription) == ("i want tie food", "I want Thai food.")
    assert "<strong>25.0%</strong>" in admin_client.get("/staff/studies/trial/").text


def test_acts_are_read_as_they_are_shown_and_checked_against_the_domain(domain):
    acts = parse_acts(domain, " Inform(name=apollo's garden), request(phone) bye() ")
    assert list(map(str, acts)) == ["bye()", "inform(name=Apollo's Garden)", "request(phone)"]
    for text in (
        "inform(food=mud)",
        "inform(size=big)",
        "dance()",
        "request(food",
        "request(wifi)",
    ):
        with pytest.raises(InputError):
            parse_acts(domain, text)


def test_a_table_is_escaped_for_latex():
    latex = Table("t", "T", [{"Arm": "active_gp", "Success, %": r"[1] & \input"}]).latex()
    assert (
        r"Arm & Success, \% \\" in latex and r"active\_gp & {[}1] \& \textbackslash{}input" in latex
    )
