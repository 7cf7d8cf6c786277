"""The addresses of a listener's pages."""

from django.urls import path

from trial_site.listening import views

urlpatterns = [
    path("", views.next_call, name="listening"),
    path("last/", views.last_call, name="listening-last"),
    path("join/<str:key>/", views.by_link, name="listener-link"),
    path("<uuid:label_id>/", views.answer, name="label"),
    path("<uuid:label_id>/<int:number>.wav", views.sound, name="label-sound"),
    path("<uuid:label_id>/rows/", views.rows, name="label-rows"),
]
