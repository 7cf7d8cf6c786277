"""An agent's turns lose the action and the policy's features that were made up for them."""

from typing import Any

from django.db import migrations


def clear_made_up_actions(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    arms = apps.get_model("studies", "StudyArm").objects.using(alias)
    agents = [arm.pk for arm in arms if "agent" in arm.parts]
    turns = apps.get_model("calls", "Turn").objects.using(alias)
    turns.filter(call__learner__arm__in=agents).update(action="", policy_features=[])


class Migration(migrations.Migration):
    dependencies = [("calls", "0013_optional_trace")]

    operations = [migrations.RunPython(clear_made_up_actions)]
