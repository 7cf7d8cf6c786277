"""Template generation: the system's acts as English, to show and to speak."""

from random import Random

from dialogue.acts import Acts
from dialogue.domains.domain import Domain
from dialogue.pipeline.generation.cells import spoken_cells
from dialogue.pipeline.generation.sentences import notice, sentences
from dialogue.pipeline.generation.writer import Writer
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.state import LIKELY, State
from dialogue.responder import Reply
from dialogue.speech.aloud import read_aloud
from dialogue.speech.aloud.spelling import spell_out
from dialogue.words import words

__all__ = [
    "Templates",
    "greeting",
    "prompt_after_silence",
    "read_aloud",
    "spell_out",
    "spoken",
]


def greeting(domain: Domain) -> Reply:
    text = Writer(domain, Random(0)).say("welcome")
    return Reply(text, read_aloud(text))


def prompt_after_silence(domain: Domain, state: State) -> Reply:
    """It belongs to no turn, so it changes no belief and costs no reward."""
    writer = Writer(domain, Random(state.turns))
    reminder = writer.question(state.system_acts) or writer.help(state)
    text = f"{writer.say('silence')} {reminder}"
    return Reply(text, read_aloud(text))


class Templates:
    """The usual generator, in the domain's own wording."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain

    def reply(self, exchange: Exchange, rng: Random) -> str:
        return _reply_to(self._domain, exchange, rng)


def spoken(domain: Domain, text: str, acts: Acts) -> Reply:
    return Reply(text, read_aloud(text, spoken_cells(domain, acts)))


def _reply_to(domain: Domain, exchange: Exchange, rng: Random) -> str:
    """A turn with no act gets an apology, unless it was on the topic and the reply moves it on."""
    acts, heard = exchange.system.acts, exchange.situation.heard
    # "I'm looking for one" carries no act, but it was no mishearing.
    on_topic = bool(heard) and not {*domain.nouns, domain.plural}.isdisjoint(words(heard[0].text))
    writer = Writer(domain, rng)
    said = [notice(writer, act) for act in acts if act.kind in ("cannot", "note")]
    if later := {act.slot: act.value for act in acts if act.kind == "later"}:
        said.append(writer.say("later", description=domain.describe(later)))
    said += sentences(writer, exchange)
    action = exchange.decision.action.kind
    moves_on = on_topic and action in ("request", "help") and not exchange.state.offered
    if not (exchange.situation.caller_acts or moves_on or action == "pardon"):
        said.insert(0, writer.say("not_understood"))
    if exchange.ends_call and not exchange.said_goodbye:
        said = [*(said if exchange.system.row is not None else []), writer.say("out_of_turns")]
    text = " ".join(sentence[0].upper() + sentence[1:] for sentence in said)
    if text == exchange.before.last_reply and not _first_repeat(exchange):
        text = f"{writer.say('again')} {text}"
    return text


def _first_repeat(exchange: Exchange) -> bool:
    """The same words twice running are right only for a calm caller who asks for them once."""
    asked_before = exchange.before.belief.heard.get("repeat", 0.0) > LIKELY
    calm = not exchange.situation.said("frustrated")
    return exchange.decision.action.kind == "repeat" and calm and not asked_before
