"""Fill in, for calls made with 0.1.0, what is now recorded as each call starts and ends."""

from typing import Any

from django.db import migrations
from django.db.models import F


def count_earlier_calls(apps: Any, schema_editor: Any) -> None:
    def rows(app: str, model: str) -> Any:
        return apps.get_model(app, model).objects.using(schema_editor.connection.alias)

    for learner in rows("studies", "Learner").all():
        learned = 0
        for update in (
            rows("learning", "Update").filter(version__learner=learner).order_by("version__number")
        ):
            learned += update.reward is not None
            rows("learning", "ModelVersion").filter(pk=update.version_id).update(calls=learned)
    for call in rows("calls", "Call").select_related("participant").order_by("started_at"):
        call.policy_calls = call.learner.versions.get(number=call.policy_version).calls
        turns = list(call.turns.all())
        if call.stage != "open":
            call.turn_count, call.credited = len(turns), call.stage != "unused"
            lines = (
                f"{turn.heard[0]['text'] if turn.heard else ''}\n{turn.reply}" for turn in turns
            )
            rows("calls", "Transcript").create(call=call, text="\n".join(lines).casefold())
        call.save()
        participant = rows("studies", "Participant").filter(pk=call.participant_id)
        participant.update(credited_calls=F("credited_calls") + int(call.credited))
        unlocked = rows("studies", "Study").filter(pk=call.participant.study_id, locked_at=None)
        unlocked.update(locked_at=call.started_at)


class Migration(migrations.Migration):
    dependencies = [("calls", "0002_paid_studies"), ("learning", "0002_paid_studies")]

    operations = [migrations.RunPython(count_earlier_calls)]
