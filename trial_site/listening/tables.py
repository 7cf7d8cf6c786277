"""The figures of each round as people read them, for the dashboard and the report."""

from collections.abc import Iterator

from trial_site.listening.models import Label, Round
from trial_site.listening.rates import FEWEST_ANSWERS, Row, label_rows
from trial_site.listening.records import labelled_in
from trial_site.listening.rounds import calls_left_out
from trial_site.studies.costs import counted
from trial_site.studies.models import Study

# A key, a title, the plain rows and the shown ones.
Table = tuple[str, str, list[Row], list[Row]]


def listeners_tables(study: Study) -> list[tuple[str, list[Table]]]:
    """For each round, what was done in words for a paper's methods, and its tables."""
    if not (rounds := list(study.rounds.all())):
        return []
    arms = dict(study.arms.values_list("name", "learns"))
    learning, baseline = set(filter(arms.get, arms)), study.plan.compared_arms[0].label
    kept = (each for each in labelled_in(study) if not each.excluded)
    rows = label_rows(kept, list(arms), learning, baseline)
    return [
        (_account(each, rates), list(_tables(each, rows)))
        for each in rounds
        if (rates := rows.get(f"round_{each.number}_rates"))
    ]


def _tables(of: Round, rows: dict[str, list[Row]]) -> Iterator[Table]:
    kinds = {
        "rates": ("the share of calls with a yes, with 95% intervals", _rate),
        "differences": ("differences, with intervals that hold together", _difference),
        "agreement": ("how far listeners agree, with 95% intervals", _agreement),
    }
    for kind, (title, in_words) in kinds.items():
        if own := rows[key := f"round_{of.number}_{kind}"]:
            shown = [{"Question": of.questions[e["question"] - 1]} | in_words(e) for e in own]
            yield key, f"Listeners' round {of.number}: {title}", own, shown


def _rate(row: Row) -> Row:
    rate = _interval(row["mean"], row["low"], row["high"]) or "Too few labels"
    shown = {"Arm": row["arm"], "By listeners, %": rate}
    shown["Labelled by listeners"] = f"{row['labelled']:,} of {row['calls']:,}"
    shown["Could not tell"] = row["could_not_tell"]
    if row["labelled_by_model"]:
        shown["The model's labels alone, %"] = f"{row['models_labels_alone']:.1f}"
        accuracy = (row[f"model_accuracy{end}"] for end in ("", "_low", "_high"))
        shown["The model's accuracy, %"] = _interval(*accuracy)
    return shown


def _difference(row: Row) -> Row:
    gap = _interval(row["mean"], row["low"], row["high"])
    return {"Arm": row["arm"], f"Difference from {row['baseline']}": gap}


def _agreement(row: Row) -> Row:
    return {
        "Labelled twice": row["labelled_twice"],
        "Agree, %": _interval(row["agree"]),
        "Krippendorff's alpha": _interval(row["alpha"], row["alpha_low"], row["alpha_high"], 2),
    }


def _interval(
    mean: float | None, low: float | None = None, high: float | None = None, digits: int = 1
) -> str | None:
    if mean is None:
        return None
    ends = "" if low is None else f" [{low:z.{digits}f}, {high:z.{digits}f}]"
    return f"{mean:z.{digits}f}{ends}".replace("-", "−")


def _account(of: Round, rates: list[Row]) -> str:
    calls, labelled, by_model = (
        sum(row[name] for row in rates if row["question"] == 1)
        for name in ("calls", "labelled", "labelled_by_model")
    )
    given = Label.objects.filter(subject__round=of).exclude(given_at=None)
    listeners = given.values("listener").distinct().count()
    sentences = [
        f"Round {of.number} is about {counted(calls, 'evaluation ' * of.evaluation + 'call')}, "
        f"made by {of.created_at:%Y-%m-%d}."
    ]
    if left_out := calls_left_out(of):
        sentences.append(
            f"It leaves out {left_out:,}, which came later or whose consent named no listeners."
        )
    if of.labeller:
        sentences.append(
            f"The language model {of.labeller['model']} labelled {by_model:,} of them from their "
            "text, and the sample was drawn with chances that follow its doubt."
        )
    sentences.append(
        f"{counted(listeners, 'listener')} labelled a random sample of {labelled:,}, in a shuffled "
        "order, without being told the arm, the rating or any model's label."
    )
    if of.labeller:
        sentences.append(
            "Each rate is the model's, corrected by its errors on the sample (Zrnic and Candès, "
            "2024), so it holds however poor the model is. The model's labels alone do not."
        )
    sentences.append(
        f"A rate needs {FEWEST_ANSWERS} answers. Its interval allows for the sample, the workers, "
        "the learners and any scenarios, and holds for these listeners. Calls "
        "that none could judge are left out."
    )
    return " ".join(sentences)
