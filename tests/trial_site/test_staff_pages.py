import numpy as np
from django.contrib import admin
from django.contrib.auth.models import User
from django.test import Client

from tests.trial_site.calling import take_turn, typed_call
from trial_site.calls.models import LateAnswer
from trial_site.calls.question import take_rating
from trial_site.learning.tasks import judge_call, learn_calls
from trial_site.web.sign_in import sign_in_path


def test_transcripts_and_audio_are_for_staff_alone(make_study, client, admin_client):
    call = typed_call(make_study(), "<script>korean</script>", end=None)
    take_turn(call, "phone", np.zeros(1600))
    paths = [
        "/staff/calls/",
        f"/staff/calls/{call.pk}/",
        f"/staff/turns/{call.turns.last().pk}/audio.wav",
    ]
    client.get("/s/trial/")
    assert [client.get(path).status_code for path in paths] == [302] * 3
    assert [admin_client.get(path).status_code for path in paths] == [200] * 3
    assert "&lt;script&gt;korean" in admin_client.get(paths[1]).text


def test_the_admin_shows_every_record_and_rewrites_none(make_study, admin_client):
    call = typed_call(make_study())
    judge_call(call.pk)
    take_rating(call, True)
    learn_calls(call.learner_id)
    call.participant.payments.create(kind="bonus", amount=1, marked_by="admin")
    LateAnswer.objects.create(call=call, success=False)
    assert admin_client.get("/admin/studies/arm/").status_code == 200
    ours = [model for model in admin.site._registry if model.__module__.startswith("trial_site")]
    assert len(ours) >= 13
    for model in ours:
        listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        record = f"{listing}{model.objects.first().pk}/"
        assert [admin_client.get(path).status_code for path in (listing, f"{record}change/")] == [
            200
        ] * 2
        assert admin_client.post(f"{record}delete/", {"post": "yes"}).status_code == 403


def test_the_admin_link_works_once(db):
    link = sign_in_path(User.objects.create_superuser("admin"))
    assert Client().get(link[:-3] + "xx/").status_code == 403
    assert Client().get(link, follow=True).text.count("There are no studies yet") == 1
    assert Client().get(link).status_code == 403
