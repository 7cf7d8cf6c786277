import secrets
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


def write_plans(apps: Any, schema_editor: Any) -> None:
    """A study from 0.1.0 stays open-ended and unpaid, and all its staff still see it."""
    database = schema_editor.connection.alias
    users = apps.get_model(settings.AUTH_USER_MODEL).objects.using(database)
    apps.get_model("studies", "Arm").objects.using(database).update(method=models.F("name"))
    participants = apps.get_model("studies", "Participant").objects.using(database)
    participants.update(accepted_at=models.F("joined_at"), last_seen_at=models.F("joined_at"))
    for study in apps.get_model("studies", "Study").objects.using(database):
        arms = list(study.arms.all())
        kept = (
            "title",
            "domain",
            "recogniser",
            "starting_policy",
            "allow_typing",
            "spot_check_rate",
        )
        codes = ("completion_code", "no_consent_code", "unusable_device_code")
        study.definition = {
            "name": study.slug,
            **{name: getattr(study, name) for name in kept},
            **{name: secrets.token_hex(4).upper() for name in codes},
            "arms": [{"method": arm.name} for arm in arms],
            "learners": arms[0].learners.count(),
            "quota": 0,
            "calls_per_worker": 0,
            "microphone_check": False,
            "consent": "",
        }
        study.state = "open" if study.is_open else "paused"
        study.save()
        study.researchers.set(users.filter(is_staff=True))


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Payment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("approval", "Approval"), ("bonus", "Bonus")], max_length=10
                    ),
                ),
                ("amount", models.DecimalField(decimal_places=2, max_digits=8)),
                ("marked_by", models.CharField(max_length=150)),
                ("marked_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="ProblemReport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("read", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AlterModelOptions(
            name="arm",
            options={"ordering": ["pk"]},
        ),
        migrations.AlterModelOptions(
            name="learner",
            options={"ordering": ["pk"]},
        ),
        migrations.RemoveConstraint(
            model_name="study",
            name="spot_check_rate_is_a_share",
        ),
        migrations.AddField(
            model_name="arm",
            name="components",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="arm",
            name="method",
            field=models.CharField(default="", max_length=40),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="arm",
            name="quota",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="learner",
            name="rebuilds_done",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="learner",
            name="rebuilds_wanted",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="learner",
            name="rebuilt_as",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="participant",
            name="accepted_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="participant",
            name="active_secs",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="participant",
            name="answers",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="participant",
            name="checked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="participant",
            name="consent_text",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="participant",
            name="credited_calls",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="participant",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="participant",
            name="excluded_for",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="participant",
            name="is_bot",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="participant",
            name="last_seen_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="participant",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("finished", "Finished"),
                    ("released", "Let go early, on full pay"),
                    ("part_paid", "Paid for part"),
                    ("declined", "Did not consent"),
                    ("no_device", "Unusable device"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="pay_refused_for",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="participant",
            name="platform_id",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="participant",
            name="submission_id",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="participant",
            name="voice_may_be_published",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="participant",
            name="waited_secs",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="participant",
            name="waiting_since",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="participant",
            name="waits_for_capacity",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="participant",
            name="withdrawn_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="study",
            name="definition",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="study",
            name="erasures",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="study",
            name="evaluating",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="locked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="study",
            name="original",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="rehearsal",
                to="studies.study",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="researchers",
            field=models.ManyToManyField(related_name="studies", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="study",
            name="state",
            field=models.CharField(
                choices=[
                    ("draft", "Draft"),
                    ("open", "Open"),
                    ("paused", "Paused"),
                    ("closed", "Closed"),
                ],
                default="draft",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="participant",
            name="joined_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AlterField(
            model_name="study",
            name="created_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AlterField(
            model_name="study",
            name="slug",
            field=models.SlugField(max_length=70, unique=True, verbose_name="name in links"),
        ),
        migrations.AlterField(
            model_name="study",
            name="title",
            field=models.CharField(max_length=100),
        ),
        migrations.AlterField(
            model_name="task",
            name="goal",
            field=models.JSONField(null=True),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("platform_id", ""), _negated=True),
                fields=("study", "platform_id"),
                name="one_participant_by_platform_id",
            ),
        ),
        migrations.AddField(
            model_name="payment",
            name="participant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="payments",
                to="studies.participant",
            ),
        ),
        migrations.AddField(
            model_name="problemreport",
            name="participant",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="reports",
                to="studies.participant",
            ),
        ),
        migrations.AddField(
            model_name="problemreport",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="reports",
                to="studies.study",
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "approval")),
                fields=("participant",),
                name="approved_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="payments_are_positive"
            ),
        ),
        migrations.RunPython(write_plans),
        migrations.RemoveField(
            model_name="study",
            name="allow_typing",
        ),
        migrations.RemoveField(
            model_name="study",
            name="is_open",
        ),
        migrations.RemoveField(
            model_name="study",
            name="spot_check_rate",
        ),
        migrations.RemoveField(
            model_name="study",
            name="starting_policy",
        ),
    ]
