"""`add_domain --endpoint`: a language model drafts a table's description."""

import json

import pytest
from django.core.management import CommandError

from callroom.parts import catalogue
from trial_site.rehearsal.mock_endpoint import Refusal, mock_endpoint

TEAS = """blender,bezeichnung,strength,koffein,herkunft
Jo Marsh,Dawn,soft,1,Assam
Al Reed,Dusk,brisk,0,Uji
Bo Lake,Noon,bold,1,Assam
Cy Moor,Dawn,soft,0,Uji
"""
DRAFT = {
    "name_column": "bezeichnung",
    "noun": "tea",
    "columns": {
        "strength": {"kind": "scale", "order": ["soft", "brisk", "bold"], "names": ["kick"]},
        "koffein": {"kind": "yes_no", "spoken": "has caffeine", "names": ["caffeine"]},
        "herkunft": {"kind": "words", "spoken": "origin", "synonyms": {"uji": ["Kyoto"]}},
    },
}


@pytest.fixture
def add(command, settings, tmp_path, monkeypatch):
    settings.CALLROOM_HOME = tmp_path / "home"
    (tmp_path / "teas.csv").write_text(TEAS)

    def run(answer, *flags):
        steps = answer if isinstance(answer, Refusal) else [f"```json\n{json.dumps(answer)}\n```"]
        with mock_endpoint(lambda request: steps) as server:
            monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", server.url)
            command("add_domain", "teas", tmp_path / "teas.csv", "--endpoint", "lab", *flags)
        monkeypatch.delenv("CALLROOM_MODEL_LAB_URL")
        return catalogue.find_domain("teas")

    return run


def test_a_draft_gives_the_names_the_kinds_and_the_spoken_words(add):
    domain = add(DRAFT)
    assert domain.names == ("Dawn", "Dusk", "Noon") and domain.plural == "teas"
    assert domain.measures["strength"].numbers == {"soft": 0, "brisk": 1, "bold": 2}
    assert domain.slots["koffein"].yes_no.holds == "has caffeine"


def test_a_call_uses_the_drafted_synonyms_and_no_endpoint(add, command):
    add(DRAFT)
    (turn,) = command("chat", "--domain", "teas", "--json", stdin="a tea from Kyoto")
    assert turn["goal"] == {"herkunft": "Uji"}


def test_the_owners_flags_outrank_the_draft(add):
    domain = add(DRAFT, "--noun", "brew", "--name-column", "blender", "--kind", "strength=words")
    assert (domain.nouns[0], domain.names[0]) == ("brew", "Jo Marsh")
    assert "strength" not in domain.measures


def test_what_does_not_fit_the_table_is_left_out_of_a_draft(add):
    columns = {
        "herkunft": {"kind": "amount"},
        "strength": {"spoken": "{__class__}", "synonyms": {"weak": ["thin"], "soft": ["bold", 3]}},
        "colour": {"kind": "words"},
    }
    domain = add({"name_column": "title", "noun": ["tea"], "columns": columns})
    assert domain.slots["herkunft"].kind == "words"
    assert (domain.slots["strength"].label, domain.slots["strength"].synonyms) == ("strength", {})


@pytest.mark.parametrize(
    ("answer", "why"), [("Sorry.", "no description"), (Refusal(401, "Bad key."), "401")]
)
def test_without_a_draft_no_domain_is_made_and_the_cause_is_named(add, answer, why):
    with pytest.raises(CommandError, match=why):
        add(answer)
    assert "teas" not in catalogue.domain_names()
