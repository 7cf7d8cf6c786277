"""An agenda-based simulated caller (after Schatzmann et al., 2007), with limited patience."""

from dataclasses import dataclass, replace
from random import Random

from dialogue.acts import DONTCARE, NAME, THIS, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.goals import VARIED_SHARE, Goal, draw_goal, has_extreme, vary
from dialogue.domains.wishes import is_plain, read_wish
from dialogue.pipeline.full_acts import SystemTurn


@dataclass(frozen=True)
class Habits:
    """How a population behaves. All but `patience` are probabilities."""

    # The range of how many wasted turns, over the whole call, make a caller give up.
    patience: tuple[int, int] = (4, 6)
    volunteers_constraint: float = 0.45
    asks_together: float = 0.4
    changes_mind: float = 0.2
    has_no_fallback: float = 0.2
    asks_by_name: float = 0.05
    # Rules a value out, takes either of two, or limits an amount.
    has_varied_wishes: float = VARIED_SHARE
    # Says something off the point, asks for a repeat, or starts again.
    digresses: float = 0.04
    agrees_to_mistake: float = 0.1
    # Says what is wrong with an offer, but not what they want.
    only_objects: float = 0.1
    checks_offer: float = 0.05
    # Takes an offer although it was said not to meet a wish, or was not said to meet one.
    overlooks_mismatch: float = 0.0
    takes_on_trust: float = 0.0
    thanks_first: float = 0.1
    # Opens with a greeting alone. Says "okay" or "thanks" to a reply, and waits.
    only_greets: float = 0.0
    only_acknowledges: float = 0.0
    # Asks for another offer, in place of stating the wish that this one left out.
    asks_on: float = 0.0
    # Finds that the details given are no good, and says no. No shipped model has met this failure.
    disappointed: float = 0.0
    # The others hang up without a word, content or not.
    bye_when_done: float = 0.8
    bye_when_giving_up: float = 0.3


# In the two papers a goal has one value for each slot.
PAPERS_HABITS = Habits(has_varied_wishes=0.0)
# Callers unlike those that the shipped models were trained on: terse, curt and easily put off.
BRUSQUE = replace(
    PAPERS_HABITS,
    patience=(3, 4),
    volunteers_constraint=0.15,
    asks_together=0.9,
    changes_mind=0.4,
    digresses=0.1,
    checks_offer=0.2,
    thanks_first=0.0,
    bye_when_done=0.3,
    bye_when_giving_up=0.7,
)
# Their calls are long, and yet go well.
RAMBLING = replace(
    PAPERS_HABITS,
    patience=(12, 18),
    checks_offer=0.25,
    only_greets=0.5,
    only_acknowledges=0.25,
    asks_on=0.25,
)


def draw_caller_goal(domain: Domain, habits: Habits, rng: Random) -> Goal:
    """A task's goal, or one that only callers of their own accord have."""
    goal = draw_goal(domain, rng, habits.has_varied_wishes)
    if rng.random() < habits.asks_by_name:
        return Goal({NAME: rng.choice(domain.names)}, goal.requests)
    if goal.first_choice:
        return Goal(goal.opening, goal.requests) if rng.random() < habits.has_no_fallback else goal
    if rng.random() < habits.changes_mind and not has_extreme(goal.constraints):
        return replace(goal, first_choice=vary(domain, goal.constraints, rng, matching=True))
    return goal


class AgendaCaller:
    """Knows only its goal and what the system has said; it never looks at the belief."""

    def __init__(self, domain: Domain, goal: Goal, habits: Habits, rng: Random) -> None:
        self._domain, self._goal, self._habits, self._rng = domain, goal, habits, rng
        self._wants = goal.opening
        # The slots whose wishes are yet to be stated.
        self._agenda: list[str] = []
        self._fill_agenda()
        self._patience = rng.randint(*habits.patience)
        self._wasted = 0
        self._was_on_task = True
        self._milestones: set[tuple[object, ...]] = set()
        self._last: Acts = ()
        self._told: dict[int, dict[str, str]] = {}
        self._accepted: list[int] = []
        self._no_other = False
        self._finished = False
        self.has_left = False
        self.is_disappointed = False

    def respond(self, system: SystemTurn) -> Acts | None:
        """The caller's next acts, or None if they hang up without speaking."""
        if self.has_left or system.acts[0].kind == "bye":
            return None
        if self.is_disappointed:
            return self._leave(self._habits.bye_when_done, (Act("thankyou"), Act("bye")))
        milestones = len(self._milestones)
        acts = self._answer(system)
        self._wasted += self._was_on_task and len(self._milestones) == milestones
        if self._finished:
            return self._leave(self._habits.bye_when_done, (Act("thankyou"), Act("bye")))
        if self._wasted >= self._patience:
            return self._leave(self._habits.bye_when_giving_up, (Act("bye"),))
        self._last = acts
        digresses = self._chance(self._habits.digresses)
        # A caller does not hold their own small talk and double checks against the system.
        self._was_on_task = not digresses and acts[0].kind not in ("thankyou", "ack", "confirm")
        if digresses:
            return self._digress()
        self._agenda = [slot for slot in self._agenda if not set(self._inform(slot)) <= set(acts)]
        return acts

    def _answer(self, system: SystemTurn) -> Acts:
        first = system.acts[0]
        if system.row is not None and first.kind != "compare":
            acts = self._consider(system.row, system.acts)
            is_content = self._accepted[-1:] == [system.row] and not self.is_disappointed
            if is_content and not self._finished and self._has(self._habits.only_acknowledges):
                return (Act(self._rng.choice(("ack", "thankyou"))),)
            return acts
        if first.kind in ("request", "select", "expl-conf"):
            # Each slot may be asked for once and checked once; more is a waste.
            self._reach(first.kind == "request", first.slot, self._wants.get(first.slot))
        match first.kind:
            case "welcomemsg" | "restart":
                self._reach("opened")
                self._fill_agenda()
                if self._has(self._habits.only_greets):
                    return (Act("hello"),)
                hello = (Act("hello"),) if self._chance(0.1) else ()
                return (*hello, *self._carry_on())
            case "request" | "select":
                return self._state(first.slot, asked=True, afresh=first.kind == "select")
            case "expl-conf" if first.value == self._wants.get(first.slot, DONTCARE):
                return (Act("affirm"), *self._volunteer(first.slot))
            case "expl-conf" if self._chance(self._habits.agrees_to_mistake):
                return (Act("affirm"),)
            case "expl-conf":
                correction = self._state(first.slot) if self._chance(0.7) else ()
                return (Act("negate"), *correction)
            case "canthelp" | "canthelp.exception":
                return self._take_refusal(system.acts)
            case "repeat" if self._last:
                return self._last
        return self._carry_on()

    def _consider(self, row: int, acts: Acts) -> Acts:
        told = self._told.setdefault(row, {})
        told |= {act.slot: act.value for act in acts if act.kind in ("offer", "inform", "unknown")}
        wrong = [slot for slot in self._wants if slot in told and not self._suits(slot, told)]
        if wrong and not self._lets_pass(row, self._habits.overlooks_mismatch):
            slot = self._rng.choice(wrong)
            plain = is_plain(self._wants[slot]) and told[slot]
            objection = (
                (Act("deny", slot, self._domain.slots[slot].items(told[slot])[0]),) if plain else ()
            )
            if slot != NAME and objection and self._chance(self._habits.only_objects):
                return objection
            prefix = self._rng.choice([(), (), (Act("negate"),), (Act("reqalts"),), objection])
            return (*prefix, *self._state(slot, afresh=True))
        untold = [slot for slot in self._wants if slot not in told]
        if untold and not self._lets_pass(row, self._habits.takes_on_trust):
            if self._has(self._habits.asks_on):
                return (Act("reqalts"),)
            return self._rng.choice([self._check(untold[0]), self._state(untold[0])])
        if has_extreme(self._wants) and row not in self._accepted:
            # Only the system can know which is the cheapest, so its wishes must be the caller's.
            went_by = {act.slot: act.value for act in acts if act.kind == "went_by"}
            slots = dict.fromkeys([*self._wants, *went_by])
            if wrong := [slot for slot in slots if self._wants.get(slot) != went_by.get(slot)]:
                return self._state(self._rng.choice(wrong), afresh=bool(went_by))
        self._agenda = []
        if self._wants != self._goal.constraints:
            return self._fall_back()
        if row not in self._accepted:
            self._accepted.append(row)
            self._reach("offered", min(len(self._accepted), 1 + self._goal.wants_alternative))
        self._accepted.sort(key=lambda accepted: accepted == row)
        for slot in told.keys() & set(self._goal.requests):
            self._reach("told", slot)
        return self._carry_on()

    def _lets_pass(self, row: int, probability: float) -> bool:
        """Whoever has taken an offer stays with it."""
        return bool(probability) and (row in self._accepted or self._chance(probability))

    def _take_refusal(self, acts: Acts) -> Acts:
        refused = {act.slot: act.value for act in acts if act.kind == "canthelp"}
        wrong = [slot for slot, value in refused.items() if self._wants.get(slot) != value]
        if wrong:
            return self._state(self._rng.choice(wrong), afresh=True)
        if any(act.kind == "canthelp.exception" for act in acts):
            self._no_other = bool(self._accepted)
            self._reach("no other", self._no_other)
            return self._carry_on()
        if self._wants != self._goal.constraints:
            return self._fall_back()
        self._finished = True
        return ()

    def _fall_back(self) -> Acts:
        self._wants = dict(self._goal.constraints)
        self._reach("fell back")
        changed = tuple(act for slot in self._goal.first_choice for act in self._inform(slot))
        self._agenda = [slot for slot in self._agenda if slot not in self._goal.first_choice]
        return (Act("reqalts"), *changed) if self._chance(0.5) else changed

    def _carry_on(self) -> Acts:
        """Take the next step of the goal unprompted."""
        if not self._accepted:
            slot = self._agenda[0] if self._agenda else self._rng.choice(list(self._wants))
            with_name = slot == NAME and self._chance(0.6)
            return (*self._state(slot), *(self._ask(self._goal.requests) if with_name else ()))
        if self._goal.wants_alternative and len(self._accepted) < 2 and not self._no_other:
            return (Act("reqalts"),)
        told = self._told[self._accepted[-1]]
        if missing := tuple(slot for slot in self._goal.requests if slot not in told):
            slot = self._rng.choice(list(self._wants))
            if slot != NAME and self._chance(self._habits.checks_offer):
                return self._check(slot)
            return self._ask(missing)
        if self._chance(self._habits.disappointed):
            self.is_disappointed = True
            return (Act("negate"),)
        if self._last != (Act("thankyou"),) and self._chance(self._habits.thanks_first):
            return (Act("thankyou"),)
        self._finished = True
        return ()

    def _ask(self, slots: tuple[str, ...]) -> Acts:
        together = self._chance(self._habits.asks_together)
        return tuple(Act("request", slot) for slot in (slots if together else slots[:1]))

    def _suits(self, slot: str, told: dict[str, str]) -> bool:
        measure = self._domain.measures.get(slot)
        number = measure.numbers.get(told[slot]) if measure else None
        values = self._domain.slots[slot].items(told[slot])
        return bool(told[slot]) and read_wish(self._wants[slot]).admits(values, number)

    def _check(self, slot: str) -> Acts:
        wish = self._wants[slot]
        return (Act("confirm", slot, wish) if is_plain(wish) else Act("request", slot),)

    def _state(self, slot: str, asked: bool = False, afresh: bool = False) -> Acts:
        """`afresh` clears a wrong wish that the right one would only amend: "any, but not Thai"."""
        if asked and slot not in self._wants and self._chance(0.8):
            return (Act("inform", THIS, DONTCARE), *self._volunteer(slot))
        acts = self._inform(slot)
        cleared = (Act("inform", slot, DONTCARE),) if afresh and acts[0].kind != "inform" else ()
        return (*cleared, *acts, *self._volunteer(slot))

    def _volunteer(self, besides: str) -> Acts:
        return tuple(
            act
            for slot in self._agenda
            if slot != besides and self._chance(self._habits.volunteers_constraint)
            for act in self._inform(slot)
        )

    def _inform(self, slot: str) -> Acts:
        return read_wish(self._wants.get(slot, DONTCARE)).acts(slot)

    def _fill_agenda(self) -> None:
        self._agenda = list(self._wants)
        self._rng.shuffle(self._agenda)

    def _digress(self) -> Acts:
        if not self._accepted and self._chance(0.15):
            return (Act("restart"),)
        return self._rng.choice([(), (), (Act("repeat"),), (Act("ack"),), (Act("hello"),)])

    def _leave(self, politeness: float, farewell: Acts) -> Acts | None:
        self.has_left = True
        return farewell if self._chance(politeness) else None

    def _reach(self, *milestone: object) -> None:
        self._milestones.add(milestone)

    def _has(self, habit: float) -> bool:
        """No number is drawn for a habit that they lack, so their calls stay as they were."""
        return bool(habit) and self._chance(habit)

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability
