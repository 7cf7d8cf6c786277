import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0001_initial"),
        ("studies", "0002_paid_studies"),
    ]

    operations = [
        migrations.CreateModel(
            name="Transcript",
            fields=[
                (
                    "call",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="transcript",
                        serialize=False,
                        to="calls.call",
                    ),
                ),
                ("text", models.TextField()),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="call",
            name="faults_never_count",
        ),
        migrations.AddField(
            model_name="call",
            name="credited",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="call",
            name="evaluation",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="call",
            name="load",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="call",
            name="policy_calls",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="call",
            name="turn_count",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="rating",
            name="answers",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="rating",
            name="quality",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="turn",
            name="corrected_acts",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="turn",
            name="redacted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="turn",
            name="transcription",
            field=models.TextField(null=True),
        ),
        migrations.AlterField(
            model_name="call",
            name="stage",
            field=models.CharField(
                choices=[
                    ("open", "In progress"),
                    ("ended", "To be judged"),
                    ("judged", "To be learned"),
                    ("learned", "Learned"),
                    ("set_aside", "Set aside"),
                    ("evaluated", "Judged, for evaluation only"),
                    ("unused", "Not counted"),
                ],
                db_index=True,
                default="open",
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                fields=["learner", "evaluation", "stage"], name="calls_call_learner_bd9d60_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                condition=models.Q(("transcription__isnull", False)),
                fields=["call"],
                name="corrected",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("end_reason__in", ("microphone", "connection", "server_error")),
                    ("stage__in", ("ended", "judged", "learned", "set_aside", "evaluated")),
                    _negated=True,
                ),
                name="faults_never_count",
            ),
        ),
    ]
