import csv
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from trial_site.lab.reproduce.statistics import auc, interval_by_caller, moving_average


def test_a_quick_report_stands_alone_and_resumes(tmp_path):
    def reproduce():
        command = [sys.executable, "manage.py", "reproduce", "su2018", "--quick", "--out", tmp_path]
        settings = {"DJANGO_SETTINGS_MODULE": "trial_site.settings", "CALLROOM_CORPORA": ""}
        subprocess.run(command, env=os.environ | settings, check=True)
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.json")}

    first = reproduce()
    table = (tmp_path / "arms.csv").read_text(encoding="utf-8-sig")
    assert len({row["arm"] for row in csv.DictReader(table.splitlines())}) == 8
    page = (tmp_path / "report.html").read_text()
    markup = re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)
    assert "published (real)" in markup and not re.search(r"src=|<link|https?://", markup)

    lost = min(first, key=lambda path: path.stat().st_size)
    lost.unlink()
    second = reproduce()
    assert {path for path in first if first[path] != second[path]} == {lost}
    assert (tmp_path / "arms.csv").read_text(encoding="utf-8-sig") == table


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
