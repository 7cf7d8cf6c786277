from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0002_periods"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="listing",
            name="differences",
        ),
        migrations.AddField(
            model_name="listing",
            name="awaiting_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="listing",
            name="currency",
            field=models.CharField(blank=True, max_length=10),
        ),
        migrations.AddField(
            model_name="listing",
            name="median_secs",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="listing",
            name="needed_places",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="listing",
            name="paused_by_site",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="listing",
            name="states",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="listing",
            name="terms",
            field=models.JSONField(default=dict),
        ),
    ]
