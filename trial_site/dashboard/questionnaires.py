"""The page of a study's questionnaires: scores, reliability, and each question's answers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from django.http import Http404, HttpRequest, HttpResponse, QueryDict

from trial_site.analysis.call_columns import columns_of
from trial_site.analysis.call_facts import load_facts
from trial_site.analysis.main_comparison import main_result
from trial_site.analysis.questionnaires import Answered, Score, load_answers, respondents, scores_in
from trial_site.analysis.reliability import ArmScore
from trial_site.analysis.results import furthest_common_call
from trial_site.calls.models import Rating
from trial_site.dashboard.comparison import compare, withheld_measure
from trial_site.dashboard.large_studies import Context, render_figures
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.questionnaires.definition import MOMENTS, Item, Questionnaire
from trial_site.studies.access import for_researchers, may_change
from trial_site.studies.models import Study
from trial_site.studies.outcomes import compares_arms

_LATEST_TEXTS, _LATEST_SINGLE = 10, 5000


@dataclass(frozen=True)
class _Section:
    title: str
    about: str
    tables: list[FigureTable]
    # By question.
    texts: dict[str, list[str]]


@for_researchers
def questionnaires(request: HttpRequest, study: Study) -> HttpResponse:
    """One at a time, so that a study with many opens as fast as any."""
    names = _names(study)
    shown = request.GET.get("of", next(iter(names), None))
    if names and shown not in names:
        raise Http404

    def figures() -> Context:
        return {"section": None if shown is None else _section(request.GET, study, shown)}

    rest = {"names": names, "shown": shown, "may_change": may_change(request.user, study)}
    return render_figures(request, study, "dashboard/questionnaires.html", figures, rest)


def table_of(choices: QueryDict, study: Study, key: str) -> FigureTable:
    """A key is a questionnaire's name, after `scores-`, `differences-` or `answers-`."""
    name = key.partition("-")[2]
    for table in _section(choices, study, name).tables if name in _names(study) else ():
        if table.key == key:
            return table
    raise Http404


def _names(study: Study) -> dict[str, str]:
    names = {each.name: each.title or each.name for each in study.plan.questionnaires}
    return names | ({"": "Single questions"} if study.plan.questions else {})


def _section(choices: QueryDict, study: Study, name: str) -> _Section:
    without_excluded = "without_excluded" in choices
    if not name:
        return _single_questions(study, without_excluded)
    (questionnaire,) = (each for each in study.plan.questionnaires if each.name == name)
    answered = load_answers(study, questionnaire, without_excluded)
    scores = FigureTable(f"scores-{name}", _title(questionnaire), *_score_rows(scores_in(answered)))
    columns = list(zip(questionnaire.items, answered.table.T.copy(), strict=True))
    rows = [_question_row(item, answers, answered) for item, answers in columns]
    return _Section(
        questionnaire.title or name,
        f"{MOMENTS[questionnaire.after]}. Filled in {len(answered.table):,} times. "
        f"{questionnaire.credit}",
        [
            *[scores] * bool(scores.rows),
            *_differences(study, answered, without_excluded),
            FigureTable(f"answers-{name}", "Each question", rows),
        ],
        {item.text: _latest(answers[::-1]) for item, answers in columns if item.kind == "text"},
    )


def _title(questionnaire: Questionnaire) -> str:
    kinds = {"mean": "as the mean of their points", "sum": "as sums", "percent": "from 0 to 100"}
    return f"Scores, {kinds[questionnaire.score]}"


def _score_rows(scores: list[Score]) -> tuple[Rows, Rows]:
    rows: Rows = []
    shown: Rows = []
    for score, arm in ((each, arm) for each in scores for arm in each.arms):
        start = {"Score": score.subscale, "Arm": arm.arm or "No one arm", "Workers": arm.workers}
        mean = {"Mean": round(arm.mean, 4), "95% half width": _rounded(arm.half_width, 4)}
        spread = {"SD": _rounded(arm.deviation), "Answer sets": arm.answer_sets}
        alphas = {"Alpha": arm.alpha, "Alpha, all arms": score.alpha}
        alphas |= {"Alpha, low": arm.alpha_low, "Alpha, high": arm.alpha_high}
        rows.append(start | mean | spread | {name: _rounded(e) for name, e in alphas.items()})
        shown.append({"Score": score.subscale} | score_in_words(score, arm) | spread)
    return rows, shown


def score_in_words(score: Score, arm: ArmScore) -> dict[str, object]:
    def alpha_of(own: Score | ArmScore) -> str | None:
        ends = "" if own.alpha_low is None else f" [{own.alpha_low:z.2f}, {own.alpha_high:z.2f}]"
        return None if own.alpha is None else f"{own.alpha:z.2f}{ends}".replace("-", "−")

    interval = f" ± {arm.half_width:.2f}" if arm.half_width else ""
    return {
        "Arm": arm.arm or "No one arm",
        "Workers": arm.workers,
        "Mean, 95%": f"{arm.mean:.2f}{interval}",
        "Alpha": alpha_of(arm),
        "Alpha, all arms": alpha_of(score),
    }


def _differences(study: Study, answered: Answered, without_excluded: bool) -> list[FigureTable]:
    """In the latest phase that has calls."""
    questionnaire, plan = answered.questionnaire, study.plan
    if len(plan.arms) == 1 or not (questionnaire.subscales and compares_arms(plan, questionnaire)):
        return []
    calls = columns_of(study, load_facts(study, with_ids=True), [answered])
    calls = calls.kept() if without_excluded else calls
    evaluation = bool(calls["evaluation"].any())
    withheld = withheld_measure(study, main_result(study, calls))
    last, baseline = furthest_common_call(calls, evaluation), plan.compared_arms[0].label
    _, table = compare(calls, evaluation, 1, last, baseline, withheld, scores=True)
    return [replace(table, key=f"differences-{questionnaire.name}")] if table.rows else []


def _rounded(value: float | None, digits: int = 2) -> float | None:
    return None if value is None else round(value, digits)


def _question_row(item: Item, answers: np.ndarray, answered: Answered) -> dict[str, object]:
    row: dict[str, object] = {"Name": item.name, "Question": item.text, "Role": _role(item)}
    for arm, own in answered.arms.items():
        row[f"In {arm}" if arm else "Answers"] = _summary(item, answers[own])
    return row


def _role(item: Item) -> str:
    if item.attention or item.screens:
        return "Attention check" if item.attention else "Screening"
    kind = "{} to {}".format(*item.scale) if item.scale else str(item.kind).capitalize()
    return ", ".join(
        filter(
            None,
            (kind, item.subscale, "reversed" * item.reversed, "in no score" * (not item.scored)),
        )
    )


def _summary(item: Item, answers: np.ndarray) -> str | None:
    """Points stand as they were given, so a reversed question is not turned round."""
    if item.kind in ("scale", "number") and not (item.attention or item.screens):
        numbers = answers.astype(float)
        numbers = numbers[~np.isnan(numbers)]
        return f"{numbers.mean():.2f} (n = {len(numbers):,})" if len(numbers) else None
    counts = Counter(answers.tolist())
    counts.pop(None, None)
    if not (total := counts.total()):
        return None
    if item.attention:
        return f"{total - sum(counts[each] for each in item.passing):,} of {total:,} failed"
    if item.screens:
        out = sum(count for answer, count in counts.items() if item.screens_out(answer))
        return f"{out:,} of {total:,} screened out"
    if item.choices:
        return "; ".join(f"{each}: {counts[each]:,}" for each in item.choices if counts[each])
    return f"{total:,} written"


def _latest(newest_first: Iterable[str | None]) -> list[str]:
    return list(islice(filter(None, newest_first), _LATEST_TEXTS))


def _single_questions(study: Study, without_excluded: bool) -> _Section:
    people = respondents(study, without_excluded)
    ratings = Rating.objects.filter(call__participant__in=people, call__spot_check=True)
    sources = {"study": people.exclude(answers=None), "call": ratings}
    given = {
        after: list(source.order_by("-pk").values_list("answers", flat=True)[:_LATEST_SINGLE])
        for after, source in sources.items()
        if study.plan.questions_after(after)
    }
    rows: Rows = []
    texts: dict[str, list[str]] = {}
    for question in study.plan.questions:
        answers = [each.get(question.text) for each in given[question.after]]
        asked = "At the end" if question.after == "study" else "With a spot check"
        summary = _summary(question.item, np.array(answers, dtype=object))
        rows.append({"Question": question.text, "Asked": asked, "Answers": summary})
        texts |= {} if question.choices else {question.text: _latest(answers)}
    cut = any(len(each) == _LATEST_SINGLE for each in given.values())
    about = "Over all arms." + f" These are the latest {_LATEST_SINGLE:,}; exports have all." * cut
    return _Section(
        "Single questions", about, [FigureTable("answers-", "Each question", rows)], texts
    )
