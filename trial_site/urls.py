from django.contrib import admin
from django.urls import path

from trial_site.calls import views as calls
from trial_site.dashboard import sign_in
from trial_site.dashboard import views as dashboard
from trial_site.studies import views as studies

admin.site.site_header = admin.site.site_title = "Callroom"
admin.site.site_url = "/staff/calls/"

urlpatterns = [
    path("", studies.home, name="home"),
    path("s/<slug:slug>/", calls.call_page, name="study"),
    path("s/<slug:slug>/calls/", calls.start, name="start-call"),
    path("calls/<uuid:call_id>/", calls.result, name="call-result"),
    path("calls/<uuid:call_id>/hang-up/", calls.hang_up, name="hang-up"),
    path("calls/<uuid:call_id>/no-microphone/", calls.no_microphone, name="no-microphone"),
    path("calls/<uuid:call_id>/rating/", calls.rate, name="rate-call"),
    path("staff/sign-in/<int:user_id>/<str:token>/", sign_in.by_link, name="sign-in"),
    path("staff/calls/", dashboard.call_list, name="staff-calls"),
    path("staff/calls/<uuid:call_id>/", dashboard.call_detail, name="staff-call"),
    path("staff/turns/<int:turn_id>/audio.wav", dashboard.turn_audio, name="turn-audio"),
    path("admin/", admin.site.urls),
]
