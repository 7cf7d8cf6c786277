"""What each call counts as, in each outcome. No arm gains by losing a call.

A call that the arm broke takes the worst value. So does the rating of one whose caller walked out
and gave none. Where only some calls are drawn for a rating, those correct the reward model's
predictions for all. Every report carries a copy of this file, so it needs only numpy.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from trial_site.analysis.corrected import Corrected
from trial_site.analysis.intervals import Sample
from trial_site.studies.measure import Measure

# Of these rules. A preregistration names it, and its study is analysed by that version too.
# In version 1, a walk-out's rating was missing, and a broken call kept its own turns.
# Up to version 2, the ratings that a model asked for were left out, and no prediction was used.
VERSION = 3
WALK_OUTS = ("page_closed", "caller_silent")

# A row for each call that has ended, in that order. What a call lacks is NaN.
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Setting:
    """What the figures need to know of a study."""

    # The learners of each arm, by its name.
    arms: dict[str, list[int]]
    learning: Collection[str]
    measures: Mapping[str, Measure]
    calls_in_block: int = 1


@dataclass(frozen=True)
class CallColumns:
    """Some of a study's calls."""

    setting: Setting
    columns: Columns
    rows: np.ndarray
    # Those that scored its calls, by when each was last used.
    scorers: tuple[str, ...] = ()
    version: int = VERSION
    without_excluded: bool = False
    _taken: Columns = field(default_factory=dict, init=False)
    _samples: dict[str, Sample] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._taken:
            self._taken[name] = self.columns[name][self.rows]
        return self._taken[name]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def arms(self) -> dict[str, list[int]]:
        return self.setting.arms

    @property
    def measures(self) -> Mapping[str, Measure]:
        return self.setting.measures

    @property
    def has_scenarios(self) -> bool:
        return bool((self["scenario"][:1] != "").any())

    def where(self, chosen: np.ndarray) -> "CallColumns":
        return replace(self, rows=self.rows[chosen])

    def of_arm(self, name: str) -> "CallColumns":
        return self.where(self["arm"] == list(self.arms).index(name))

    def all_ended(self) -> "CallColumns":
        """With the calls that do not count, and those of excluded workers."""
        return replace(self, rows=np.arange(len(self.columns["learner"])), without_excluded=False)

    def kept(self) -> "CallColumns":
        """Without excluded workers. The other calls keep their numbers."""
        excluded = self["excluded"]
        return replace(self.where(~excluded), without_excluded=bool(excluded.any()))

    def with_column(self, name: str, values: np.ndarray) -> "CallColumns":
        column = np.full(len(self.columns["learner"]), np.nan)
        column[self.rows] = values
        return replace(self, columns=self.columns | {name: column})

    def numbered(self) -> "CallColumns":
        """Each learner's calls count from 1, in each phase. A lost one has the next call's."""
        numbers, runs = np.zeros(len(self)), 2 * self["learner"] + self["evaluation"]
        for own in (runs == each for each in np.unique(runs)):
            numbers[own] = self["counted"][own].cumsum() + ~self["counted"][own]
        return self.with_column("number", numbers)

    def as_in_version(self, version: int) -> "CallColumns":
        values = _values(self.columns, self.setting, self.scorers, version)
        return replace(self, columns=self.columns | values, version=version)

    def asked_for(self, key: str) -> np.ndarray:
        """The calls in which a worker was to give this value, with a chance that is known."""
        return self[f"{key}, asked"]

    def is_corrected(self, key: str) -> bool:
        """Whether predictions stand in for some of these calls' values."""
        by_rating = self.version > 2 and self.measures[key].fact == "rating"
        return by_rating and bool((self["chance"] < 1).any())

    @cached_property
    def _corrected(self) -> tuple[np.ndarray, Corrected | None]:
        """Of one arm: the calls that its rated success is about, and their values."""
        ratings, lost, drawn = self["rated"] / 100, self["lost"], self.asked_for("rated")
        chances, given = self["chance"].copy(), drawn & ~lost & ~np.isnan(ratings)
        # With no chance on record, only spot checks tell of a call, and a lost one is sure.
        if (unknown := np.isnan(chances) & ~lost).any():
            chances[unknown] = drawn[unknown].mean()
        drawn, chances = drawn | np.isnan(chances), np.nan_to_num(chances, nan=1)
        about = chances > 0
        if not given.any():
            return np.zeros(len(self), bool), None
        usual = np.average(ratings[given], weights=1 / chances[given])
        predictions = np.where(lost, 0, np.nan_to_num(self["predicted_rating"], nan=usual))
        return about, Corrected.of(*(e[about] for e in (ratings, predictions, chances, drawn)))

    def values(self, key: str) -> np.ndarray:
        """Of one arm's calls. A corrected one means nothing alone, but their mean is right."""
        if not self.is_corrected(key):
            return self[key]
        (about, found), values = self._corrected, np.full(len(self), np.nan)
        values[about] = found.values if found else ()
        if not (measure := self.measures[key]).is_return:
            return values
        return measure.best * values / 100 - np.where(
            self["broken"], -measure.worst, self["turn_count"]
        )

    def weights(self, key: str) -> np.ndarray:
        """How many calls each value stands for. Zero where there is none."""
        known, given_with = ~np.isnan(self.values(key)), self.measures[key].given_with
        if given_with == "questionnaire":
            caller = np.unique(self["caller"], return_inverse=True)[1]
            return known / np.maximum(1, np.bincount(caller, known))[caller]
        if given_with != "rating" or self.version == 1 or self.is_corrected(key):
            return known.astype(float)
        # Every lost call is seen, but of the others only those that were drawn for a rating.
        stayed = ~self["lost"]
        drawn, system = stayed & self.asked_for(key), self["system"]
        if stayed.any() and not drawn.any():
            return np.zeros(len(self))
        every, sampled = np.bincount(system, stayed)[system], np.bincount(system, drawn)[system]
        stands_for = np.where(stayed, every / np.maximum(1, sampled), 1)
        return stands_for * known * ((sampled > 0) | (every == 0))

    def count(self, key: str) -> int:
        return int(np.count_nonzero(self.weights(key)))

    def sample(self, key: str) -> Sample:
        """Of one arm's calls."""
        if key not in self._samples:
            weights, measure = self.weights(key), self.measures[key]
            known = weights > 0
            # A block's calls go to several learners, so its answers are about them all.
            systems = self["system"][known] * (measure.about == "call")
            values, callers = self.values(key)[known], self["caller"][known]
            by_scenario = measure.about == "call" and self.version > 2 and self.has_scenarios
            scenarios = self["scenario"][known] if by_scenario else None
            sample = Sample.of(values, systems, callers, weights[known], scenarios)
            if self.is_corrected(key) and (found := self._corrected[1]) and found.skew:
                sample = replace(sample, skew=found.skew.times(measure.best / 100))
            self._samples[key] = sample
        return self._samples[key]


def counted_calls(facts: Columns, setting: Setting) -> CallColumns:
    """`facts` have the names of an export's columns, but `learner` is a number."""
    columns, reasons = dict(facts), facts["end_reason"]
    for name in ("counted", "credited", "excluded", "evaluation", "rating_is_unbiased"):
        columns[name] = facts[name] == 1
    if turns := setting.measures.get("turns"):
        # A voice agent has no limit of turns, and no call may count worse than a broken one.
        columns["turn_count"] = np.minimum(facts["turn_count"], turns.worst)
    columns["outage"], columns["failed"] = reasons == "outage", reasons == "arm_failure"
    # An outage counts in no figure, but for the one that takes outages as failures.
    columns["broken"] = columns["failed"] | columns["outage"]
    columns["walked_out"] = np.isin(reasons, WALK_OUTS) & columns["counted"]
    columns["lost"] = columns["broken"] | columns["walked_out"]
    columns["arm"], columns["system"] = np.zeros((2, len(reasons)), int)
    for place, (name, learners) in enumerate(setting.arms.items()):
        for number, learner in enumerate(learners):
            own = facts["learner"] == learner
            # Learners of an arm that does not learn are one system, and differ by chance alone.
            columns["arm"][own], columns["system"][own] = place, number * (name in setting.learning)
    columns["chance"] = _usable_chances(columns)
    scored = columns["counted"] & (facts["scorer"] != "")
    scorers = tuple(dict.fromkeys(facts["scorer"][scored][::-1].tolist()))[::-1]
    if scorers:
        # An outage has no score, and goes with the call before it.
        latest = np.maximum.accumulate(np.where(scored, np.arange(len(scored)), np.argmax(scored)))
        columns["scorer"] = facts["scorer"][latest]
    setting = replace(setting, measures=dict(_for_each_scorer(setting.measures, scorers)))
    columns |= _values(columns, setting, scorers, VERSION)
    return CallColumns(setting, columns, np.flatnonzero(columns["counted"]), scorers).numbered()


def _usable_chances(calls: Columns) -> np.ndarray:
    """An arm that would never have asked about some call has asked about a biased sample."""
    chances, runs = calls["rating_chance"], 2 * calls["arm"] + calls["evaluation"]
    return np.where(np.isin(runs, runs[chances == 0]) | calls["broken"], np.nan, chances)


def key_by(key: str, scorer: str, scorers: tuple[str, ...]) -> str:
    """No figure pools two scorers. The latest has the plain key, and each other one its own."""
    return key if scorer == scorers[-1] else f"{key}-{scorer.replace('/', '-')}"


def _for_each_scorer(
    measures: Mapping[str, Measure], scorers: tuple[str, ...]
) -> Iterator[tuple[str, Measure]]:
    for key, measure in measures.items():
        if not (measure.is_scored and len(scorers) > 1):
            yield key, measure
            continue
        for scorer in reversed(scorers):
            name, comma, unit = measure.title.partition(",")
            title = f"{name} ({scorer}){comma}{unit}"
            yield key_by(key, scorer, scorers), replace(measure, title=title)


def _values(calls: Columns, setting: Setting, scorers: tuple[str, ...], version: int) -> Columns:
    values: Columns = {}
    measures, broken = setting.measures, calls["broken"]
    lost = calls["lost"] if version > 1 else broken & calls["rating_is_unbiased"]
    for key, measure in measures.items():
        if key != measure.key:
            continue
        if measure.given_with == "questionnaire":
            values |= _scores(calls, measure, setting.calls_in_block)
            continue
        own = measure.scale * calls[measure.fact]
        if measure.given_with:
            asked = calls["evaluation" if measure.fact == "quality" else "rating_is_unbiased"]
            if version > 2:
                asked = asked | ((calls["asked"] == 1) & (calls["chance"] > 0))
            # Any other rating was asked for by a model's own choice or by a timeout.
            own = np.where(lost, np.nan_to_num(own), np.where(asked, own, np.nan))
            values[f"{key}, asked"] = asked
        if measure.is_return:
            own = measure.best * own - calls["turn_count"]
        if key in ("reply_time", "response_rate"):
            own = np.where(calls["got_no_answer"] == 1, measure.worst, own)
        if version > 1:
            own = np.where(broken, measure.worst, own)
        if key == "quality":
            own = np.where(calls["evaluation"], own, np.nan)
        if key == "verdict":
            predicts = np.unique(calls["arm"][~np.isnan(calls[measure.fact])])
            own = np.where(np.isin(calls["arm"], predicts), own, np.nan)
        values[key] = own
        for scorer in scorers if measure.is_scored else ():
            values[key_by(key, scorer, scorers)] = np.where(calls["scorer"] == scorer, own, np.nan)
    return values


def beside_calls(
    wanted: Iterable[object], keys: Iterable[object], scores: np.ndarray
) -> np.ndarray:
    """For each call, the score under its key: the id of that call, or of its caller."""
    by_key = dict(zip(keys, scores.tolist(), strict=True))
    return np.array([by_key.get(each, np.nan) for each in wanted], float)


def _scores(calls: Columns, measure: Measure, calls_in_block: int) -> Columns:
    """A score stands at the last call that counts among those that it is about."""
    places = np.arange(len(calls["caller"]))
    occasion = places if measure.about == "call" else _occasions(calls, measure, calls_in_block)
    given, last = np.full(len(places), np.nan), np.full(len(places), -1)
    answered, counted = ~np.isnan(calls[measure.fact]), calls["counted"]
    given[occasion[answered]] = calls[measure.fact][answered]
    np.maximum.at(last, occasion[counted], places[counted])
    asked = last[occasion] == places
    scores = np.where(asked, given[occasion], np.nan)
    scores[calls["outage"] & (measure.about == "call")] = measure.worst
    return {measure.key: scores, f"{measure.key}, asked": asked}


def _occasions(calls: Columns, measure: Measure, calls_in_block: int) -> np.ndarray:
    caller = np.unique(calls["caller"], return_inverse=True)[1]
    if measure.about == "study" or not calls_in_block:
        return caller
    order = np.argsort(caller, kind="stable")
    before = calls["credited"][order].cumsum() - calls["credited"][order]
    before -= before[np.searchsorted(caller[order], caller[order])]
    block = (before // calls_in_block)[np.argsort(order)]
    return np.unique(caller * (block.max(initial=0) + 1) + block, return_inverse=True)[1]
