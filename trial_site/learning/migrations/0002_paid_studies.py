from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0001_initial"),
        ("studies", "0002_paid_studies"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="calls",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="update",
            name="withheld",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="verdict",
            name="reason",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddIndex(
            model_name="modelversion",
            index=models.Index(
                condition=models.Q(("file", ""), _negated=True),
                fields=["learner"],
                name="kept_versions",
            ),
        ),
    ]
