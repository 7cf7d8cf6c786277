"""The main result on the dashboard, and the report whose script recomputes it."""

import io
import json
import re
import subprocess
import sys
from itertools import cycle
from zipfile import ZipFile

from dialogue.errors import PartFailure
from tests.trial_site.calling import joined, process, typed_call
from tests.trial_site.test_questionnaires import CHECK, SCREENING
from trial_site.calls.ending import fail_call
from trial_site.calls.models import AnswerSet
from trial_site.exports.selection import Selection
from trial_site.exports.writing import export
from trial_site.participants.leaving import leave
from trial_site.privacy.held_exports import delete_exports
from trial_site.privacy.withdrawal import withdraw
from trial_site.report import bundle
from trial_site.report.figures import Report
from trial_site.studies.models import Outcome, Participant

STUDY = "/staff/studies/paid/"


def test_the_report_leads_with_the_main_result_and_its_script_recomputes_it(
    paid_study, admin_client, tmp_path
):
    arms = [{"name": "-a", "policy": "hand_written"}, {"name": "b", "method": "objective"}]
    design = {"arms": arms, "learners": 2, "quota": 3, "assignment": "between"}
    study = paid_study(
        **design, spot_check_rate=1, questionnaires=[{"use": "sus"}], hypothesis="<b>Yes</b>"
    )
    ratings = cycle([True, False, True, True, False])

    def work(breaks=False):
        worker = joined(study, platform_id=f"secret{Participant.objects.count()}")
        process(typed_call(worker, "thai"), next(ratings))
        last = typed_call(worker, "thai", end=None if breaks else "hung_up")
        fail_call(last.pk, PartFailure("It broke.")) if breaks else process(last, next(ratings))
        answers = [1 + worker.pk * n % 5 for n in range(9)] + [None if breaks else 2]
        AnswerSet.objects.create(participant=worker, questionnaire="sus", answers=answers)
        return worker

    excluded, gone, _ = work(), work(), work(breaks=True)
    Participant.objects.filter(pk=excluded.pk).update(excluded_for="Silent")
    withdraw(gone)
    for _ in range(4):
        work()
    page = admin_client.get(STUDY).text
    assert "still lacks 2 calls" in page and "Not established yet" in page
    assert ",rated," not in admin_client.get(f"{STUDY}figures/differences.csv").text
    work()
    assert ",rated," in admin_client.get(f"{STUDY}figures/differences.csv").text

    archive = ZipFile(io.BytesIO(bundle.bundle(study)[0]))
    everything = "".join(archive.read(name).decode() for name in archive.namelist())
    assert not any(each in everything for each in ("secret", "thai", gone.pseudonym))
    archive.extractall(tmp_path)
    folder = tmp_path / "paid-report"
    html, report = (
        (folder / "report.html").read_text(),
        json.loads((folder / "figures.json").read_text()),
    )
    assert html.index("Difference from -a") < html.index("Exploratory") and "<b>" not in html
    assert report["is_final"] and [row["calls"] for row in report["figures"]["main"]] == [6, 6]
    flow = {row.pop("Workers who"): list(row.values()) for row in report["figures"]["workers"]}
    assert (flow["Entered"], flow["Have calls that count"]) == ([8, 4, 4], [6, 3, 3])
    assert (flow["Withdrew"][0], flow["Were excluded"][0]) == (1, 1)
    assert report["figures"]["questionnaires"][0]["alpha_over_all_arms"] is not None

    def recompute(*source):
        script = [sys.executable, "-E", folder / "recompute.py", *source]
        return subprocess.run(script, capture_output=True, text=True, cwd=tmp_path)

    export(study, Selection(format="csv", include_uncounted=True), tmp_path / "all", print)
    for run in (recompute(), recompute("all")):
        assert run.returncode == 0 and "values agree" in run.stdout, run.stdout + run.stderr
    calls = folder / "calls.csv"
    calls.write_bytes(calls.read_bytes().replace(b"arm_failure", b"hung_up"))
    assert "main, row" in next(line for line in recompute().stdout.splitlines() if "DIFF" in line)


def test_an_erasure_elsewhere_leaves_a_report_whole(paid_study, monkeypatch):
    study, real = paid_study(), bundle.call_rows
    monkeypatch.setattr(
        bundle, "call_rows", lambda each, *rest: delete_exports(each) or real(each, *rest)
    )
    assert "paid-report/report.html" in ZipFile(io.BytesIO(bundle.bundle(study)[0])).namelist()


def test_the_report_tells_of_screening_checks_and_consent_that_was_taken_back(paid_study):
    questionnaires = [SCREENING, {"use": "sus", "questions": [CHECK]}]
    study = paid_study(questionnaires=questionnaires, screening_pay="0.15", screening_places=9)
    worker = joined(study)
    worker.answer_sets.create(questionnaire="you", answers=[30, None])
    typed_call(worker, "thai")
    for each in (worker, study.participants.create()):
        leave(each, Outcome.DECLINED)
    report = Report(study)
    assert sorted(row[1] for row in report.workers) == ["declined", "left"]
    assert "screened by their answers to “Age?”" in report.methods[0]
    assert "(11 questions, including 1 attention check)" in report.methods[0]


def test_the_methods_do_not_say_that_a_policy_with_a_prior_starts_from_nothing(paid_study):
    policies = {"a": "shared_gp", "b": {"name": "shared_gp", "prior": False}, "c": "gp_sarsa"}
    arms = [{"name": n, "policy": each, "method": "objective"} for n, each in policies.items()]
    words = Report(paid_study(arms=arms, starting_policy="empty")).methods[0]
    starts = re.findall(r"starting from ([^.]+)", words)
    assert starts == ["a prior fitted to simulated calls", "nothing", "nothing"]
