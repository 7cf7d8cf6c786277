from decimal import Decimal
from typing import Any

from django.db import migrations
from django.db.models import Min


def record_terms(apps: Any, schema_editor: Any) -> None:
    """Pay could only rise. So an approval shows the most that its worker can have agreed to."""
    database = schema_editor.connection.alias
    for study in apps.get_model("studies", "Study").objects.using(database):
        pay = Decimal(study.definition.get("pay", 0))
        workers = study.participants.exclude(accepted_at=None)
        workers.update(agreed_pay=pay, agreed_minutes=study.definition.get("minutes", 20))
        payments = apps.get_model("studies", "Payment").objects.using(database)
        payments = payments.filter(participant__study=study)
        payments.exclude(participant__outcome__in=("finished", "released")).update(for_part=True)
        approvals = payments.filter(kind="approval", amount__lt=pay)
        for approval in approvals:
            workers.filter(pk=approval.participant_id).update(agreed_pay=approval.amount)
        first = approvals.aggregate(least=Min("amount"))["least"]
        if first and study.definition.get("platform") == "prolific":
            study.definition["prolific_reward"] = f"{first:.2f}"
            study.save(update_fields=["definition"])


def keep_plain_wishes(apps: Any, schema_editor: Any) -> None:
    """A study without a reader could not understand a task that rules out or sets a bound."""
    for study in apps.get_model("studies", "Study").objects.using(schema_editor.connection.alias):
        if "reader" not in study.components:
            study.definition["varied_wishes"] = False
            study.save(update_fields=["definition"])


class Migration(migrations.Migration):
    dependencies = [("studies", "0005_agreed_terms")]

    operations = [
        migrations.RunPython(record_terms, migrations.RunPython.noop),
        migrations.RunPython(keep_plain_wishes, migrations.RunPython.noop),
    ]
