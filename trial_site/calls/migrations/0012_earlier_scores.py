"""Name what scored each stored call, and give studies with an agent the scorer that they go on with."""

from itertools import islice
from typing import Any

from django.db import migrations
from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce


def name_the_scorers(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    calls, score = (
        apps.get_model("calls", "Call").objects.using(alias),
        apps.get_model("calls", "Score"),
    )
    for study in apps.get_model("studies", "Study").objects.using(alias):
        has_agent = any(arm.get("agent") for arm in study.definition.get("arms", ()))
        takes_notes = has_agent and study.definition.get("tasks", True)
        study.definition = {"scorer": "note" if takes_notes else "acts"} | study.definition
        study.save(using=alias, update_fields=["definition"])

        scorer = "text" if has_agent else "acts"
        scored = calls.filter(participant__study=study, objective_success__isnull=False)
        scored.update(scorer=f"{scorer}/1")
        rows = iter(list(scored.order_by().values_list("pk", "objective_success")))
        while batch := list(islice(rows, 2000)):
            score.objects.using(alias).bulk_create(
                score(call_id=pk, scorer=scorer, version=1, success=success)
                for pk, success in batch
            )
    typed = apps.get_model("calls", "Turn").objects.filter(call=OuterRef("pk"), typed=True)
    counted = typed.order_by().values("call").annotate(turns=Count("*")).values("turns")
    calls.filter(ended_at__isnull=False).update(typed_turns=Coalesce(Subquery(counted), 0))


class Migration(migrations.Migration):
    dependencies = [("calls", "0011_notes_and_scores"), ("studies", "0013_screened_out")]

    operations = [migrations.RunPython(name_the_scorers)]
