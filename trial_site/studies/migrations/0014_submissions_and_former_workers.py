from decimal import Decimal

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0013_screened_out"),
    ]

    operations = [
        migrations.AddField(
            model_name="participant",
            name="other_bonuses",
            field=models.DecimalField(decimal_places=2, default=Decimal("0"), max_digits=8),
        ),
        migrations.AddField(
            model_name="participant",
            name="return_requested",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="participant",
            name="submission_state",
            field=models.CharField(blank=True, max_length=30),
        ),
        migrations.AddField(
            model_name="participant",
            name="unexplained_bonuses",
            field=models.DecimalField(decimal_places=2, default=Decimal("0"), max_digits=8),
        ),
        migrations.AddField(
            model_name="study",
            name="paused_because",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="participant",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("finished", "Finished"),
                    ("released", "Let go early, on full pay"),
                    ("part_paid", "Stopped part-way"),
                    ("declined", "Did not consent"),
                    ("no_device", "Unusable device"),
                    ("screened", "Screened out"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="FormerWorkers",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hashes", models.JSONField(default=list)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "former workers",
            },
        ),
    ]
