from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from trial_site.record_admin import RecordAdmin
from trial_site.studies.forms import NewStudyForm
from trial_site.studies.models import Arm, Learner, Participant, Study, Task


@admin.register(Study)
class StudyAdmin(admin.ModelAdmin):
    list_display = ["slug", "title", "state", "domain", "recogniser", "participant_link"]

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any
    ) -> Any:
        return super().get_form(request, obj, change, **options) if obj else NewStudyForm

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        editable = ("id", "title", "is_open")
        pinned = [field.name for field in Study._meta.fields if field.name not in editable]
        return ["state", "participant_link", *pinned] if obj else []

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> Any:
        # Without Django's transaction, which would lock out live calls while a study is prepared.
        return self._changeform_view(request, object_id, form_url, extra_context)  # type: ignore[attr-defined]

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        # Imported here because every command loads this module, and most need no speech library.
        from trial_site.studies.creation import StudyPlan, create_study

        if change:
            obj.save()
        else:
            obj.pk = create_study(StudyPlan(**form.cleaned_data)).pk

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display
    def state(self, study: Study) -> str:
        from trial_site.calls.admission import obstacle

        reason = obstacle(study)
        return f"Paused. {reason}" if reason else "Open"

    @admin.display
    def participant_link(self, study: Study) -> str:
        return format_html('<a href="{0}">{0}</a>', reverse("study", args=[study.slug]))


@admin.register(Participant)
class ParticipantAdmin(RecordAdmin):
    list_display = ["pseudonym", "study", "joined_at"]
    list_filter = ["study"]
    search_fields = ["pseudonym"]


admin.site.register([Arm, Learner, Task], RecordAdmin)
