"""One simulated call, through the same turn loop as a live one."""

from dataclasses import dataclass, field
from random import Random

from dialogue.acts import Acts
from dialogue.domains.domain import Domain
from dialogue.full_acts import SystemTurn
from dialogue.goals import Goal, objective_success
from dialogue.loop import Exchange, Policy, take_turn
from dialogue.simulation.caller import AgendaCaller, Habits, draw_caller_goal
from dialogue.simulation.channel import ErrorChannel
from dialogue.state import State
from dialogue.tracker import Tracker


@dataclass(frozen=True)
class SimulatedCall:
    goal: Goal
    # What the caller really said in each turn, before the channel.
    said: tuple[Acts, ...]
    exchanges: tuple[Exchange, ...]
    objective: bool


@dataclass(frozen=True)
class Simulator:
    domain: Domain
    tracker: Tracker
    error_rate: float = 0.15
    habits: Habits = field(default_factory=Habits)

    def call(self, policy: Policy, rng: Random) -> SimulatedCall:
        goal = draw_caller_goal(self.domain, self.habits, rng)
        caller = AgendaCaller(self.domain, goal, self.habits, rng)
        channel = ErrorChannel(self.domain, self.error_rate)
        state = State()
        system = SystemTurn(state.system_acts)
        said, exchanges = [], []
        while (acts := caller.respond(system)) is not None:
            heard = channel.transmit(acts, rng)
            exchange = take_turn(self.domain, self.tracker, policy, state, heard, rng)
            said.append(acts)
            exchanges.append(exchange)
            state, system = exchange.state, exchange.system
            if exchange.ends_call:
                break
        success = objective_success(self.domain, goal, (each.system for each in exchanges))
        return SimulatedCall(
            goal, tuple(said), tuple(exchanges), success and not caller.is_disappointed
        )
