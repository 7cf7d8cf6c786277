"""Uploading a table, correcting it, and updating or removing its domain."""

import subprocess
import sys

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.test import Client

from callroom.parts import catalogue
from dialogue.domains.proposal import Choices, propose
from tests.dialogue.tables import LODGES
from tests.trial_site.tabs import Tab
from trial_site.domains.adding import add_domain
from trial_site.studies.models import Study

HUTS = "Hut,Keeper,Grade,Fee\nAlma,Jo,snug,4\nBirch,Al,grand,9\nCedar,Bo,snug,5\nTotal,,,18\n"


@pytest.fixture
def admin(transactional_db, settings, tmp_path):
    settings.CALLROOM_HOME = tmp_path / "home"
    client = Client()
    client.force_login(User.objects.create_superuser("admin"))
    return client


def upload(client, text, path="/staff/domains/"):
    response = client.post(path, {"table": SimpleUploadedFile("huts.csv", text.encode())})
    return Tab(client, response.url)


def added(tmp_path, text, **choices):
    (tmp_path / "huts.csv").write_text(text, encoding="utf-8")
    proposal = propose("huts", tmp_path / "huts.csv", Choices(**choices))
    return add_domain("huts", proposal, lambda line: None)


def test_the_page_lists_what_was_left_out_and_shows_how_the_domain_sounds(admin):
    text = upload(admin, HUTS).text
    assert "“Total" in text and "Five tasks" in text and "Thanks for calling" in text


def test_reading_the_table_again_keeps_the_corrections(admin):
    ticks = {
        "column": ["keeper", "grade", "fee"],
        "search": ["grade"],
        "ask": ["keeper", "grade", "fee"],
    }
    page = upload(admin, HUTS).press(
        "Show how", **{"spoken-2": "nightly charge"}, noun="bothy", **ticks
    )
    page = page.press("Read the table again", encoding="no-such", **ticks)
    assert "cannot be read as" in page.text
    page = page.press("Read the table again", encoding="", name_column="keeper")
    assert "named by the column “Keeper”" in page.text
    assert 'value="nightly charge"' in page.text and "find a bothy by grade" in page.text


def test_a_column_becomes_a_scale_once_its_order_is_given(admin):
    ticks = {"column": ["keeper", "grade", "fee"], "search": ["grade"], "ask": ["grade", "fee"]}
    page = upload(admin, HUTS).press("Make the domain", **{"kind-1": "scale"}, **ticks)
    assert "values of 'grade' in order" in page.text
    page = page.press("Show how", **{"order-1": "snug < grand"}, **ticks)
    assert 'role="alert"' not in page.text and "Five tasks" in page.text


def test_a_new_table_for_a_domain_is_shown_with_its_corrections(admin, tmp_path):
    added(tmp_path, HUTS, spoken={"fee": "nightly charge"})
    page = upload(admin, "Hut,Grade,Fee\nDune,snug,3\nElm,grand,8\n", "/staff/domains/huts/change/")
    assert 'value="nightly charge"' in page.text and "'keeper' has gone" in page.text
    assert "Update the domain" in page.text and catalogue.find_domain("huts").names[0] == "Alma"


def test_a_domain_is_removed_only_as_it_was_shown_and_when_no_study_uses_it(
    admin, tmp_path, command
):
    folder = added(tmp_path, HUTS)
    stale = Tab(admin, "/staff/domains/huts/chat/")
    added(tmp_path, LODGES)
    assert "Nothing was removed" in stale.press("Remove the domain", sure="on").text

    study = Study.objects.create(
        slug="s", domain="huts", turn_settings={}, components={}, fingerprints={}
    )
    with pytest.raises(CommandError, match="used by these studies: s"):
        command("remove_domain", "huts")
    study.delete()
    colleague = Client()
    colleague.force_login(User.objects.create(username="colleague", is_staff=True))
    assert colleague.post("/staff/domains/huts/change/", {"sure": "on"}).status_code == 403
    assert folder.exists()

    Tab(admin, "/staff/domains/huts/chat/").press("Remove the domain", sure="on")
    assert not list(folder.parent.iterdir())
    with pytest.raises(CommandError, match="shipped"):
        command("remove_domain", "hotels")


FIRST_VISIT = """
import sys, django
django.setup()
import trial_site.urls
from dialogue.acts import TextHypothesis
from dialogue.pipeline.simulation.preview import preview
from dialogue.pipeline.state import State
from trial_site.domains import libraries, views

libraries.import_libraries()
before = {name.partition(".")[0] for name in sys.modules}
system = views._system("laptops", "")
system.answer(State(), [TextHypothesis("the cheapest with 512 GB", 1.0)])
preview(system.domain, system.policy)
print(*{name.partition(".")[0] for name in sys.modules} - before - sys.stdlib_module_names)
"""


def test_no_library_is_left_for_two_first_visits_to_race_over(models):
    command = [sys.executable, "-c", FIRST_VISIT]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == []
