"""The exploratory tables of preferences as people read them, for the dashboard and the report."""

from collections.abc import Iterator, Sequence

from trial_site.preferences.choices import OUTCOME, Pair, Row
from trial_site.preferences.ranking import preference_rows
from trial_site.studies.models import Study

# A key, a title, the plain rows and the shown ones.
Table = tuple[str, str, list[Row], list[Row]]


def preference_tables(study: Study, pairs: Sequence[Pair], withheld: str) -> Iterator[Table]:
    arms = [arm.label for arm in study.plan.arms]
    for key, rows in preference_rows(pairs, arms, withheld == OUTCOME).items():
        phase, _, kind = key.partition("_")
        when = " in the evaluation" * (phase == "evaluation")
        if rows and kind == "preferences":
            yield key, f"What workers chose{when}", rows, list(map(_counts, rows))
        elif rows:
            intervals = ", with 95% intervals" * (rows[0]["low"] is not None)
            title = f"The arms' strengths by Bradley–Terry{when}{intervals}"
            yield key, title, rows, list(map(_strength, rows))


def _counts(row: Row) -> Row:
    return {
        "A against B": f"{row['arm']} against {row['other']}",
        "Chose A": row["chosen"],
        "Neither": row["neither"],
        "Chose B": row["other_chosen"],
        "Walked out of A": row["walked_out_of"],
        "Walked out of B": row["other_walked_out_of"],
        "No result": row["no_result"],
        "A came first": f"{row['came_first']:,} of {row['pairs']:,}",
        "Chose the later one": row["later_chosen"],
    }


def _strength(row: Row) -> Row:
    strength, ranks = f"{row['strength']:z.2f}", {}
    if row["low"] is not None:
        strength += f" [{row['low']:z.2f}, {row['high']:z.2f}]"
        ends = dict.fromkeys(str(row[end]) for end in ("best_rank", "worst_rank"))
        ranks = {"Its rank": " to ".join(ends)}
    shown = {"Arm": row["arm"], "Strength, in log odds": strength.replace("-", "−")}
    return shown | ranks | {"Pairs": row["pairs"]}
