"""Columns and values in a caller's words, on tables that the network has never met."""

from functools import cache

import pytest

from dialogue.domains.places import place_synonyms
from tests.dialogue.tables import made
from tests.dialogue.talk import Talk, system_for

pytestmark = pytest.mark.usefixtures("models")

KAYAKS = """Name,Colour,Style,Price (£),Weight,Pets allowed
Aster,red,sea,450,18 kg,yes
Briar,blue,sea,900,24 kg,no
Clover,red,river,620,15 kg,no
Daisy,green,river,300,29 kg,yes
Elder,blue,touring,1200,21 kg,yes
Fern,green,touring,780,26 kg,no
"""
RAMBLES = """name,state,length,features
Ash Ridge,OH,3.2,"['dogs-leash', 'river']"
Bay Loop,HI,5.1,"['dogs-no', 'views']"
Cove Path,ME,7.4,"['dogs-leash', 'views']"
Dell Way,OK,2.5,"['dogs-no', 'river']"
Elm Rise,OH,9.9,"['dogs-no', 'views']"
Fen Walk,HI,4.4,"['dogs-leash', 'river']"
"""
BOTTLES = """name,region,type,rating,num_reviews
Ash,Rueda,Rueda White,4.1,950
Bay,Soave,Soave White,4.9,12
Cove,Lodi,White,4.4,300
Dell,Rueda,Rueda White,4.3,40
Elm,Soave,Soave White,4.2,610
Fen,Lodi,White,4.5,75
"""
TUTORIALS = """title,is_paid,level,subject,num_videos
Ash,False,Novice Level,Garden Design,31
Bay,True,Master Level,Garden Design,8
Cove,True,Novice Level,Music Theory,54
Dell,False,Master Level,Music Theory,17
Elm,True,All Levels,Garden Design,66
Fen,True,All Levels,Music Theory,23
"""
LETS = """name,city,number_of_bedrooms,number_of_bathrooms,free_parking,style
Ash,New York,2,1,yes,Cottage
Bay,Philadelphia,1,2,no,Warehouse
Cove,San Francisco,2,2,no,Houseboat
Dell,New York,3,1,no,Warehouse
Elm,Philadelphia,2,1,yes,Houseboat
Fen,San Francisco,3,2,yes,Cottage
"""
GALLERIES = """region;commune;nom_de_la_galerie;adresse
Alsace;Orbel;galerie du pont;1 rue Haute
Savoie;Tarnay;galerie basse;2 rue Haute
Alsace;Vessin;galerie basse;3 rue Haute
Savoie;Morlac;atelier bleu;4 rue Haute
"""


@cache
def system(table):
    search = tuple(LETS.partition("\n")[0].split(",")[1:]) if table == LETS else ()
    return system_for(made(table, "kayaks" if table == KAYAKS else "listed", search=search))


@pytest.mark.parametrize(
    ("table", "said", "names"),
    [
        (KAYAKS, "any colour but red", "Briar Daisy Elder Fern"),
        (KAYAKS, "a sea or river kayak for less than five hundred quid", "Aster Daisy"),
        (KAYAKS, "the lightest one you have", "Clover"),
        (KAYAKS, "nothing heavier than 20 kilos", "Aster Clover"),
        (KAYAKS, "something in scarlet", "Aster Clover"),
        (KAYAKS, "I'll be taking my spaniel", "Aster Daisy Elder"),
        (KAYAKS, "there are 2 of us, going for 15 days", "Aster Briar Clover Daisy Elder Fern"),
        (RAMBLES, "hi, ok, find me a hike", "Ash Bay Cove Dell Elm Fen"),
        (RAMBLES, "something in Ohio", "Ash Elm"),
        (BOTTLES, "a white from Rueda", "Ash Dell"),
        (BOTTLES, "which is the best rated?", "Bay"),
        (TUTORIALS, "a novice class on music theory", "Cove"),
        (TUTORIALS, "I'd like a free one", "Ash Dell"),
        (LETS, "two bedrooms and one bath", "Ash Elm"),
        (LETS, "somewhere in NYC", "Ash Dell"),
        (LETS, "I'm moving to San Fran", "Cove Fen"),
        (LETS, "one without a parking fee", "Ash Elm Fen"),
    ],
    ids=lambda each: each.partition("\n")[0][:30],
)
def test_a_wish_in_the_callers_words_finds_its_rows(table, said, names):
    talk = Talk(system(table))
    talk.say(said)
    assert " ".join(row["name"].split()[0] for row in talk.matches) == names


@pytest.mark.parametrize(
    ("table", "name", "asked", "told"),
    [
        (KAYAKS, "Briar", "how heavy is it?", "24 kg"),
        (RAMBLES, "Ash Ridge", "may I take my dog along?", "leash"),
        (TUTORIALS, "Ash", "how many videos?", "31"),
        (LETS, "Bay", "is the parking free?", "does not have free parking"),
    ],
    ids=lambda each: each.partition("\n")[0][:30],
)
def test_a_question_is_answered_and_sets_no_wish(table, name, asked, told):
    talk = Talk(system(table))
    assert told in talk.say(f"tell me about {name}", asked)
    assert talk.goal == {"name": name}


def test_a_mere_likeness_is_checked_before_anything_is_offered():
    talk = Talk(system(LETS))
    talk.say("I'd like a boat")
    assert list(map(str, talk.state.system_acts)) == ["expl-conf(style=Houseboat)"]
    talk.say("no")
    assert talk.goal == {}


def test_headings_in_french_give_the_names_and_the_addresses():
    domain = made(GALLERIES, "galeries")
    assert domain.names[0] == "galerie du pont"
    assert domain.slots["adresse"].kind == "address"


def test_words_that_are_mostly_no_places_get_no_places_names():
    assert place_synonyms(["Chicago", "Deep Pan", "Thin Crust"]) == {}
