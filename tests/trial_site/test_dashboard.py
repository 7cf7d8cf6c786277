import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from scipy import stats

from benchmarks.false_findings import made_up
from benchmarks.intervals import WORLDS, coverage
from dialogue.errors import InputError
from tests.trial_site.calling import process, spoken_call, typed_call
from trial_site.analysis.intervals import Sample, of_difference
from trial_site.calls.corrections import correct, parse_acts
from trial_site.dashboard.comparison import compare
from trial_site.dashboard.tables import FigureTable
from trial_site.learning.models import StoredVerdict
from trial_site.studies.models import Study
from trial_site.upkeep.sweep import run_job


@pytest.mark.parametrize(("world", "design"), [("usual", "within"), ("fixed_arms", "between")])
def test_intervals_cover_the_truth_about_95_times_in_100(world, design):
    shares = coverage(WORLDS[world], design, 400, np.random.default_rng(1))
    assert 0.92 < shares["mean"] < 0.985 and 0.92 < shares["difference"] < 0.985
    assert shares["difference_if_calls_were_independent"] < 0.9


def test_with_no_repeated_callers_a_difference_is_welchs_over_learners():
    means, learners = np.array([[1.0, 4, 6], [3, 9, 20]]), np.repeat([0, 1, 2], 2)
    samples = [
        Sample.of(np.repeat(own, 2), learners, np.arange(6) + 6 * n) for n, own in enumerate(means)
    ]
    low, high = stats.ttest_ind(*means, equal_var=False).confidence_interval()
    assert of_difference(*samples).half_width == pytest.approx((high - low) / 2)


def test_ratings_with_no_known_chance_are_never_shown_as_a_success_rate(make_study, admin_client):
    process(typed_call(make_study()), rating=True)
    StoredVerdict.objects.update(rating_chance=None, predicted_rating=None)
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


@pytest.mark.parametrize(("said", "sought"), [("it's thai", "IT’S"), ("it’s thai", "it's")])
def test_the_search_takes_a_curly_apostrophe_for_a_straight(make_study, admin_client, said, sought):
    study = make_study()
    call, other = typed_call(study, said), typed_call(study, "its thai")
    page = admin_client.get("/staff/calls/", {"study": "trial", "q": f"{sought} thai"}).text
    assert str(call.pk) in page and str(other.pk) not in page


def test_no_link_on_the_demos_dashboard_is_refused_to_a_researcher(make_study, client):
    call = process(typed_call(make_study("demo")), rating=True)
    client.force_login(User.objects.create_user("ann", is_staff=True))
    for path in ("studies/demo/", "studies/demo/questionnaires/", f"calls/{call.pk}/"):
        links = BeautifulSoup(client.get(f"/staff/{path}").text, "html.parser").select("main a")
        assert {client.get(each["href"]).status_code for each in links} == {200}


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


def test_calls_are_found_by_id_speech_and_transcription(make_study, admin_client):
    study = make_study()
    typed, (none, part, whole) = typed_call(study), (spoken_call(study, "a", "b") for _ in range(3))
    for turn in (part.turns.first(), *whole.turns.all()):
        correct(turn, "thai", "")
    for query, calls in {
        "mode=spoken": (none, part, whole),
        "mode=typed": (typed,),
        "transcribed=yes": (whole,),
        "transcribed=partly": (part,),
        "transcribed=no&mode=spoken": (none,),
        f"q={none.pk}": (none,),
        f"q={str(part).upper()}": (part,),
    }.items():
        page = admin_client.get(f"/staff/calls/?study=trial&{query}").text
        assert set(re.findall(r'<td><a href="/staff/calls/(.*?)/', page)) == {
            str(call.pk) for call in calls
        }


def test_a_correction_from_a_stale_page_changes_nothing_and_says_why(make_study, admin_client):
    turn = spoken_call(make_study(), "tie food").turns.get()

    def save(words, shown):
        fields = {"transcription": words, "acts": "inform(food=thai)", "shown": shown}
        answer = admin_client.post(f"/staff/turns/{turn.pk}/correction/", fields).json()
        turn.refresh_from_db()
        return answer

    first = save("thai food", "")["version"]
    assert f'value="{first}"' in admin_client.get(f"/staff/calls/{turn.call_id}/").text
    assert "error" not in save("thai food please", first)
    for stale in ("", first):
        refusal = save("tie food", stale)
        assert "“thai food please”" in refusal["error"] and turn.transcription == "thai food please"
    assert "error" not in save("thai", refusal["version"]) and turn.transcription == "thai"


def test_a_redaction_is_confirmed_with_its_size_and_happens_once(make_study, admin_client):
    study = make_study()
    turn = spoken_call(study, "i am zebediah").turns.get()
    path = f"/staff/turns/{turn.pk}/redaction/"

    def exported():
        run_job((job := study.jobs.create(kind="export", arguments={"format": "csv"})).pk)
        return job

    exported()
    page = admin_client.get(path).text
    assert "i am zebediah" in page and "removes 1 export held" in page
    assert not turn.call.turns.get().redacted
    assert "Turn 1 is redacted" in admin_client.post(path, follow=True).text
    later = exported()
    assert "redacted already" in admin_client.post(path, follow=True).text
    assert list(study.jobs.exclude(file="")) == [later]


def test_evaluation_hides_no_calls(make_study, admin_client):
    study = make_study(evaluation_quota=5)
    for _ in range(2):
        process(typed_call(study), rating=True)
    Study.objects.update(evaluating=True)
    process(typed_call(Study.objects.get()), rating=True)
    page = admin_client.get("/staff/studies/trial/").text
    assert "Training calls</dt><dd>2<" in page and "Evaluation calls</dt><dd>1 / 5<" in page
    assert "Means over evaluation calls 1 to 1" in page


def test_tables_name_their_calls_and_show_no_negative_zero():
    facts = {"learner": np.repeat([0, 100], 3), "caller": np.arange(6)}
    calls = made_up(facts | {"turn_count": np.repeat([1, 1 - 1e-7], 3)}, {"a": 1, "b": 1}, [])
    for table in compare(calls, False, 3, 9, "a"):
        latex = table.latex()
        assert "calls 3 to 9" in latex and "%" not in latex.replace(r"\%", "")
        assert not re.search("[-−]0", f"{table.grid} {table.csv()}")


def test_a_wide_table_goes_on_below_in_latex_and_is_escaped():
    row = {"Arm": "active_gp", "Success, %": r"& \input"} | {f"c{n}": n for n in range(6)}
    first, second = FigureTable("t", "T", [row]).latex().split(r"\medskip")
    assert r"Success, \% &" in first and r"\& \textbackslash{}input" in first
    assert r"active\_gp" in second and r"\linewidth/5" in first and r"\linewidth/4" in second
