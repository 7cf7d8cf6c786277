"""A call's note beside the row that it names."""

from dialogue.acts import NAME
from trial_site.calls.models import Call
from trial_site.calls.notes import note_fields
from trial_site.calls.scoring import finding_on, goal_of
from trial_site.studies.pinned import Pinned

_FITTING_SHOWN = 5


def note_beside_row(call: Call) -> dict[str, object] | None:
    """None unless the call is scored by its note."""
    study = call.participant.study
    finding = finding_on(call, study) if call.scorer.startswith("note/") else None
    if not (finding and (goal := goal_of(call))):
        return None
    domain, fields = Pinned(study).domain(), note_fields(study, call.task, call)
    row = {} if finding.row is None else domain.entities[finding.row]
    right = finding.right | {NAME: finding.fits_task}
    fitting = sorted(domain.entities[each][NAME] for each in domain.matching(goal.constraints))
    return {
        "lines": [(e.label, e.text, row.get(e.key), right[e.key]) for e in fields],
        "is_blank": not any(each.text.strip() for each in fields),
        "names_a_row": bool(row),
        "fits_task": finding.fits_task,
        "fitting": fitting[:_FITTING_SHOWN],
        "more": len(fitting[_FITTING_SHOWN:]),
    }
