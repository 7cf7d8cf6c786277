from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("review", "0004_earlier_submissions")]

    operations = [migrations.DeleteModel(name="Submission")]
