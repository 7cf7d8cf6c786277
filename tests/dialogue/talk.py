"""A typed call to a dialogue system."""

from functools import cache

from callroom.parts import catalogue
from dialogue.acts import TextHypothesis
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from policy.baselines import HandWritten


class Talk:
    def __init__(self, system):
        self.system, self.state = system, State()

    def say(self, *lines):
        """The reply to the last line."""
        for line in lines:
            self.answer = self.system.answer(self.state, [TextHypothesis(line, 1.0)])
            self.state = self.answer.exchange.state
        return self.answer.reply.text

    @property
    def goal(self):
        return self.state.belief.likeliest_goal()

    @property
    def venue(self):
        return self.system.domain.entities[self.state.offered[-1]]

    @property
    def matches(self):
        rows = sorted(self.answer.exchange.situation.matches)
        return [self.system.domain.entities[row] for row in rows]

    def rows(self, test):
        return [row for row in self.system.domain.entities if test(row)]


@cache
def shipped(name):
    return system_for(catalogue.find_domain(name))


def system_for(domain):
    return DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())


def talk_to(name):
    return Talk(shipped(name))


def dollars(row):
    return int(row["price"].removeprefix("$"))
