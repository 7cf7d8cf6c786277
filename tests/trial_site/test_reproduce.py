import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from callroom import learner
from callroom.lab.reproduce.jobs import SOURCES, digest_of
from callroom.lab.reproduce.statistics import auc, interval_by_caller, locked_in, moving_average


def reproduce(paper, folder):
    command = [sys.executable, "manage.py", "reproduce", paper, "--quick", "--out", folder]
    settings = {"DJANGO_SETTINGS_MODULE": "trial_site.settings", "CALLROOM_CORPORA": ""}
    subprocess.run(command, env=os.environ | settings, check=True)
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.json")}


def test_a_domain_is_never_in_the_pool_that_it_is_left_out_of(tmp_path):
    reproduce("vandyke2015", tmp_path)
    rows = list(csv.DictReader((tmp_path / "left_out.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 8 and not any(row["domain"] in row["trained on"] for row in rows)
    assert {row["majority class"] for row in rows if row["test"] == "A"} == {"50.0"}
    assert "invented tables" in (tmp_path / "report.html").read_text()


def test_a_quick_report_stands_alone_and_resumes(tmp_path):
    first = reproduce("su2018", tmp_path)
    table = (tmp_path / "arms.csv").read_text(encoding="utf-8-sig")
    assert len({row["arm"] for row in csv.DictReader(table.splitlines())}) == 8
    page = (tmp_path / "report.html").read_text()
    markup = re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)
    assert "published (real)" in markup and not re.search(r"src=|<link|https?://", markup)

    lost = min(first, key=lambda path: path.stat().st_size)
    lost.unlink()
    second = reproduce("su2018", tmp_path)
    assert {path for path in first if first[path] != second[path]} == {lost}
    assert (tmp_path / "arms.csv").read_text(encoding="utf-8-sig") == table


def test_results_of_other_code_are_not_resumed(tmp_path):
    assert any(Path(learner.__file__).is_relative_to(folder) for folder in SOURCES)
    (tmp_path / "learner.py").write_text("old")
    before = digest_of([tmp_path])
    (tmp_path / "learner.py").write_text("new")
    assert digest_of([tmp_path]) != before


def test_a_model_that_always_says_yes_is_locked_in():
    truth = np.tile(np.arange(100) >= 6, (3, 1))
    says_no, says_yes = locked_in(truth, np.array([[True] * 100, [False] * 100, truth[0]]))
    assert (says_no.tolist(), says_yes.tolist()) == ([False, True, False], [True, False, False])


def test_auc_equals_scikit_learns_even_with_ties():
    rng = np.random.default_rng(0)
    truth, scores = rng.random(200) < 0.8, rng.integers(5, size=200)
    assert auc(truth, scores + truth) == pytest.approx(roc_auc_score(truth, scores + truth))


def test_a_moving_average_by_hand():
    assert moving_average(np.array([[1, 0, 0, 1, 1]]), 2).tolist() == [[1, 0.5, 0, 0.5, 1]]


def test_an_interval_by_caller_is_wide_when_callers_repeat_themselves():
    values = np.repeat([0.0, 1.0] * 5, 50)

    def width(callers):
        return np.ptp(interval_by_caller(lambda calls: [values[calls].mean()], callers, seed=0))

    assert width(np.arange(500) // 50) > 5 * width(np.arange(500))
