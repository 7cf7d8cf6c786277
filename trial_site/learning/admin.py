from django.contrib import admin

from trial_site.learning.models import ModelVersion, Update, Verdict
from trial_site.record_admin import RecordAdmin


@admin.register(Verdict)
class VerdictAdmin(RecordAdmin):
    list_display = ["call", "success", "probability", "asked", "judged_by_version"]
    list_filter = ["asked", "success"]


admin.site.register([ModelVersion, Update], RecordAdmin)
