from django.db import migrations


class Migration(migrations.Migration):
    """Stored databases name it. Migration 0006 does its work."""

    dependencies = [("studies", "0003_behaviour_version")]
