from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0006_stored_verdict")]

    operations = [
        migrations.AddField("modelversion", "mended_at", models.DateTimeField(null=True)),
    ]
