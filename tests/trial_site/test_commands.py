import json
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from django.core.management import CommandError

from dialogue.domains.proposal import Choices, propose
from trial_site.domains.adding import add_domain
from trial_site.rehearsal.synthetic_speech import speak


def test_chat_gives_one_json_line_for_each_turn(command, domain):
    first, blank, last = command("chat", "--json", stdin="cheap korean food\n\nphone number?\n")
    assert first["goal"] == blank["goal"] == {"food": "korean", "pricerange": "cheap"}
    assert {"act": "inform", "slots": [["food", "korean"]]} in first["user_acts"]
    assert (last["heard"], last["user_acts"]) == (
        "phone number?",
        [{"act": "request", "slots": [["slot", "phone"]]}],
    )
    assert last["system_acts"][-1]["slots"][0][1] in last["reply"]


def test_recordings_are_transcribed_and_talked_to(command, voice, tmp_path):
    soundfile.write(
        tmp_path / "wish.flac", speak(voice, "I would like Chinese food in the south."), 16000
    )
    soundfile.write(tmp_path / "quiet.wav", np.zeros(16000), 16000)
    (heard,) = command(
        "transcribe", tmp_path / "wish.flac", "--recogniser", "pocketsphinx", "--json"
    )
    assert "chinese" in heard["hypotheses"][0]["text"]
    assert command("transcribe", tmp_path / "quiet.wav", "--json") == [{"hypotheses": []}]
    turns = command("chat", "--json", "--audio", tmp_path / "wish.flac", tmp_path / "quiet.wav")
    assert [turn["goal"] for turn in turns] == [{"food": "chinese", "area": "south"}] * 2


def simulate(command, path, *options):
    command("simulate", "--out", path, *options)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_active_gp_learns_a_good_policy_from_few_questions(command, tmp_path):
    calls = simulate(command, tmp_path / "out", "--calls", 500)
    assert [call["call"] for call in calls] == list(range(1, 501))
    assert np.mean([call["objective"] for call in calls[400:]]) >= 0.9
    assert 0 < np.mean([call["asked"] for call in calls]) <= 0.3
    assert all((call["rating"] is not None) == call["asked"] for call in calls)


def test_a_seed_repeats_a_simulation(command, tmp_path):
    runs = [
        simulate(command, tmp_path / "out", "--calls", 30, "--seed", seed) for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("chat --domain hotelz", "no domain 'hotelz'"),
        ("chat --domain ../restaurants", "cannot name a domain"),
        ("simulate --calls 0", "not between"),
        ("simulate --calls 5 --error-rate 15", "not between"),
        ("simulate --calls 5 --out /no/such/folder/out", "No such file"),
        ("simulate --calls 5 --rater honest:x", "positive number"),
        ("simulate --calls 5 --embedding mine", "no embedding 'mine'"),
        ("train_embedding mine", "20 or more"),
        ("transcribe absent.wav", "absent.wav"),
        ("status demo", "no study 'demo'"),
        ("add_domain restaurants table.csv", "shipped domain"),
        ("track absent --out x", "not a folder"),
    ],
)
def test_bad_input_gets_one_message_and_no_traceback(arguments, message, tmp_path):
    environment = os.environ | {
        "CALLROOM_HOME": str(tmp_path / "home"),
        "DJANGO_SETTINGS_MODULE": "trial_site.settings",
    }
    done = subprocess.run(
        [sys.executable, "manage.py", *arguments.split()],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0 and done.stdout == ""
    assert message in done.stderr and "Traceback" not in done.stderr


def test_a_table_becomes_a_domain_that_can_be_talked_to(command, tmp_path, settings):
    settings.CALLROOM_HOME = tmp_path / "home"
    rows = [
        f"Model {name};{colour};{weight}"
        for name, colour, weight in [
            ("Ash", "red", 3),
            ("Birch", "blue", 5),
            ("Cedar", "red", 7),
            ("Elm", "green", 9),
        ]
    ]
    (tmp_path / "bikes.csv").write_text("\n".join(["Name;Colour;Gears", *rows]))
    command("add_domain", "bikes", tmp_path / "bikes.csv", "--search", "Colour")
    assert command("show_domain", "bikes", "--json") == [
        {
            "entities": 4,
            "informable": {"colour": ["blue", "green", "red"]},
            "requestable": ["name", "colour", "gears"],
        }
    ]
    offer, detail = command(
        "chat", "--domain", "bikes", "--json", stdin="I want a blue one\nwhat are the gears"
    )
    assert "Model Birch" in offer["reply"] and "5" in detail["reply"]

    with pytest.raises(CommandError, match="--replace"):
        command("add_domain", "bikes", tmp_path / "bikes.csv")
    with (settings.CALLROOM_HOME / "domains/bikes/table.csv").open("a") as table:
        table.write("\nModel Fir,pink,2")
    (offer,) = command("chat", "--domain", "bikes", "--json", stdin="a pink one")
    assert "Model Fir" in offer["reply"]

    folder = settings.CALLROOM_HOME / "domains/bikes"
    (folder / "domain.toml").write_text("# By hand")
    add_domain("bikes", propose("bikes", tmp_path / "bikes.csv", Choices()), print)
    assert (folder / "domain.replaced.toml").read_text() == "# By hand"


def test_a_reward_model_of_ones_own_can_reward_a_learner(command, tmp_path):
    command("train_reward_model", "own", "--domain", "hotels", "--calls", "100")

    def first_verdict(model):
        flags = ("--arm", "offline_rnn", "--reward-model", model, "--calls", 1)
        command("simulate", *flags, "--out", tmp_path / model)
        return json.loads((tmp_path / model).read_text())["probability"]

    assert first_verdict("own") != first_verdict("all_domains")


def test_the_migrations_match_the_models(db):
    from django.core.management import call_command

    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
