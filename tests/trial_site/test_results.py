"""What the dashboard, the report and the exports say of a study, and that they agree."""

import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest
from django.db import connection

from dialogue.errors import Outage
from tests.conftest import eventually
from tests.trial_site.calling import joined, process, typed_call
from trial_site.analysis.main_comparison import VERSION_IN_WORDS
from trial_site.calls.ending import fail_call
from trial_site.calls.models import Call, ModelUse, StoredRequest
from trial_site.calls.notes import keep_note
from trial_site.calls.scoring import goal_of
from trial_site.design.lifecycle import act
from trial_site.design.rehearsal import rehearsal_of
from trial_site.exports.selection import Selection
from trial_site.exports.writing import export
from trial_site.learning.tasks import learn_calls
from trial_site.privacy.withdrawal import withdraw
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.rehearsal.phone import Phone
from trial_site.report import bundle
from trial_site.report.figures import Report
from trial_site.studies.models import Outcome, Study

STUDY = "/staff/studies/paid/"
FIXED = {"arms": ["hand_written", "eager"], "spot_check_rate": 1, "quota": 6}
FUN = {"name": "Fun", "scale": 5, "questions": ["It was fun.", "I enjoyed it."]}


def exported(study, folder, kind="csv"):
    export(study, Selection(format=kind, include_uncounted=True), folder, lambda share: None)
    text = (folder / f"calls.{kind}").read_text(encoding="utf-8-sig")
    lines = text.splitlines()
    return list(csv.DictReader(lines) if kind == "csv" else map(json.loads, lines))


def checked_report(study, folder):
    """Its figures, once its script has recomputed them from its own rows and from an export."""
    content, figures = bundle.bundle(study)
    ZipFile(io.BytesIO(content)).extractall(folder)
    exported(study, folder / "export")
    for source in ([], [folder / "export"]):
        script = [sys.executable, "-E", folder / f"{study.slug}-report" / "recompute.py", *source]
        run = subprocess.run(script, capture_output=True, text=True, cwd=folder)
        assert run.returncode == 0, [e for e in run.stdout.split("\n") if "DIF" in e] or run.stderr
    return figures


def right_note(call, domain):
    goal = goal_of(call)
    row = domain.entities[min(domain.matching(goal.constraints))]
    return {slot: row[slot] for slot in ("name", *goal.requests)}


@pytest.mark.parametrize(
    ("after", "design"),
    [("call", {}), ("block", {"block_calls": 2}), ("study", {"assignment": "between"})],
)
def test_a_questionnaires_score_can_be_the_main_outcome(paid_study, tmp_path, after, design):
    terms = {"questionnaires": [FUN | {"after": after}], "main_outcome": "Fun.total"}
    study = paid_study(**FIXED | {"quota": 8}, **terms, **design, calls_per_worker=4)
    given = {"hand_written": [], "eager": []}
    for number in range(4):
        worker = joined(study)
        for place in range(1, 5):
            call = typed_call(worker, "thai")
            arm = call.learner.arm
            if place % {"call": 1, "block": 2, "study": 4}[after] == 0:
                answers = [1 + number, 5 if arm.name == "eager" else 1 + number % 2]
                about = {} if after == "study" else {"call": call, "arm": arm}
                worker.answer_sets.create(questionnaire="Fun", answers=answers, **about)
                given[arm.name].append(sum(answers) / 2)
    report = checked_report(study, tmp_path)
    _, row = report["figures"]["main"]
    worse, better = (sum(each) / len(each) for each in given.values())
    assert (row["difference"], row["share_rated"]) == (better - worse, 100)
    assert row["difference_low"] < row["difference"] and report["is_final"]
    assert "the chance of finding that is" in study.preregistration


def test_reply_time_can_be_the_main_outcome(paid_study, admin_client):
    study = paid_study(**FIXED, main_outcome="reply_time")
    for number in range(6):
        worker = joined(study)
        for call in (typed_call(worker, "thai") for _ in range(2)):
            slower = (0.5 + number / 100) * (call.learner.arm.name == "eager")
            Call.objects.filter(pk=call.pk).update(reply_secs=number + slower)
    _, row = admin_client.get(f"{STUDY}figures/main.json").json()["shown"]
    # The workers differ by seconds, so only a paired difference can show this.
    assert row["Finding"] == "Higher" and "[0.50, 0.55]" in row["Difference from hand_written"]


def test_an_earlier_preregistration_keeps_its_analysis_beside_the_corrected(paid_study, tmp_path):
    study = paid_study(**FIXED | {"quota": 2})
    for end, rating in (("hung_up", True), ("page_closed", None)):
        worker = joined(study)
        for _ in range(2):
            process(typed_call(worker, "thai", end=end), rating)
    assert [row["mean"] for row in Report(study).as_json()["figures"]["main"]] == [50, 50]
    earlier = study.preregistration.replace(VERSION_IN_WORDS, "")
    Study.objects.update(preregistration=earlier)
    report = checked_report(study, tmp_path)
    assert [row["mean"] for row in report["figures"]["main"]] == [100, 100]
    assert [row["mean"] for row in report["figures"]["main_corrected"]] == [50, 50]
    assert "locked its analysis" in report["cautions"][0]


def test_outages_tokens_and_an_early_close_are_reported(paid_study, admin_client, tmp_path):
    study = paid_study(**FIXED, calls_per_worker=3)
    worker = joined(study)
    first, _ = (process(typed_call(worker, "thai"), True) for _ in range(2))
    request = {"parameters": {}, "tool_calls": [], "secs": 1, "cost": 0.25}
    for _ in range(2):
        StoredRequest.objects.create(call=first, tokens_in=10, tokens_out=1, **request)
    lost = typed_call(worker, "thai", end=None)
    fail_call(lost.pk, Outage("The endpoint 'lab' has no credit left."))
    page = admin_client.get(STUDY).text
    assert "got no answer" in page and "no credit left" in page
    act(study, "close")
    rows = exported(study, tmp_path / "calls", "jsonl")
    assert [(e["tokens_in"], e["cost"], e["left_out"]) for e in rows] == [
        (20, 0.5, None),
        (None, None, None),
        (None, None, "outage"),
    ]
    assert rows[2]["got_no_answer"] and all(row["study_closed_early"] for row in rows)
    report = Report(study).as_json()
    assert "closed early: it lacks 10 planned calls" in report["cautions"][0]
    (reading,) = (e for e in report["figures"]["readings"] if e["reading"] == "outages_as_failures")
    assert sorted([reading["mean"], reading["baseline_mean"]]) == [50, 100]


def test_an_agents_cut_replies_and_bill_are_reported(
    make_study, site_without_workers, monkeypatch, tmp_path
):
    with mock_endpoint(lambda request: ["This is one more sentence. "] * 40) as endpoint:
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", endpoint.url)
        agent = {"name": "language_model", "endpoint": "lab", "price_in": 7}
        study = make_study(arms=[{"agent": agent}])
        phone = Phone(site_without_workers, study.slug)
        phone.dial()
        phone.type("thai")
        phone.hang_up()
        billed = eventually(ModelUse.objects.first).tokens
    report = checked_report(study, tmp_path)
    (account,) = report["figures"]["accounts"]
    assert (account["cut_replies"], account["tokens"], account["got_no_answer"]) == (1, billed, 0)
    assert "within 600 characters" in report["what_happened"][1]
    (call,) = exported(study, tmp_path / "calls", "jsonl")
    assert (call["reply_limit"], call["turns"][0]["reply_cut"]) == (600, "cap")
    assert account["reply_secs"] == pytest.approx(call["turns"][0]["reply_secs"], abs=1e-3)


def test_notes_are_shown_exported_and_counted(paid_study, admin_client, domain, tmp_path):
    study = paid_study(scorer="note", arms=["hand_written"], calls_per_worker=4)
    worker, calls = joined(study), []
    for change in ({}, {"name": "<b>Nowhere"}, None, "spaces"):
        calls.append(call := typed_call(worker, "thai"))
        note = right_note(call, domain)
        if change is not None:
            keep_note(call, dict.fromkeys(note, " ") if change == "spaces" else note | change)
    right, wrong, blank, _ = (admin_client.get(f"/staff/calls/{e.pk}/").text for e in calls)
    assert ">Right<" in right and ">Wrong<" not in right and "It is blank" in blank
    assert "&lt;b&gt;Nowhere" in wrong and "The task is met by" in wrong
    rows = exported(study, tmp_path / "calls", "jsonl")
    assert (rows[0]["note"], rows[2]["note"]) == (right_note(calls[0], domain), {})
    assert [(row["scorer"], row["note_is_blank"]) for row in rows[1:3]] == [
        ("note/1", False),
        ("note/1", True),
    ]
    report = checked_report(study, tmp_path)
    (account,) = report["figures"]["accounts"]
    assert (account["share_of_blank_notes"], account["share_typed"]) == (50, 100)
    assert "note/1 scored 4 calls" in report["what_happened"][0] and report["cautions"] == []
    assert "Nowhere" not in (tmp_path / "paid-report" / "calls.csv").read_text()
    typed_call(rehearsal := rehearsal_of(study), "thai")
    assert "no evidence" in " ".join(Report(rehearsal).cautions)


def test_the_dashboard_report_and_export_agree_on_who_finished_and_refused(
    paid_study, admin_client, tmp_path
):
    study = paid_study()
    for calls in (2, 1, 1):
        worker = joined(study)
        for _ in range(calls):
            typed_call(worker, "thai")
    study.participants.filter(pk=worker.pk).update(outcome=Outcome.DECLINED)
    for outcome in (Outcome.DECLINED, "", ""):
        study.participants.create(outcome=outcome)
    act(study, "close")
    expected = {"Finished": 1, "Were let go early": 1, "Left before finishing": 1}
    expected |= {"Did not consent": 1, "Did not answer the consent page": 2}
    funnel = admin_client.get(f"{STUDY}figures/funnel.json").json()["rows"]
    assert expected.items() <= {row["Workers"]: row["Count"] for row in funnel}.items()
    flow = Report(study).flow.rows
    assert expected.items() <= {row["Workers who"]: row["All arms"] for row in flow}.items()
    rows = exported(study, tmp_path / "calls")
    assert [(row["participant_status"], row["participant_standing"]) for row in rows[1:]] == [
        ("finished", "finished"),
        ("unfinished", "let_go"),
        ("unfinished", "left"),
    ]
    card = (tmp_path / "calls" / "README.md").read_text()
    assert all(f"| {name} | {count} |" in card for name, count in expected.items())


@pytest.mark.parametrize("calls", [0, 1])
def test_a_report_does_not_keep_a_worker_who_withdraws_meanwhile(paid_study, monkeypatch, calls):
    study, real = paid_study(), bundle.call_rows
    leaving = [worker := joined(study)]
    for each in (joined(study), *[worker] * calls):
        typed_call(each, "thai")

    def overtaken(*arguments):
        with ThreadPoolExecutor(1) as pool:
            while leaving:
                pool.submit(lambda: (withdraw(leaving.pop()), connection.close())).result()
        return real(*arguments)

    monkeypatch.setattr(bundle, "call_rows", overtaken)
    content, report = bundle.bundle(study)
    archive = ZipFile(io.BytesIO(content))
    assert not any(worker.pseudonym.encode() in archive.read(name) for name in archive.namelist())
    assert report["figures"]["accounts"][0]["calls"] == 1


def test_a_withdrawal_that_changes_a_frozen_policy_is_said_in_the_results(make_study, admin_client):
    study = make_study(arms=["objective"], evaluation_quota=9)
    early, late, _ = (process(typed_call(study)) for _ in range(3))
    withdraw(early.participant)
    learn_calls(early.learner_id)
    act(study, "evaluate")
    evaluated = [process(typed_call(study), True) for _ in range(3)]
    withdraw(evaluated[0].participant)
    assert "frozen policy" not in admin_client.get("/staff/studies/trial/").text
    withdraw(late.participant)
    learn_calls(late.learner_id)
    process(typed_call(study), True)
    assert "changed a frozen policy" in admin_client.get("/staff/studies/trial/").text
    assert "objective 1 (2 calls before the change, and 1 after)" in Report(study).cautions[-1]
