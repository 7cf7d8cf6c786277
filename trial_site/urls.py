from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path

from trial_site.dashboard import call_views
from trial_site.dashboard import views as dashboard
from trial_site.dashboard.metrics import metrics
from trial_site.dashboard.questionnaires import questionnaires
from trial_site.design import plan_views
from trial_site.design import views as design
from trial_site.domains import upload_views
from trial_site.domains import views as domains
from trial_site.exports import views as exports
from trial_site.listening.staff_views import listeners_page
from trial_site.operations import health
from trial_site.preferences import views as preferences
from trial_site.privacy import views as privacy
from trial_site.prolific.views import prolific_page
from trial_site.report import views as report
from trial_site.review import payment_views
from trial_site.review import views as review
from trial_site.web import sign_in

admin.site.site_header = admin.site.site_title = "Callroom"
admin.site.site_url = "/staff/"

_for_a_study = [
    path("", dashboard.dashboard, name="dashboard"),
    path("figures/<str:key>.<slug:kind>", dashboard.download, name="figure"),
    path("questionnaires/", questionnaires, name="questionnaires"),
    path("listeners/", listeners_page, name="listeners"),
    path("settings/", design.overview, name="study-settings"),
    path("settings.toml", design.plan_file, name="study-file"),
    path("preregistration.txt", design.preregistration, name="preregistration"),
    path("report/", report.report, name="paper-report"),
    path("report/<int:job_id>.zip", report.report_file, name="paper-report-file"),
    path("edit/", plan_views.edit, name="edit-study"),
    path("use-design/", plan_views.use_design, name="use-design"),
    path("act/", design.act, name="study-action"),
    path("preview/", design.preview, name="preview"),
    path("review/<slug:purpose>/", review.review, name="review"),
    path("review/<slug:purpose>/<slug:pseudonym>/", review.participant_page, name="participant"),
    path("erase/<slug:pseudonym>/", review.erase, name="erase"),
    path("payments/", payment_views.payments, name="payments"),
    path("prolific/", prolific_page, name="prolific"),
    path("reports/", review.reports, name="reports"),
    path("exports/", exports.exports, name="exports"),
    path("exports/<int:job_id>/", exports.export_file, name="export-file"),
]
_for_staff: list[URLPattern | URLResolver] = [
    path("", design.study_list, name="staff"),
    path("sign-in/<int:user_id>/<str:token>/", sign_in.by_link, name="sign-in"),
    path("new-study/", plan_views.new_study, name="new-study"),
    path("studies/<slug:slug>/", include(_for_a_study)),
    path("calls/", call_views.call_list, name="staff-calls"),
    path("calls/<uuid:call_id>/", call_views.call_detail, name="staff-call"),
    path("calls/<uuid:call_id>/audio.wav", call_views.call_audio, name="call-audio"),
    path("turns/<int:turn_id>/audio.wav", call_views.turn_audio, name="turn-audio"),
    path("turns/<int:turn_id>/correction/", call_views.correct, name="correct-turn"),
    path("turns/<int:turn_id>/redaction/", privacy.redact, name="redact-turn"),
    path("domains/", upload_views.domain_list, name="domains"),
    path("domains/<slug:name>/chat/", domains.chat, name="domain-chat"),
    path("domains/<slug:name>/change/", domains.change, name="change-domain"),
    path("uploads/<int:job_id>/", upload_views.choose_columns, name="domain-columns"),
]
urlpatterns = [
    path("", include("trial_site.participants.urls")),
    path("s/<slug:slug>/preference/", preferences.choose, name="preference"),
    path("listening/", include("trial_site.listening.urls")),
    path("staff/", include(_for_staff)),
    path("healthz", health.alive, name="alive"),
    path("readyz", health.ready, name="ready"),
    path("metrics", metrics, name="metrics"),
    path("admin/", admin.site.urls),
]
