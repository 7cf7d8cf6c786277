"""Whether a call met its scenario, and whether a scenario can tell a good agent from a mute one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.scoring.answers import answer_in, is_answer, is_yes_no
from dialogue.worlds.playing import LocalWorld
from dialogue.worlds.scenarios import Scenario, Scenarios, refuse

MAX_PINNED_BYTES = 100_000_000
NEEDS_AN_ANSWER = (
    "Its actions change nothing, so an agent that said nothing would meet it. Give it an answer "
    "that can only be had in the call: not a yes or a no, and nothing that the card, the "
    "greeting or a question says."
)


@dataclass(frozen=True)
class ScenarioFinding:
    # None with no world.
    state_matches: bool | None
    # For each question of the note.
    right: dict[str, bool]

    @property
    def success(self) -> bool | None:
        """None where there is nothing to go by."""
        if self.state_matches is None and not self.right:
            return None
        return self.state_matches is not False and all(self.right.values())


def judge(
    scenario: Scenario,
    state_matches: bool | None,
    note: Mapping[str, str],
    language: Language = ENGLISH,
) -> ScenarioFinding:
    written = {_key(question): text for question, text in note.items()}
    right = {
        question: is_answer(
            note.get(question, written.get(_key(question), "")), true, question, language
        )
        for question, true in scenario.answers.items()
    }
    return ScenarioFinding(state_matches, right)


def note_from_replies(
    scenario: Scenario, replies: Iterable[str], language: Language = ENGLISH
) -> dict[str, str]:
    """For a call with nobody to take a note: each right answer that the agent said."""
    said = " ; ".join(replies)
    return {key: answer_in(said, true, key, language) for key, true in scenario.answers.items()}


def _key(question: str) -> str:
    return " ".join(question.casefold().split())


def is_met_by_silence(
    world: LocalWorld, scenario: Scenario, greeting: str = "", language: Language = ENGLISH
) -> bool:
    world.toolset(scenario)
    shown = " ".join([scenario.card, greeting, *scenario.answers])
    return world.data.changes_nothing(scenario.id) and all(
        is_yes_no(true, language) or answer_in(shown, true, question, language)
        for question, true in scenario.answers.items()
    )


def check_scenarios(
    world: LocalWorld | None, scenarios: Scenarios, greeting: str = "", language: Language = ENGLISH
) -> None:
    """Play each one's own actions, and name all that are unfit for a study."""
    refuse(
        [
            f"{scenarios.places[scenario.id]} ('{scenario.id}'), {mistake}"
            for scenario in scenarios.values()
            for mistake in _mistakes(world, scenario, greeting, language)
        ]
    )
    if world and len(world.data.to_bytes()) > MAX_PINNED_BYTES:
        limit = f"{MAX_PINNED_BYTES // 1_000_000} MB"
        raise InputError(f"What the scenarios' states do not share may take {limit} in all.")


def _mistakes(
    world: LocalWorld | None, scenario: Scenario, greeting: str, language: Language
) -> Iterator[str]:
    if not world:
        if scenario.actions:
            yield "actions: They need a world. Name one, or leave them out."
        return
    try:
        world.toolset(scenario)
    except InputError as error:
        yield f"start: {error}"
        return
    yield from (failures := world.failures[scenario.id])
    if not failures and is_met_by_silence(world, scenario, greeting, language):
        yield f"answers: {NEEDS_AN_ANSWER}"
