"""The report as one zip file, from one state of the database."""

import inspect
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from dialogue.errors import InputError
from trial_site.analysis import corrected, counting, intervals, reliability, results
from trial_site.design.preregistration import preregistration_of
from trial_site.exports.folder import Folder
from trial_site.exports.labels import write_labels
from trial_site.exports.preferences import write_preferences
from trial_site.exports.questionnaires import write_questionnaires
from trial_site.exports.selection import Selection
from trial_site.listening import rates
from trial_site.preferences import choices, ranking
from trial_site.privacy.held_exports import erasures
from trial_site.report import recompute
from trial_site.report.figures import Report
from trial_site.report.records import CALL_COLUMNS, Worker, call_rows
from trial_site.store.database import snapshot
from trial_site.store.spreadsheets import row_writer
from trial_site.store.unfinished import unfinished_folder
from trial_site.studies import measure
from trial_site.studies.models import Study

Progress = Callable[[float], object]
_TRIES = 3
_ANALYSIS = (corrected, counting, intervals, measure, reliability, results, choices, ranking, rates)


def bundle(study: Study, progress: Progress = bool) -> tuple[bytes, dict[str, Any]]:
    """With what its `figures.json` holds. It is written again if anyone withdraws meanwhile."""
    for _ in range(_TRIES):
        before = erasures(study)
        written = _zipped(study, progress)
        if erasures(study) == before:
            return written
    raise InputError("Data was erased each time that the report was being written. Try again.")


def _zipped(study: Study, progress: Progress) -> tuple[bytes, dict[str, Any]]:
    # Not among the exports' scratch folders, which an erasure in any study empties.
    with unfinished_folder(settings.CALLROOM_HOME) as root:
        folder = Folder(root / "report")
        with snapshot():
            figures = _write(Report(Study.objects.get(pk=study.pk)), folder, progress)
        with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for path in sorted(filter(Path.is_file, folder.root.rglob("*"))):
                archive.write(path, f"{study.slug}-report/{path.relative_to(folder.root)}")
    return content.getvalue(), figures


def _scripts() -> Iterator[tuple[str, str]]:
    """Each imports the others from beside itself."""
    for module in (recompute, *_ANALYSIS):
        path = Path(inspect.getfile(module))
        source = path.read_text(encoding="utf-8")
        yield path.name, re.sub(r"(?m)^from trial_site\.\w+\.", "from ", source)


def _write(report: Report, folder: Folder, progress: Progress) -> dict[str, Any]:
    progress(0.05)
    study, figures = report.study, report.as_json()
    progress(0.4)
    stated = preregistration_of(study)
    context = {"report": report, "study": study, "preregistration": stated, "now": timezone.now()}
    texts = {
        "report.html": render_to_string("report/report.html", context),
        "tables.tex": "\n\n".join(table.latex() for table in report.tables),
        "preregistration.txt": stated,
        "figures.json": json.dumps(figures, indent=1),
        **dict(_scripts()),
    }
    for name in filter(texts.get, texts):
        folder.write(name, texts[name].encode())
    _write_csv(folder, "calls.csv", CALL_COLUMNS, call_rows(study, report.facts))
    if report.rehearsal:
        rows = call_rows(*report.rehearsal)
        _write_csv(folder, f"{recompute.REHEARSAL}/calls.csv", CALL_COLUMNS, rows)
    workers = ((*row, json.dumps(arms)) for *row, arms in report.workers)
    _write_csv(folder, "workers.csv", Worker._fields, workers)
    progress(0.6)
    own = Selection(format="csv", for_publication=True, include_bots=study.is_rehearsal)
    write_questionnaires(folder, study, own)
    write_preferences(folder, study, own, words=False)
    write_labels(folder, study, own)
    progress(0.8)
    return figures


def _write_csv(
    folder: Folder, name: str, columns: Iterable[str], rows: Iterable[Iterable[object]]
) -> None:
    with folder.text(name) as file:
        write = row_writer(file)
        write(columns)
        for row in rows:
            write(row)
