"""Each column gets a kind, and search, wording, tasks and simulated callers follow from it."""

import pickle
import re
from random import Random

import pytest

from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.domains.goals import draw_goal
from dialogue.domains.importing import domain_of, import_table
from dialogue.domains.proposal import Choices, propose
from dialogue.domains.tasks import task_text
from dialogue.domains.updating import propose_update
from dialogue.domains.wishes import Wish
from dialogue.errors import InputError
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.preview import preview
from dialogue.pipeline.tracker import Tracker
from policy.baselines import HandWritten
from tests.dialogue.tables import LODGES, made, with_column


@pytest.mark.parametrize(
    ("heading", "cells", "kind", "said"),
    [
        ("Cuisines", ("Thai, Seafood", "Greek"), "list", "Thai food and seafood"),
        ("Extras", ("Pool; Sauna", "Gym"), "list", "Pool and Sauna"),
        ("Extras", ("['Pool', 'Sauna']", "['Gym']"), "list", "Pool and Sauna"),
        ("Traits", ("Loyal, calm", "Calm, bold, loyal"), "list", "Loyal and calm"),
        ("Height (ft)", ("1854", "590", "640", "900", "varies"), "amount", "1854 feet"),
        ("% part-time", ("0.25", "1"), "amount", "0.25"),
        ("Registry", ("M0965", "M0966"), "internal", "M0965"),
        ("Owner", ("Smith, Jo", "Lee, Kim", "Smith, Al"), "words", "Smith, Jo"),
        (
            "Where",
            ("1 Pier Lane, Northby", "2 Mill Road, Northby"),
            "address",
            "1 Pier Lane, Northby",
        ),
        ("Price", ("$$$", "$", "$$"), "scale", "expensive"),
        ("Cost", ("€€", "€", "€€€€"), "scale", "moderately priced"),
        ("price_level", ("1", "2", "3"), "scale", "cheap"),
        ("Class", ("★★★", "★"), "scale", "3 stars"),
        ("Spice", ("mild", "hot"), "scale", "mild"),
        ("Price_euros", ("81.5", "92"), "amount", "81.50 euros"),
        ("monthly_fee_usd", ("19.99", "25"), "amount", "$19.99"),
        ("Fee (£)", ("4", "3"), "amount", "£4"),
        ("Weight", ("410kg", "1.2kg"), "amount", "410 kg"),
        ("Budget", ("$1.2M", "$300k"), "amount", "$1200000"),
        ("Rating", ("4.333333333", "3"), "amount", "4.33"),
        ("duration_min", ("90", "120"), "amount", "90 minutes"),
        ("Bedrooms", ("1", "3", "2"), "amount", "1 bedroom"),
        ("Times", ("Mon-Fri 9:00-17:30", "10am-4pm"), "hours", "Mon-Fri 9:00-17:30"),
        ("Opened", ("2020-01-31", "1999-12-01"), "date", "2020-01-31"),
        ("Opened", ("31/01/2020", "1/12/1999"), "date", "31/01/2020"),
        ("Opened", ("43861", "36495"), "date", "2020-01-31"),
        ("Fee_usd", ("２０", "ask us", "30"), "amount", "$20"),
        ("Town", ("Northby.", "Northby"), "words", "Northby"),
        ("Contact", ("+44 1632 960001", "01632 960002"), "phone", "+44 1632 960001"),
        ("ZIP", ("02134", "10001"), "postcode", "02134"),
        ("More", ("https://example.org/a", "www.example.org"), "link", "https://example.org/a"),
        ("Notes", ("Lovely place to stay. Do come soon.",) * 2, "text", "Lovely place to stay"),
        ("venueID", ("17", "4"), "internal", "17"),
        ("lng", ("-1.2", "0.4"), "internal", "-1.2"),
        ("Spot", ("52.2087, 0.1548", "52.1963, 0.1987"), "internal", "52.2087, 0.1548"),
        ("Shade", ("FF7800", "3F7E00"), "internal", "FF7800"),
        ("Front", ("https://example.org/a.jpg", "b.png"), "internal", "https://example.org/a.jpg"),
    ],
)
def test_a_column_gets_its_kind_and_is_said_as_one(heading, cells, kind, said):
    wording, all_said = with_column(heading, *cells)
    assert (wording.kind, all_said[0]) == (kind, said)


@pytest.mark.parametrize(
    ("heading", "label"),
    [
        ("TypeName", "type"),
        ("monthly_fee_usd", "monthly fee"),
        ("price.double", "double price"),
        ("Rent.week", "rent per week"),
        ("Skiable area", "skiable area"),
        ("OpSys", "operating system"),
        ("specs.screenSize", "screen size"),
        ("min_players", "minimum number of players"),
        ("Top speed in mph", "top speed"),
    ],
)
def test_a_heading_becomes_words(heading, label):
    assert with_column(heading, "12", "30")[0].label == label


def test_a_json_array_is_a_list_even_with_one_item():
    text = '[{"name": "A", "moods": ["calm"]}, {"name": "B", "moods": ["loud"]}]'
    assert made(text).slots["moods"].kind == "list"


def test_a_row_meets_a_wish_by_any_of_its_items():
    lodges = made(LODGES)

    def names(wish):
        return {
            lodges.entities[row]["name"] for row in lodges.matching({"facilities": wish.text()})
        }

    assert lodges.informable["facilities"] == ("Gym", "Pool", "Sauna")
    assert names(Wish(any_of=("Sauna",))) == {"Alder", "Birch", "Elm"}
    assert names(Wish(none_of=("Sauna",))) == {"Cedar", "Damson", "Fir"}
    assert names(Wish(all_of=("Pool", "Sauna"))) == {"Alder", "Elm"}


def test_tasks_hold_single_items_and_nothing_internal_or_long():
    lodges, rng = made(LODGES), Random(0)
    text = " ".join(
        step for _ in range(300) for step in task_text(lodges, draw_goal(lodges, rng), rng)
    )
    assert "with Sauna" in text and "double price is at most" in text and "opening hours" in text
    assert not re.search(r"Pool and|;|latitude|color|description|_|£|[a-z]\.[a-z]", text)


def test_simulated_callers_get_what_they_want_from_columns_of_every_kind():
    simulator, rng = Simulator(made(LODGES), Tracker(), error_rate=0.0), Random(0)
    assert sum(simulator.call(HandWritten(), rng).objective for _ in range(200)) >= 194


def test_a_preview_has_five_tasks_and_a_whole_call():
    shown = preview(made(LODGES), HandWritten())
    assert len(set(shown.tasks)) == 5 and shown.dialogue[-1][1].endswith("Goodbye!")


def test_a_domain_with_kinds_can_be_stored_and_sent_to_another_process():
    lodges = made(LODGES)
    lodges.matching({"facilities": "Gym"})
    assert Domain.from_bytes(lodges.to_bytes()) == pickle.loads(pickle.dumps(lodges)) == lodges


def test_a_domain_file_without_kinds_keeps_its_cells_whole(tmp_path):
    (tmp_path / "table.csv").write_text('name,cuisine\nA,"Thai, Seafood"\nB,Thai\n')
    (tmp_path / "domain.toml").write_text('search = ["cuisine"]')
    assert load_domain(tmp_path).informable == {"cuisine": ("Thai", "Thai, Seafood")}


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"kinds": {"town": "amount"}}, "'town' cannot be an amount, as it holds Northby"),
        ({"kinds": {"town": "yes_no"}}, "'town' cannot be yes or no"),
        ({"kinds": {"town": "scale"}}, "values of 'town' in order"),
        ({"kinds": {"twon": "words"}}, "no column 'twon'"),
        ({"search": ["lat"], "kinds": {"lat": "internal"}}, "'lat' looks like ids or codes"),
    ],
)
def test_a_kind_that_the_cells_belie_is_refused(tmp_path, choices, cause):
    (tmp_path / "lodges.csv").write_text(LODGES, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        domain_of("lodges", propose("lodges", tmp_path / "lodges.csv", Choices(**choices)))


def test_a_column_that_is_named_to_search_by_is_taken_for_words():
    assert made(LODGES, search=("pin color",)).informable == {"pin color": ("#3F7E00", "#FF7800")}


def test_an_update_keeps_corrections_and_says_what_changed(tmp_path):
    table, folder = tmp_path / "given.csv", tmp_path / "huts"
    table.write_text("Hut,Grade,Fee,Warden,Sauna\nAlma,snug,4,Jo,1\nBirch,grand,9,Al,0\n")
    corrections = {"kinds": {"grade": "scale"}, "orders": {"grade": ["snug", "grand"]}}
    spoken = {"fee": "nightly charge", "sauna": "has a steam room"}
    import_table(
        table, folder, Choices(["grade", "sauna"], name_column="hut", spoken=spoken, **corrections)
    )
    with (folder / "domain.toml").open("a") as file:
        file.write('\n[replies]\nbye = ["Mind the step!"]\n')

    table.write_text("Grade,Hut,Fee,Sauna,Beds\ngrand,Cedar,7,yes,4\nsnug,Alma,5,no,2\n")
    proposal = propose_update(folder, table, Choices())
    huts = domain_of("huts", proposal)
    assert huts.names == ("Cedar", "Alma") and list(huts.informable) == ["grade", "sauna"]
    assert huts.matching({"grade": Wish(extreme="highest").text()}) == {0}
    assert huts.describe({"sauna": "yes"}).endswith("that has a steam room")
    assert (huts.slots["fee"].label, huts.replies["bye"]) == ("nightly charge", ("Mind the step!",))
    assert "beds" in huts.requestable
    assert proposal.notes == (
        "The column 'beds' is new.",
        "The column 'warden' has gone, with its wording.",
    )


@pytest.mark.parametrize("name", ["attraction", "hotel", "restaurant"])
def test_multiwoz_tables_are_searched_as_the_corpus_searches_them(corpora, name):
    path = corpora.corpus_file(f"multiwoz/{name}_db.json")
    domain = domain_of(name, propose(name, path, Choices()))
    own = {"attraction": {"type"}, "restaurant": {"food"}}.get(
        name, {"type", "stars", "parking", "internet"}
    )
    assert domain.informable.keys() == {"area", "pricerange", *own} and domain.nouns[0] == name
    assert {"id", "location"} <= set(domain.not_in_tasks)
