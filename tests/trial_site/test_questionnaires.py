"""Questionnaires, from the study's file to the worker's page, the scores and the export."""

import csv
import io
import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from dialogue.errors import InputError
from tests.trial_site.calling import joined, process, step, submit, typed_call
from tests.trial_site.tabs import Tab
from tests.trial_site.test_worker_path import PAGE, agree, arrive
from trial_site.analysis.questionnaires import scores_of
from trial_site.calls.models import AnswerSet
from trial_site.exports.selection import Selection
from trial_site.exports.writing import export
from trial_site.live.admission import admit
from trial_site.privacy.withdrawal import withdraw
from trial_site.prolific.terms import shared_settings
from trial_site.questionnaires.sources import files_in
from trial_site.review import pay
from trial_site.store.automatic_backups import backup_path
from trial_site.store.files import stored_under
from trial_site.studies.models import Participant, Study
from trial_site.studies.plan import parse_plan, read_plan
from trial_site.upkeep.sweep import run_job

STUDY = "/staff/studies/paid/"
TERMS = {"name": "x", "contact": "me", "platform": "prolific", "pay": 3, "minutes": 10}
CHECK = {"text": "To show that you read this, select 2.", "attention": 2}
SCREENING = {
    "name": "you",
    "after": "consent",
    "questions": [
        {"text": "Age?", "name": "age", "min": 0, "max": 120, "eligible_min": 18},
        {"text": "Why?", "name": "why"},
    ],
}
ROWS = [
    ["Item", "Statement", "Factor", "Reverse-coded"],
    [1, "It is passé, and slow.", "Speed", "x"],
    [2, "It is quick.", "Speed", ""],
]


def fill(page, *answers):
    return submit(page, "questionnaire", **{f"question-{n}": a for n, a in enumerate(answers, 1)})


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["Our questionnaire"], [], *ROWS]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def table(separator, encoding):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(ROWS)
    return file.getvalue().encode(encoding)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.xlsx", workbook()),
        ("q.csv", table(",", "utf-8-sig")),
        ("q.csv", b"sep=;\r\n" + table(";", "cp1252")),
        ("q.txt", table("\t", "utf-16")),
        ("q.txt", "Speed:\r1. It is passé, and slow. (R)\r\r2) It is quick.".encode()),
        ("q.csv", 'Speed:,\n"It is passé, and slow. (R)",\nIt is quick.,\n'.encode()),
        ("q.txt", b"```csv\n" + table(",", "utf-8") + b"```\n"),
    ],
    ids=range(7),
)
def test_a_file_is_read_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    study = f'name = "x"\ncontact = "me"\n[[questionnaires]]\nfile = "{name}"\nscale = 7'
    (found,) = read_plan(study.encode(), files_in(tmp_path)).questionnaires
    assert [(i.name, i.text, i.reversed, i.subscale, i.scale) for i in found.items] == [
        ("q1", "It is passé, and slow.", True, "Speed", (1, 7)),
        ("q2", "It is quick.", False, "Speed", (1, 7)),
    ]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"file": "/etc/hostname"}, "Send /etc/hostname together"),
        ({"use": "sassi"}, "Only sus is shipped"),
        ({"use": "sus", "after": "block"}, "There are no blocks"),
        ({"name": "q", "questions": [{"text": "A", "reversed": True}]}, "Give it a scale"),
        (
            {"name": "q", "score": "sum", "questions": [{"text": "A", "scale": n} for n in (5, 7)]},
            "mixes scales",
        ),
        ({"use": "sus", "questions": [{"text": "B", "scal": 7}]}, "questions.11.scal: There is no"),
        ({"use": "sus", "questions": [CHECK | {"attention": 9}]}, "'9' is not one of its"),
        ({"use": "sus", "questions": [CHECK | {"attention": 3}]}, "say what to pick"),
        ({"use": "sus", "questions": [{"text": "I fly.", "attention": [1, 2]}]}, "no middle"),
        (SCREENING | {"after": "study"}, "Screening comes first"),
        (SCREENING, "screening_pay: Say what a worker gets"),
    ],
)
def test_a_mistake_or_a_breach_of_prolifics_rules_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        parse_plan(TERMS | {"questionnaires": [given]})


def test_a_worker_answers_each_once_and_the_answers_reach_review_and_export(
    paid_study, admin_client, tmp_path
):
    fun = {"name": "fun", "after": "call", "scale": 5, "questions": ["Fun?", CHECK]}
    end = {"name": "end", "questions": [{"text": "Again?", "choices": ["=Yes", "No"]}]}
    study = paid_study(
        arms=[{"name": name, "policy": "hand_written"} for name in "ab"],
        calls_per_worker=4,
        block_calls=2,
        questionnaires=[
            end,
            {"use": "sus", "after": "block", "questions": ["Ours."]},
            fun,
            SCREENING,
        ],
        screening_pay="0.15",
        screening_places=9,
    )
    browser, consent = arrive()
    assert "you get £0.15" in consent.text
    wrong = fill(agree(browser), "200", "zebediah")
    assert wrong.status_code == 400 and "from 0 to 120" in wrong.text and "zebediah" in wrong.text
    assert step(fill(wrong, "30,5", "zebediah")) == "call"
    ann, pages = Participant.objects.get(), []
    for number in range(4):
        process(typed_call(ann))
        assert admit(ann, typed=True) is None
        pages.append(browser.get(PAGE, follow=True))
        # An old tab cannot answer about a later call, and a second click is no error.
        assert not number or step(fill(pages[0], 1, 1)) == "stale"
        page = [fill(pages[-1], 4, 5) for _ in range(2)][1]
        if number % 2:
            assert "your last 2 calls" in page.text and "Digital Equipment" in page.text
            page = fill(page, *([4, 2, 5, 1, 4, 2, 5, 2, 3, 1] if number == 1 else [5] * 10), 5)
    assert "DONE42" not in page.text and "DONE42" in fill(page, "=Yes").text

    ann.refresh_from_db()
    (sus,) = (each for each in scores_of(study) if each.questionnaire.name == "sus")
    expected = dict(zip(ann.arm_order, (82.5, 50), strict=True))
    assert {arm.arm: arm.mean for arm in sus.arms} == pytest.approx(expected)
    assert "82.50" in admin_client.get(f"{STUDY}questionnaires/?of=sus").text
    assert "2 of 2 failed" in admin_client.get(f"{STUDY}figures/answers-fun.csv").text
    for_pay, for_exclusion = (
        admin_client.get(f"{STUDY}review/{purpose}/").text for purpose in ("pay", "exclusion")
    )
    assert "Failed 1 attention check: too few" in for_pay and "One point" not in for_pay
    assert "One point throughout 1 questionnaire" in for_exclusion

    def exported(name, **choices):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        export(study, Selection(**{"format": "csv"} | choices), out, lambda share: None)
        text = (out / f"questionnaires/{name}.csv").read_text(encoding="utf-8-sig")
        assert study.plan.screened_out_code not in (out / "README.md").read_text()
        return list(csv.DictReader(io.StringIO(text)))

    assert {r["arm"]: float(r["score_total"]) for r in exported("sus", format="dstc2")} == expected
    assert [row["checks_failed"] for row in exported("fun", arms=["a"])] == ["1", "1"]
    assert exported("you", format="convlab")[0]["why"] == "zebediah"
    (public,) = exported("you", format="jsonl", for_publication=True)
    assert public["age"] == "30.5" and "why" not in public


def test_alpha_and_a_score_with_gaps_follow_the_textbook(paid_study):
    items = [{"text": "A"}, {"text": "B", "reversed": True}, {"text": "C"}]
    given = {"name": "q", "scale": "-3 to 3", "score": "sum", "questions": items}
    study = paid_study(arms=["objective"], questionnaires=[given])
    rows = [[1, -2, 3], [-1, 0, 0], [3, -3, 2], [-2, 3, -1], [2, -1, None], [3, None, None]]
    for row in rows:
        joined(study).answer_sets.create(questionnaire="q", answers=row)
    joined(study, excluded_for="Bot").answer_sets.create(questionnaire="q", answers=[3, 3, 3])
    (score,) = scores_of(study)
    covariance = np.cov((np.array(rows[:4]) * [1, -1, 1]).T)
    assert score.alpha == pytest.approx(3 / 2 * (1 - covariance.trace() / covariance.sum()))
    sums, (arm,) = np.array([6, -1, 8, -6, 4.5]), score.arms
    assert (arm.arm, arm.workers, arm.mean) == ("objective", 5, pytest.approx(sums.mean()))
    assert arm.half_width == pytest.approx(2.776 * sums.std(ddof=1) / 5**0.5, rel=1e-3)


@pytest.mark.parametrize("platform", ["prolific", "generic"])
def test_someone_screened_out_is_paid_once_and_cannot_answer_again(paid_study, platform):
    terms = {"screening_pay": "0.15", "screening_places": 9, "platform": platform}
    study = paid_study(questionnaires=[SCREENING], **terms)
    browser, _ = arrive()
    first = agree(browser)
    page = fill(first, "17", "")
    assert step(page) == "screened" and study.plan.screened_out_code in page.text
    assert step(fill(first, "18", "")) == "stale"
    assert step(browser.post(f"{PAGE}again/", follow=True)) == "screened"
    due = [(line.kind, str(line.amount)) for line in pay.due(study)]
    assert due == ([("bonus", "0.15")] if platform == "generic" else [])
    action = shared_settings(study)["completion_codes"][-1]["actions"][0]
    assert (action["fixed_screen_out_reward"], action["slots"]) == (15, 9)
    assert "earned so far: £0.15" in browser.get(f"{PAGE}withdraw/").text


def test_a_questionnaire_after_the_last_call_counts_as_time_worked(paid_study):
    end = {"name": "end", "questions": ["Why?"]}
    paid_study(arms=["hand_written"], calls_per_worker=1, questionnaires=[end])
    browser, _ = arrive()
    agree(browser)
    process(typed_call(Participant.objects.get()))
    page = browser.get(PAGE, follow=True)
    Participant.objects.update(active_secs=0, last_seen_at=timezone.now() - timedelta(minutes=3))
    assert step(fill(page, "Because")) == "done"
    assert Participant.objects.get().active_secs >= 180


@pytest.mark.django_db(transaction=True)
def test_a_withdrawal_before_any_call_erases_answers_from_backups_and_exports(paid_study):
    if connection.vendor != "sqlite":
        pytest.skip("A dump is deleted, not edited.")
    study = paid_study(questionnaires=[SCREENING], screening_pay="0.15", screening_places=9)
    browser, _ = arrive()
    fill(agree(browser), "30", "zebediah")
    assert "Erase my answers" in agree(browser, agree="no").text
    job = study.jobs.create(kind="export", arguments={"format": "csv"})
    run_job(job.pk)
    backup = backup_path("sqlite3")
    with closing(sqlite3.connect(backup)) as copy:
        connection.connection.backup(copy)
    assert b"zebediah" in backup.read_bytes() and any(stored_under(f"exports/{study.pk}"))
    withdraw(Participant.objects.get())
    assert b"zebediah" not in backup.read_bytes() and not any(stored_under(f"exports/{study.pk}"))
    assert not AnswerSet.objects.exists()


def test_the_form_takes_a_file_and_keeps_it_through_a_mistake_a_question_and_an_edit(admin_client):
    def upload(content):
        return {"questionnaires-0-file": SimpleUploadedFile("My SASSI.xlsx", content)}

    page = Tab(admin_client, "/staff/new-study/")
    typed = {"name": "paid", "contact": "me", "pay": "4", "questionnaires-1-use": "sus"}
    assert (
        "rename the column 'Flip'"
        in page.press("Create the", **typed, **upload(b"text,Flip\nA,1")).text
    )
    page = page.press("Create the", **typed, **upload(workbook()))
    assert "Give it a scale" in page.text
    page.press("Create the", **{"questionnaires-0-scale": "7"}).press("Confirm")
    plan = Study.objects.get().plan
    assert [(e.name, len(e.items)) for e in plan.questionnaires] == [("my-sassi", 2), ("sus", 10)]
    Tab(admin_client, f"{STUDY}edit/").press("Save", title="New")
    assert Study.objects.get().plan == plan.model_copy(update={"title": "New"})
    again = read_plan(admin_client.get(f"{STUDY}settings.toml").content)
    assert again.questionnaires == plan.questionnaires
    joined(Study.objects.get())
    edit = Tab(admin_client, f"{STUDY}edit/").press("Save", **{"questionnaires-0-scale": "5"})
    assert "A worker has agreed to this" in edit.text

    text = b'name = "two"\ncontact = "me"\n[[questionnaires]]\nfile = "in/q.xlsx"\nscale = 5'
    files = [SimpleUploadedFile("q.xlsx", workbook()), SimpleUploadedFile("study.toml", text)]
    admin_client.post("/staff/new-study/", {"file": files})
    assert Study.objects.get(slug="two").plan.questionnaires[0].items[0].reversed
