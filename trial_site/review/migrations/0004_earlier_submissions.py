from typing import Any

from django.db import migrations
from django.utils import timezone


def move_to_participants(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model(model).objects.using(schema_editor.connection.alias)

    for each in rows("review.Submission").order_by("listing__read_at"):
        rows("studies.Participant").filter(pk=each.participant_id).update(
            submission_state=each.state, return_requested=each.return_requested
        )
    # With no id, no further work of theirs could be paid.
    erased = rows("review.Expiry").filter(kept="platform_ids").values("participant")
    nameless = rows("studies.Participant").filter(pk__in=erased, platform_id="")
    at_work = nameless.filter(outcome="", withdrawn_at=None).exclude(accepted_at=None)
    at_work.update(outcome="part_paid")
    rows("review.Listing").update(due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0003_published_terms"),
        ("studies", "0014_submissions_and_former_workers"),
    ]

    operations = [migrations.RunPython(move_to_participants)]
