import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Call",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("policy_version", models.PositiveIntegerField()),
                ("greeting", models.TextField()),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("open", "In progress"),
                            ("ended", "To be judged"),
                            ("judged", "To be learned"),
                            ("learned", "Learned"),
                            ("set_aside", "Set aside"),
                            ("unused", "Not counted"),
                        ],
                        db_index=True,
                        default="open",
                        max_length=20,
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("connection", models.CharField(blank=True, max_length=100)),
                ("last_seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "end_reason",
                    models.CharField(
                        choices=[
                            ("hung_up", "The caller hung up"),
                            ("goodbye", "The system said goodbye"),
                            ("turn_limit", "The call reached its limit of turns"),
                            ("page_closed", "The caller closed the page"),
                            ("caller_silent", "The caller fell silent"),
                            ("microphone", "The microphone failed"),
                            ("connection", "The connection or the server was lost"),
                            ("server_error", "The server failed"),
                        ],
                        default="connection",
                        max_length=20,
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                ("objective_success", models.BooleanField(null=True)),
                ("spot_check", models.BooleanField(default=False)),
                ("timed_out", models.BooleanField(default=False)),
                ("failures", models.PositiveSmallIntegerField(default=0)),
                ("last_error", models.TextField(blank=True)),
                (
                    "learner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="calls",
                        to="studies.learner",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="calls",
                        to="studies.participant",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="calls",
                        to="studies.task",
                    ),
                ),
            ],
            options={
                "ordering": ["-started_at"],
            },
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("success", models.BooleanField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rating",
                        to="calls.call",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("typed", models.BooleanField()),
                ("audio", models.CharField(blank=True, max_length=200)),
                ("heard", models.JSONField()),
                ("caller_acts", models.JSONField()),
                ("action", models.CharField(max_length=200)),
                ("q_mean", models.FloatField(null=True)),
                ("q_deviation", models.FloatField(null=True)),
                ("system_turn", models.JSONField()),
                ("reply", models.TextField()),
                ("speech", models.TextField()),
                ("state", models.JSONField()),
                ("policy_features", models.JSONField()),
                ("reward_features", models.JSONField()),
                ("timings", models.JSONField()),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="turns",
                        to="calls.call",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(("stage", "open")),
                fields=("participant",),
                name="one_open_call_each",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("ended_at", None), ("stage", "open")),
                    models.Q(
                        models.Q(("stage", "open"), _negated=True), ("ended_at__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="ended_calls_have_an_end",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("end_reason__in", ("microphone", "connection", "server_error")),
                    ("stage__in", ("ended", "judged", "learned", "set_aside")),
                    _negated=True,
                ),
                name="faults_never_count",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                fields=("call", "number"), name="one_turn_by_number"
            ),
        ),
    ]
