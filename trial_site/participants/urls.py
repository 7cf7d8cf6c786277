"""The addresses of a participant's pages."""

from django.urls import include, path

from trial_site.participants import call_views as calls
from trial_site.participants import own_data, questionnaire_views, views

_for_workers = [
    path("", views.study_page, name="study"),
    path("consent/", views.consent, name="consent"),
    path("again/", views.try_again, name="try-again"),
    path("beeps.wav", views.beeps, name="beeps"),
    path("check/", views.check, name="check"),
    path("calls/", calls.start, name="start-call"),
    path("questionnaire/", questionnaire_views.answer, name="questionnaire"),
    path("survey/", views.survey, name="survey"),
    path("problem/", views.problem, name="problem"),
    path("link/", views.private_link, name="private-link"),
    path("my-data.zip", own_data.download, name="own-data"),
    path("withdraw/", views.withdrawal, name="withdraw"),
    path("return/<str:token>/", views.come_back, name="return"),
]
_for_a_call = [
    path("", calls.result, name="call-result"),
    path("hang-up/", calls.hang_up, name="hang-up"),
    path("no-microphone/", calls.no_microphone, name="no-microphone"),
    path("note/", calls.note, name="note"),
    path("rating/", calls.rate, name="rate-call"),
]
urlpatterns = [
    path("", views.home, name="home"),
    path("problem/", views.latest_problem, name="latest-problem"),
    path("s/<slug:slug>/", include(_for_workers)),
    path("calls/<uuid:call_id>/", include(_for_a_call)),
]
