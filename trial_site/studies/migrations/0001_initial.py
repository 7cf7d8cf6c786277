import django.db.models.deletion
from django.db import migrations, models

import trial_site.studies.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True, verbose_name="name in links")),
                ("title", models.CharField(help_text="Participants see this.", max_length=100)),
                (
                    "is_open",
                    models.BooleanField(
                        default=True, help_text="Untick to admit no new calls.", verbose_name="open"
                    ),
                ),
                ("allow_typing", models.BooleanField(default=False)),
                (
                    "spot_check_rate",
                    models.FloatField(
                        default=0.0,
                        help_text="The share of calls that are rated whatever the verdict, from 0 to 1.",
                    ),
                ),
                (
                    "starting_policy",
                    models.CharField(
                        choices=[
                            ("empty", "From nothing"),
                            ("simulated", "Trained on simulated callers"),
                        ],
                        default="empty",
                        max_length=20,
                    ),
                ),
                ("domain", models.CharField(max_length=50)),
                ("recogniser", models.CharField(max_length=30)),
                (
                    "voice",
                    models.CharField(
                        blank=True, help_text="Empty for the browser's voice.", max_length=30
                    ),
                ),
                ("turn_settings", models.JSONField()),
                ("components", models.JSONField()),
                ("fingerprints", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name_plural": "studies",
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("spot_check_rate__range", (0, 1))),
                        name="spot_check_rate_is_a_share",
                        violation_error_message="The spot check rate must be between 0 and 1.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "pseudonym",
                    models.CharField(
                        default=trial_site.studies.models.new_pseudonym, max_length=20, unique=True
                    ),
                ),
                ("joined_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participants",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Arm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="arms",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("goal", models.JSONField()),
                ("steps", models.JSONField()),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="studies.participant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Learner",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "arm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="learners",
                        to="studies.arm",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("arm", "number"), name="one_learner_by_number")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="arm",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="one_arm_by_name"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                fields=("participant", "number"), name="one_task_by_number"
            ),
        ),
    ]
