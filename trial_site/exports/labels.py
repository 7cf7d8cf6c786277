"""Listeners' labels and the model's, in every format of export."""

from trial_site.calls.models import Call
from trial_site.exports.folder import Folder
from trial_site.exports.selection import Selection
from trial_site.listening.rates import Labelled
from trial_site.listening.records import labelled_in
from trial_site.store.spreadsheets import row_writer
from trial_site.studies.models import Study

CONTENTS = (
    "`labels/labels.csv` has a row for each question about each call of a round of listening, and "
    "`labels/questions.csv` has the questions. `first_label` and `second_label` are people's. "
    "`model_probability` is a language model's alone. Calls were `drawn` for people with an "
    "unequal `chance`, so the plain mean of their labels is no rate."
)


def write_labels(folder: Folder, study: Study, selection: Selection) -> None:
    """A rehearsal's rounds are its own, and go only with its own export."""
    if not (rounds := list(study.rounds.all())):
        return
    with folder.text("labels/questions.csv") as file:
        write = row_writer(file)
        write(("round", "question", "text", "phase", "model"))
        for each in rounds:
            phase, model = "evaluation" if each.evaluation else "training", each.labeller or {}
            for number, text in enumerate(each.questions, start=1):
                write((each.number, number, text, phase, model.get("model")))
    people = {each.pseudonym for each in selection.participants(study).values()}
    calls = Call.objects.filter(participant__study=study).values_list("pk", "started_at")
    on_the_days = {str(pk) for pk, at in calls if selection.takes_day(at.date())}
    with folder.text("labels/labels.csv") as file:
        write = row_writer(file)
        write(Labelled._fields)
        for row in labelled_in(study):
            is_taken = row.participant in people and row.call in on_the_days
            if is_taken and selection.takes_arm(row.arm):
                write(row)
