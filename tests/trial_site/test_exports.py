"""Each format through its consumer, and the dashboard against figures computed from the export."""

import ast
import io
import json
import random
import re
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
import soundfile
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection

from dialogue.corpora.dstc2 import call_folders, read_log
from tests.trial_site.calling import joined, process, spoken_call, typed_call
from trial_site.calls.corrections import correct, corrected_examples
from trial_site.calls.models import LateAnswer
from trial_site.design.rehearsal import rehearsal_of
from trial_site.exports import writing
from trial_site.exports.records import FIELDS
from trial_site.exports.selection import Selection
from trial_site.learning import steps
from trial_site.privacy.withdrawal import withdraw
from trial_site.store.files import read_stored
from trial_site.upkeep.sweep import run_job

DOCS = Path(__file__).parents[2] / "docs"
FORMULA = "=HYPERLINK(1), café"


@pytest.fixture
def study(make_study):
    study = make_study(arms=["active_gp", "objective"])
    willing = joined(study, platform_id="prolific123", voice_may_be_published=True)
    for who in (willing, joined(study, excluded_for="Odd")):
        for _ in range(2):
            process(spoken_call(who, FORMULA, "korean food", "phone number"), rating=False)
    withdraw(process(spoken_call(study, "zebediah")).participant)
    typed_call(joined(study, is_bot=True))
    typed_call(rehearsal_of(study))
    typed_call(study, end="connection")
    return study


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run_example(page):
    (code,) = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    exec(code, names := {})
    return names


@pytest.fixture
def datasets_here(tmp_path, monkeypatch):
    """It guesses types from the first 10 MB. Here that is one line, as if the study were large."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets, "load_dataset", partial(datasets.load_dataset, chunksize=100))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [DOCS / "exports.md", Path("corpus/README.md")])
def test_the_documented_load_dataset_calls_work_as_written(study, command, datasets_here, page):
    willing, out = study.participants.get(platform_id="prolific123"), Path("corpus")
    correct(willing.calls.first().turns.last(), "thai food", "inform(food=Thai)")
    command("export", "trial", "--format", "jsonl", "--out", out, "--audio", "--for-publication")
    loaded = run_example(page)
    calls = loaded["calls"]
    assert list(calls) == lines(out / "calls.jsonl") and len(calls) == 4
    assert list(calls.features) == list(lines(out / "calls.jsonl")[0]) == list(FIELDS["call"])
    assert list(calls[0]["turns"][0]) == list(FIELDS["turn"])
    assert {(call["arm"], call["rating"]) for call in calls} == {
        ("active_gp", False),
        ("objective", None),
    }
    rows = [
        (row["participant"], soundfile.info(out / "audio" / row["file_name"]).frames)
        for row in loaded["recordings"]
    ]
    assert rows == [(willing.pseudonym, 1600)] * 6
    subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=out, check=True)


def test_an_export_to_one_file_loads_as_its_card_says(study, command, datasets_here):
    turn = study.participants.get(excluded_for="Odd").calls.first().turns.last()
    correct(turn, "thai food", "inform(food=Thai)")
    command("export", "trial", "--format", "jsonl", "--out", "wave 1.jsonl")
    assert list(run_example(Path("wave 1.README.md"))["calls"]) == lines(Path("wave 1.jsonl"))


@pytest.mark.parametrize("kind", ["jsonl", "csv", "dstc2", "convlab"])
def test_no_export_holds_an_id_a_code_a_withdrawn_call_or_unasked_audio(
    study, command, tmp_path, kind
):
    command("export", "trial", "--format", kind, "--out", tmp_path / "out")
    content = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"| calls | 4 |" in content and not list(tmp_path.rglob("*.wav"))
    assert b"prolific123" not in content and b"zebediah" not in content
    assert study.plan.completion_code.encode() not in content


@pytest.mark.parametrize("kind", ["jsonl", "csv", "dstc2", "convlab"])
def test_an_empty_study_exports_too(make_study, command, tmp_path, kind):
    make_study()
    command("export", "trial", "--format", kind, "--out", tmp_path, "--audio")
    assert "| calls | 0 |" in (tmp_path / "README.md").read_text()


def test_an_export_of_no_calls_says_what_it_left_out(make_study, tmp_path):
    make_study()
    call_command(
        "export", "trial", "--format=csv", "--out", tmp_path, stderr=(said := io.StringIO())
    )
    assert "--include-bots" in said.getvalue()


def test_filters(study, command, tmp_path):
    def count(*flags):
        out = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
        command("export", "trial", "--format", "jsonl", "--out", out, *flags)
        return len(lines(out))

    assert [count("--arm", "objective"), count("--status", "excluded")] == [2, 2]
    assert [count("--include-bots"), count("--include-uncounted")] == [6, 5]
    assert [count("--since", "2001-01-01"), count("--until", "2001-01-01")] == [4, 0]
    with pytest.raises(CommandError, match="no arm 'gp'"):
        count("--arm", "gp")
    with pytest.raises(CommandError, match="exists already"):
        command("export", "trial", "--format", "csv", "--out", tmp_path)


def test_text_stays_text_in_a_spreadsheet(study, command, tmp_path):
    command("export", "trial", "--format", "csv", "--out", tmp_path)
    turns = pd.read_csv(tmp_path / "turns.csv")
    assert (tmp_path / "turns.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert turns["heard"][0] == f"'{FORMULA}" and turns["acts"][1] == "inform(food=korean)"


def test_our_own_commands_read_the_dstc2_export(study, command, tmp_path, domain):
    turn = study.participants.first().calls.last().turns.first()
    correct(turn, "thai food", "inform(food=Thai)")
    out = tmp_path / "dstc2"
    command("export", "trial", "--format", "dstc2", "--out", out)
    command("track", out, "--out", tmp_path / "tracked.json")
    sessions = json.loads((tmp_path / "tracked.json").read_text())["sessions"]
    assert [each["turns"][1]["goal-labels"]["food"]["korean"] > 0.9 for each in sessions] == [
        True
    ] * 4
    command("replay_ratings", out, "--out", tmp_path / "replayed")
    assert len(lines(tmp_path / "replayed")) == 4
    (label,) = (json.loads(path.read_text()) for path in out.rglob(f"{turn.call_id}/label.json"))
    assert [each["label-source"] for each in label["turns"]] == ["researcher", "decoder", "decoder"]
    assert label["turns"][0]["goal-labels"] == {"food": "thai"}
    examples = corrected_examples(study, domain)
    assert [each.heard[0].text for each in examples] == [FORMULA, "thai food"]


def test_convlab_speakers_alternate_and_its_ontology_lists_what_is_used(study, command, tmp_path):
    command("export", "trial", "--format", "convlab", "--out", tmp_path)
    with zipfile.ZipFile(tmp_path / "data.zip") as archive:
        dialogues, ontology = (
            json.loads(archive.read(f"data/{n}.json")) for n in ("dialogues", "ontology")
        )
    turns, slots = dialogues[0]["turns"], ontology["domains"]["restaurants"]["slots"]
    assert [turn["speaker"] for turn in turns] == ["system", *["user", "system"] * 3]
    for speaker, acts in ((turn["speaker"], turn["dialogue_acts"]) for turn in turns):
        assert all(
            act["value"] in slots[act["slot"]]["possible_values"] for act in acts["categorical"]
        )
        assert all("value" not in act for act in acts["binary"])
        for kind, own in acts.items():
            listed = map(ast.literal_eval, ontology["dialogue_acts"][kind])
            allowed = {(each["intent"], each["slot"]) for each in listed if each[speaker]}
            assert {(act["intent"], act["slot"]) for act in own} <= allowed


def test_the_dstc2_list_is_in_the_order_that_track_writes(study, command, tmp_path):
    for _ in range(6):
        typed_call(study)
    command("export", "trial", "--format", "dstc2", "--out", tmp_path)
    listed = [tmp_path / "data" / line for line in (tmp_path / "calls.flist").read_text().split()]
    assert listed == call_folders(tmp_path)


def test_a_dstc2_log_follows_the_handbook(make_study, command, tmp_path):
    study = make_study()
    call = spoken_call(study, "thai food", "phone number")
    refusal = [("canthelp", "food", "thai"), ("canthelp", "area", "north")]
    refusal.append(("canthelp.exception", "name", "Siam"))
    acts = [dict(zip(("kind", "slot", "value"), act, strict=True)) for act in refusal]
    # Each recording lasts 0.1 s, and each reply came 0.5 s after the quiet that ended the turn.
    reply_secs = study.turn_settings["stop_secs"] + 0.5
    for number, secs in ((1, 8), (2, 15)):
        call.turns.filter(number=number).update(
            created_at=call.started_at + timedelta(seconds=secs),
            timings={"reply": reply_secs},
            reply_played=0.5 if number == 1 else None,
            system_turn={"acts": acts},
        )
    command("export", "trial", "--format", "dstc2", "--out", tmp_path, "--audio")
    (folder,) = call_folders(tmp_path)
    log, label = (json.loads((folder / f"{name}.json").read_text()) for name in ("log", "label"))
    assert log["session-time"] == f"{call.started_at:%H:%M:%S}"
    assert [
        (turn[side]["start-time"], turn[side]["end-time"])
        for turn in log["turns"]
        for side in ("output", "input")
    ] == [(0, 7.4), (7.4, 7.5), (8, 14.4), (14.4, 14.5)]
    assert [turn["output"]["aborted"] for turn in log["turns"]] == [False, True]
    assert log["turns"][1]["output"]["dialog-acts"] == [
        {"act": "canthelp", "slots": [["food", "thai"], ["area", "north"]]},
        {"act": "canthelp.exception", "slots": [["name", "Siam"]]},
    ]
    files = [turn["input"]["audio-file"] for turn in log["turns"]]
    assert files == [turn["audio-file"] for turn in label["turns"]]
    assert files == sorted(path.name for path in folder.glob("*.wav"))
    read = read_log(folder)
    assert [(act.kind, act.slot, act.value) for act in read.turns[1].system_acts] == refusal
    assert read.started.startswith(f"{call.started_at:%Y-%m-%d %H:%M:%S.%f}"[:-3])


def test_convlab_gets_shuffled_orders_of_all_its_dialogues(study, command, tmp_path):
    command("export", "trial", "--format", "convlab", "--out", tmp_path)
    orders = json.loads((tmp_path / "shuffled_dial_ids.json").read_text())
    assert [sorted(order["train"]) for order in orders] == [[0, 1, 2, 3]] * 10
    assert len({tuple(order["train"]) for order in orders}) > 1


def test_a_recording_that_is_cut_short_is_never_exported(make_study, command, tmp_path):
    path = Path(default_storage.path(spoken_call(make_study()).turns.get().audio))
    whole = path.read_bytes()
    for kind, size in (("jsonl", -1), ("dstc2", 1000), ("csv", 44), ("convlab", 20), ("jsonl", 0)):
        path.write_bytes(whole[:size])
        with pytest.raises(CommandError, match=r"01\.wav is cut short"):
            command("export", "trial", "--format", kind, "--out", tmp_path / "out", "--audio")
        assert list(tmp_path.iterdir()) == []
    command("export", "trial", "--format", "dstc2", "--out", tmp_path / "out")
    assert len(call_folders(tmp_path)) == 1


def test_a_rehearsal_exports_its_bots_unasked(make_study, command, tmp_path):
    typed_call(joined(rehearsal_of(make_study()), is_bot=True))
    for name, count in (("trial", 0), ("trial--rehearsal", 1)):
        command("export", name, "--format", "jsonl", "--out", tmp_path / name)
        assert len(lines(tmp_path / name / "calls.jsonl")) == count


def test_private_exports_and_those_for_publication_are_told_apart(make_study, admin_client):
    study, page = make_study(), "/staff/studies/trial/exports/"
    fields = {"format": "csv", "arms": ["active_gp"], "statuses": ["finished"]}
    for more, name in (({}, "private"), ({"for_publication": "on"}, "for-publication")):
        admin_client.post(page, fields | more)
        run_job((job := study.jobs.latest("pk")).pk)
        tags = re.findall(r">(Private|For publication)</span>", admin_client.get(page).text)
        assert tags[0].lower().replace(" ", "-") == name
        disposition = admin_client.get(f"{page}{job.pk}/")["Content-Disposition"]
        assert f'"trial-csv-{name}-{job.pk}.tar.gz"' in disposition


def meanwhile(work):
    def run():
        work()
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(run).result()


def test_an_export_is_one_snapshot_while_calls_go_on(study, tmp_path, monkeypatch):
    monkeypatch.setattr("trial_site.exports.records._BATCH", 1)
    last = study.participants.get(excluded_for="Odd").calls.first().turns.last()

    def go_on(share):
        meanwhile(lambda: (typed_call(study), correct(last, "changed", "")))

    assert writing.export(study, Selection(format="jsonl"), tmp_path / "out", go_on)["calls"] == 4
    assert "changed" not in (tmp_path / "out" / "calls.jsonl").read_text()


def test_an_export_that_is_interrupted_or_overtaken_leaves_nothing(study, tmp_path):
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        writing.export(study, Selection(format="dstc2"), tmp_path / "out", interrupt)
    who = study.participants.first()
    with pytest.raises(writing.Erased):
        leave = lambda share: meanwhile(lambda: withdraw(who))  # noqa: E731
        writing.export(study, Selection(format="csv"), tmp_path / "out", leave)
    assert list(tmp_path.iterdir()) == []


def test_the_admin_page_exports_once_by_a_job(study, admin_client):
    fields = {"format": "csv", "arms": ["objective"], "statuses": ["unfinished"], "audio": "on"}
    for _ in range(2):
        admin_client.post("/staff/studies/trial/exports/", fields)
    run_job(study.jobs.get().pk)
    assert study.jobs.get().message == "1 call, 3 recordings"
    with tarfile.open(fileobj=io.BytesIO(read_stored(study.jobs.get().file))) as archive:
        assert sum(name.endswith(".wav") for name in archive.getnames()) == 3


def corrected(calls):
    """For each call: its prediction, its arm's mean error, and its own weighted departure."""
    values = []
    for _, own in calls.groupby("arm"):
        drawn, odds = own["asked"] | own["spot_check"], 1 / own["rating_chance"] - 1
        weights = drawn * (1 + odds * (~drawn).sum() / (odds[drawn].sum() or 1))
        predicted = own["predicted_rating"].fillna(0)
        errors = (own["rating"].astype(float) - predicted).where(drawn, 0)
        usual = np.average(errors, weights=weights)
        values.append(100 * (predicted + usual + weights * (errors - usual)))
    return pd.concat(values)


def test_dashboard_figures_equal_those_computed_from_the_export(
    make_study, command, admin_client, tmp_path, monkeypatch
):
    random.seed(0)
    monkeypatch.setattr(steps, "SystemRandom", lambda: random)
    study, rng = (
        make_study(
            arms=["active_gp", "subjective"], learners=2, spot_check_rate=0.5, balanced=False
        ),
        Random(0),
    )
    people = [joined(study) for _ in range(5)]
    for _ in range(48):
        said = ["cheap food", "anything else", "phone, address and postcode"][: rng.randint(1, 3)]
        process(typed_call(rng.choice(people), *said), rating=rng.random() < 0.6)
    study.participants.filter(pk=people[0].pk).update(excluded_for="Odd")
    command("export", "trial", "--format", "csv", "--out", tmp_path)
    calls = pd.read_csv(tmp_path / "calls.csv")
    calls["objective"] = 100 * calls["objective_success"]
    calls["rated"] = corrected(calls)
    calls["verdict"] = 100 * calls["verdict_success"].astype(float)
    calls["turns"] = calls["turn_count"]
    calls["return"] = 20 * calls["objective_success"] - calls["turn_count"]
    assert calls["rating"].count() < len(calls)

    def figure(key, query=""):
        response = admin_client.get(f"/staff/studies/trial/figures/{key}.csv?{query}")
        return pd.read_csv(io.BytesIO(response.content))

    def by_learner(chosen, measure):
        return chosen.groupby(["arm", "learner"])[measure].mean().dropna().groupby("arm")

    for query, kept in (
        ("", calls),
        ("without_excluded", calls[calls["participant_status"] != "excluded"]),
    ):
        table = figure("arms", f"first=3&last=10&{query}").set_index(["measure", "arm"])
        chosen = kept[kept["number"].between(3, 10)].assign(rated=corrected)
        for measure in ("objective", "rated", "verdict", "turns", "return"):
            expected = by_learner(chosen, measure).mean()
            assert table.loc[measure]["mean"].to_dict() == pytest.approx(
                expected.to_dict(), abs=1e-3
            )
            assert table.loc[measure]["calls"].sum() == chosen[measure].count()
    for measure in ("rated", "turns"):
        point = figure(measure, "window=5").query("call == 9").set_index("arm")
        means = by_learner(calls[calls["number"].between(5, 9)], measure)
        for column, expected in (("mean", means.mean()), ("standard_error", means.sem())):
            assert point[column].to_dict() == pytest.approx(
                expected.to_dict(), abs=1e-3, nan_ok=True
            )
    asked = figure("asked").query("call == 12").set_index("arm")["mean"]
    assert asked.to_dict() == (calls.groupby("arm")["asked"].sum() / 2).to_dict()
    checked = calls.query("arm == 'active_gp' and spot_check")
    recall = np.mean(checked[checked["rating"] == 0]["verdict"] == 0)
    assert figure("precision").set_index("class")["recall"]["failure"] == pytest.approx(
        recall, abs=1e-3
    )
    assert figure("endings")["Hung up"].sum() == (calls["end_reason"] == "hung_up").sum()


def test_wider_wishes_reach_every_format(make_study, command, tmp_path):
    study = make_study(domain="laptops")
    said = ("a kestrel or a sparrow under 800 dollars, nothing heavy", "how many?", "order it")
    call = process(spoken_call(joined(study), *said), rating=True)
    call.task.goal = {"constraints": {"price": '{"under": 800}'}, "requests": []}
    call.task.save()
    wishes = {
        "family": {"any_of": ["kestrel", "sparrow"]},
        "price": {"under": 800},
        "weightrange": {"none_of": ["heavy"]},
    }
    for kind in ("jsonl", "csv", "dstc2", "convlab"):
        command("export", "trial", "--format", kind, "--out", tmp_path / kind)

    (record,) = lines(tmp_path / "jsonl" / "calls.jsonl")
    believed = (each for each in record["turns"][0]["belief"] if each["probability"] > 0.5)
    assert {each["slot"]: json.loads(each["value"]) for each in believed} == wishes
    assert "under" in pd.read_csv(tmp_path / "csv" / "calls.csv")["task_constraints"][0]

    label = json.loads((call_folders(tmp_path / "dstc2")[0] / "label.json").read_text())
    assert label["turns"][0]["wish-labels"] == wishes and not label["turns"][0]["goal-labels"]
    assert label["task-information"]["goal"]["wishes"] == {"price": {"under": 800}}

    with zipfile.ZipFile(tmp_path / "convlab" / "data.zip") as archive:
        (dialogue,), ontology = (
            json.loads(archive.read(f"data/{name}.json")) for name in ("dialogues", "ontology")
        )
    assert dialogue["turns"][1]["wishes"] == wishes
    assert dialogue["turns"][1]["state"]["laptops"]["weightrange"] == "light weight|mid weight"
    slots = ontology["domains"]["laptops"]["slots"]
    for turn in dialogue["turns"]:
        for kind, acts in turn["dialogue_acts"].items():
            for act in acts:
                assert act["intent"] in ontology["intents"] and act["slot"] in ("", *slots)
                if kind == "categorical":
                    assert set(act["value"].split("|")) <= set(
                        slots[act["slot"]]["possible_values"]
                    )


def test_a_late_answer_is_exported_apart_from_ratings(make_study, command, tmp_path):
    call = typed_call(make_study(spot_check_rate=1, questions=[{"text": "Why?", "after": "call"}]))
    LateAnswer.objects.create(call=call, success=False, answers={"Why?": "Slow"})
    for name, flags, answers in (("private", (), 1), ("public", ("--for-publication",), 0)):
        command("export", "trial", "--format", "jsonl", "--out", tmp_path / name, *flags)
        (row,) = lines(tmp_path / name / "calls.jsonl")
        assert (row["rating"], row["late_rating"]) == (None, False)
        assert row["late_answers"] == [{"question": "Why?", "answer": "Slow"}] * answers


def test_an_export_in_progress_is_where_the_sweep_can_find_it(make_study, tmp_path):
    study, noted = make_study(), []
    typed_call(study)

    def look(share):
        noted.extend(note.read_text() for note in settings.CALLROOM_HOME.glob("unfinished/*"))
        assert noted == [str(folder) for folder in tmp_path.iterdir()]

    writing.export(study, Selection(format="jsonl"), tmp_path / "out", look)
    assert noted
